package cli

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"tend/internal/base/style"
	"tend/internal/cluster"
	"tend/internal/daemon"
	"tend/internal/host/state"
	"tend/internal/lang"
	"tend/internal/observe/logging"
)

type globalFlags struct {
	StateDir string `placeholder:"DIR" env:"TEND_STATE_DIR" help:"Folder for the node's state and control socket: /var/lib/tend for root, the XDG state folder for others."`
	Config   string `placeholder:"FILE" env:"TEND_CONFIG" help:"TOML file of flags: /etc/tend/config.toml for root, the XDG config folder for others."`
	JSON     bool   `name:"json" help:"Print JSON."`
}

// stateDir gives the absolute state folder, unless that is a newer tend's.
func (f *globalFlags) stateDir() (dir string, err error) {
	if f.StateDir == "" {
		dir, err = state.DefaultDir()
	} else {
		dir, err = filepath.Abs(f.StateDir)
	}
	if err != nil {
		return "", err
	}
	return dir, state.CheckFormat(dir)
}

// nodeFlags describe the node that a program is evaluated for.
type nodeFlags struct {
	Name     string            `placeholder:"NAME" help:"The node's name, host.name. Default: its name in its cluster, or the hostname."`
	Label    map[string]string `mapsep:"none" placeholder:"KEY=VALUE" help:"A label of the node, in host.labels. Repeats."`
	Var      map[string]string `mapsep:"none" placeholder:"KEY=VALUE" help:"A variable, in vars. Repeats."`
	FactsDir []string          `sep:"none" placeholder:"DIR" help:"Folder of custom facts. Repeats. Default: facts.d in tend's config folder."`
	Identity []string          `sep:"none" placeholder:"FILE" help:"File of age keys that decrypt secrets. Repeats. Default: identity.age in the state folder."`
	AWS      awsFlags          `group:"AWS" embed:"" prefix:"aws-"`
}

// config gives the language's settings for this node.
func (f *nodeFlags) config(a *app) (config lang.Config, err error) {
	config = lang.Config{Kinds: a.kinds, Fleet: a.fleet, Name: f.Name, Labels: f.Label, Vars: f.Var}
	if config.StateDir, err = a.stateDir(); err != nil {
		return config, err
	}
	identity, err := cluster.Identify(config.StateDir, f.Label)
	if err != nil {
		return config, err
	}
	if config.Name, config.Labels = cmp.Or(f.Name, identity.Name), identity.Labels; config.Name == "" {
		if config.Name, err = os.Hostname(); err != nil {
			return config, fmt.Errorf("no hostname: %w; use --name", err)
		}
	}
	factsDirs := f.FactsDir
	if dir := configDir(); len(factsDirs) == 0 && dir != "" {
		factsDirs = []string{filepath.Join(dir, "facts.d")}
	}
	if config.FactsDirs, err = absolute(factsDirs); err != nil {
		return config, err
	}
	if config.AWS, err = f.AWS.client(); err != nil {
		return config, err
	}
	config.Identities, err = absolute(f.Identity)
	return config, err
}

func absolute(paths []string) (all []string, err error) {
	for _, path := range paths {
		if path, err = filepath.Abs(path); err != nil {
			return nil, err
		}
		all = append(all, path)
	}
	return all, nil
}

// programFlags name a program and the node that it is for.
type programFlags struct {
	Path string `arg:"" help:"A .tend file, or a folder with a main.tend."`
	nodeFlags
}

func (f *programFlags) options(a *app) (daemon.Options, error) { return f.optionsFor(a, f.Path) }

func (f *nodeFlags) optionsFor(a *app, path string) (daemon.Options, error) {
	config, err := f.config(a)
	s := style.For(a.stderr)
	return daemon.Options{Path: path, Config: config, OwnLabels: f.Label, Style: s, Log: logging.Text(a.stderr, s, slog.LevelInfo)}, err
}

// engineFlags are for the commands that run resources.
type engineFlags struct {
	nodeFlags
	Jobs         int `default:"32" help:"How many commands and other slow resources may run at once."`
	RemovalLimit int `default:"25" placeholder:"PERCENT" help:"Undoing or purging more than this share of the resources, and more than 5, needs confirmation (default: ${default})."`
}

func (f *engineFlags) options(a *app, path string) (daemon.Options, error) {
	switch {
	case f.Jobs < 1:
		return daemon.Options{}, errors.New("--jobs must be at least 1")
	case f.RemovalLimit < 0 || f.RemovalLimit > 100:
		return daemon.Options{}, errors.New("--removal-limit must be from 0 to 100")
	}
	options, err := f.optionsFor(a, path)
	options.Jobs, options.RemovalLimit, options.Origin = f.Jobs, f.RemovalLimit, originOf(path)
	return options, err
}

// originOf gives a program one name, however its path is spelt. It follows no link, so that one may lead to each new version.
func originOf(path string) string {
	if path == "" {
		return ""
	}
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if filepath.Base(path) == "main.tend" {
		path = filepath.Dir(path)
	}
	// It is stored as JSON.
	return strings.ToValidUTF8(path, "?")
}
