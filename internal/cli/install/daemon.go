package install

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"tend/internal/api/control"
	"tend/internal/model/deploy"
	"tend/internal/model/report"
)

// Where a daemon that came without a package has its files. A unit in /etc, or a mask, outranks this one.
const (
	binaryPath  = "/usr/local/bin/tend"
	unitPath    = "/usr/local/lib/systemd/system/tend.service"
	programPath = "/var/lib/tend-program/current"
	// lastProgramPath has the program before, until the daemon has taken the new one.
	lastProgramPath = "/var/lib/tend-program/last"
	// owedPath exists from before a change until the daemon has restarted, so that another try finishes an interrupted one.
	owedPath = "/run/tend-restart-owed"
)

// Wish says how the daemon is to be set up. What it leaves out stays as it is.
type Wish struct {
	Settings  []Setting `json:"settings,omitempty"`
	Overwrite bool      `json:"overwrite,omitempty"`
	Token     string    `json:"token,omitempty"`
	// Wait is how long the daemon has to start, join and converge.
	Wait time.Duration `json:"wait"`
}

// Outcome says what was done, also if not all could be.
type Outcome struct {
	Changes []string `json:"changes"`
	Notes   []string `json:"notes,omitempty"`
	// Status is the last that the daemon gave.
	Status *report.Report `json:"status,omitempty"`
}

// Daemon installs this process's binary as the host's daemon.
type Daemon struct {
	Wish
	// ProgramDir, if set, has the revision that is to be the daemon's own program.
	ProgramDir string
	Revision   deploy.RevisionID
	// Vet checks a config file, with ProgramDir as its program, and gives its state folder.
	Vet func(configFile string) (stateDir string, err error)

	outcome Outcome
	// waysBack undo the changes so far.
	waysBack []func() error
}

// Install changes nothing until the config and the program have been vetted. It then waits until the daemon is up.
func (d *Daemon) Install(ctx context.Context) (Outcome, error) {
	d.outcome = Outcome{Changes: []string{}}
	defer os.RemoveAll(lastProgramPath)
	err := d.install(ctx)
	return d.outcome, err
}

func (d *Daemon) install(ctx context.Context) error {
	if os.Geteuid() != 0 {
		return errors.New("installing the daemon needs root; log in as root, or use --sudo")
	} else if !exists("/run/systemd/system") {
		return errors.New("installing the daemon needs systemd, which this host does not run")
	}
	old, err := os.ReadFile(ConfigPath)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	config, anew, err := withSettings(old, d.settings(), d.Overwrite)
	if err != nil {
		return err
	}
	stateDir, err := d.vet(config)
	if err != nil {
		return err
	}
	client := control.Client{StateDir: stateDir}
	before, _ := client.Status(ctx) // There may be no daemon yet.
	if pid := unitProperty(ctx, "MainPID"); before.Daemon != nil && fmt.Sprint(before.Daemon.PID) != pid {
		return fmt.Errorf("a daemon that is not tend.service runs here (pid %d); stop it first", before.Daemon.PID)
	}
	if d.Token != "" && before.Cluster != nil && before.Cluster.Departed == "" && !holds(TokenPath, []byte(d.Token+"\n")) {
		d.Token, d.outcome.Notes = "", append(d.outcome.Notes, "the node is in a cluster already, so the token is not used")
		if config, anew, err = withSettings(old, d.settings(), d.Overwrite); err != nil {
			return err
		}
	}
	for _, step := range []func() error{
		d.placeBinary,
		d.placeToken,
		d.placeProgram,
		func() error { return d.placeConfig(old, config, anew) },
	} {
		if err := ctx.Err(); err != nil {
			return err
		} else if err := step(); err != nil {
			return err
		}
	}
	err = d.runService(ctx, client)
	if errors.Is(err, errDown) && before.Daemon != nil && len(d.waysBack) > 0 {
		return errors.Join(err, d.takeBack(ctx, client))
	}
	return err
}

// takeBack is for changes that have brought a running daemon down.
func (d *Daemon) takeBack(ctx context.Context, client control.Client) error {
	err := os.WriteFile(owedPath, nil, 0o600)
	for _, back := range slices.Backward(d.waysBack) {
		err = errors.Join(err, back())
	}
	d.outcome.Changes = append(d.outcome.Changes, "took those changes back")
	if err = errors.Join(err, d.runService(ctx, client)); err != nil {
		return fmt.Errorf("with the changes taken back: %w", err)
	}
	return nil
}

func (d *Daemon) settings() (all []Setting) {
	if d.ProgramDir != "" {
		all = append(all, Setting{Key: "program", Value: programPath})
	}
	if d.Token != "" {
		all = append(all, Setting{Key: "join-file", Value: TokenPath})
	}
	if len(all) > 0 && !slices.ContainsFunc(d.Settings, func(s Setting) bool { return s.String() == "converged-file" }) {
		all = append(all, Setting{Key: "converged-file", Value: MarkerPath, IsDefault: true})
	}
	return append(all, d.Settings...)
}

func (d *Daemon) vet(config []byte) (stateDir string, err error) {
	draft, err := os.CreateTemp("/run", "tend-config-*.toml")
	if err != nil {
		return "", err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(config)
	if err := errors.Join(err, draft.Close()); err != nil {
		return "", err
	}
	return d.Vet(draft.Name())
}
