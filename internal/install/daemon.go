package install

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"tend/internal/control"
	"tend/internal/deploy"
	"tend/internal/durable"
	"tend/internal/report"
)

// Where a daemon that came without a package has its files. A unit in /etc, or a mask, outranks this one.
const (
	binaryPath  = "/usr/local/bin/tend"
	unitPath    = "/usr/local/lib/systemd/system/tend.service"
	programPath = "/var/lib/tend-program/current"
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
}

// Install changes nothing until the config and the program have been vetted. It then waits until the daemon is up.
func (d *Daemon) Install(ctx context.Context) (Outcome, error) {
	d.outcome = Outcome{Changes: []string{}}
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
		func() error { return d.runService(ctx, client) },
	} {
		if err := ctx.Err(); err != nil {
			return err
		} else if err := step(); err != nil {
			return err
		}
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

func (d *Daemon) placeBinary() error {
	own, err := os.ReadFile("/proc/self/exe")
	if err != nil {
		return err
	}
	if !exists("/usr/lib/systemd/system/tend.service") && !exists("/lib/systemd/system/tend.service") {
		if err := d.put(binaryPath, own, 0o755); err != nil {
			return err
		}
		return d.put(unitPath, []byte(Unit(binaryPath)), 0o644)
	}
	if !holds("/usr/bin/tend", own) {
		d.outcome.Notes = append(d.outcome.Notes, "the packaged tend is not this one, and stays; upgrade it with the package manager")
	}
	if !exists(unitPath) {
		return nil
	}
	// The package came later, and these would hide it.
	return d.change("removed "+binaryPath+" and its unit, in favour of the package", func() error {
		return errors.Join(os.RemoveAll(binaryPath), os.Remove(unitPath))
	})
}

func (d *Daemon) placeToken() error {
	if d.Token == "" {
		return nil
	}
	return d.put(TokenPath, []byte(d.Token+"\n"), 0o600)
}

func (d *Daemon) placeProgram() error {
	if d.ProgramDir == "" || RevisionAt(programPath) == d.Revision {
		return nil
	}
	return d.change(fmt.Sprintf("put revision %.12s in %s", d.Revision, programPath), func() error {
		if err := durable.MakeFolder(filepath.Dir(programPath)); err != nil {
			return err
		}
		return ReplaceFolder(programPath, func(dir string) error { return copyDurably(d.ProgramDir, dir) })
	})
}

func (d *Daemon) placeConfig(old, config []byte, anew bool) error {
	switch {
	case bytes.Equal(old, config):
		return nil
	case !exists(ConfigPath):
		return d.put(ConfigPath, config, 0o600)
	case anew:
		if err := d.put(ConfigPath+".old", old, 0o600); err != nil {
			return err
		}
	}
	return d.change("changed "+ConfigPath, func() error { return durable.Rewrite(ConfigPath, config) })
}

// put writes a file unless it has that content.
func (d *Daemon) put(path string, content []byte, mode fs.FileMode) error {
	if holds(path, content) {
		return nil
	}
	return d.change("wrote "+path, func() error {
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		return durable.Write(path, content, mode)
	})
}

// change makes one that the daemon must restart for.
func (d *Daemon) change(what string, do func() error) error {
	if err := os.WriteFile(owedPath, nil, 0o600); err != nil {
		return err
	}
	if err := do(); err != nil {
		return err
	}
	d.outcome.Changes = append(d.outcome.Changes, what)
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func holds(path string, content []byte) bool {
	old, err := os.ReadFile(path)
	return err == nil && bytes.Equal(old, content)
}
