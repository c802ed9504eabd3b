package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"tend/internal/cli/agentless"
	"tend/internal/cli/hosts"
	"tend/internal/cli/install"
	"tend/internal/cluster"
	"tend/internal/daemon/program"
	"tend/internal/model/diag"
)

type daemonCommand struct {
	Path             string            `arg:"" optional:"" help:"A program of the daemon's own. With none, a node in a cluster follows its environment's deploys."`
	JoinFile         string            `xor:"cluster" placeholder:"FILE" help:"Join a cluster, with the token in this file of this machine, or - for standard input."`
	ClusterInit      bool              `xor:"cluster" help:"Found a cluster on the host."`
	Listen           string            `placeholder:"HOST:PORT" help:"Where a node serves when it votes. Without it, the node never votes."`
	Advertise        string            `placeholder:"HOST:PORT" help:"How other nodes reach --listen, if not at that address."`
	Name             string            `placeholder:"NAME" help:"The node's name. Default: its hostname."`
	Label            map[string]string `mapsep:"none" placeholder:"KEY=VALUE" help:"A label of the nodes. Repeats."`
	Var              map[string]string `mapsep:"none" placeholder:"KEY=VALUE" help:"A variable, in vars. Repeats."`
	Set              map[string]string `mapsep:"none" placeholder:"KEY=VALUE" help:"Another setting for the config file: a flag of tend run, such as resync=30m. Repeats."`
	Overwrite        bool              `help:"Replace the settings that a host's config file has with other values."`
	Wait             time.Duration     `default:"2m" help:"How long a daemon has to start, join and converge."`
	DetailedExitcode bool              `help:"Exit with 2 if there are changes."`
	sshFlags
}

func (c *daemonCommand) Run(a *app, parsed *kong.Context) error {
	if slices.ContainsFunc(givenFlags(parsed), func(flag *kong.Flag) bool { return flag.Name == "state-dir" || flag.Name == "config" }) {
		return errors.New("the daemon's config is " + install.ConfigPath + "; for another state folder, use --set state-dir=DIR")
	}
	settings, err := c.settings()
	if err != nil {
		return err
	}
	wish := install.Wish{Settings: settings, Overwrite: c.Overwrite, Wait: c.Wait}
	if c.JoinFile != "" {
		token, err := a.readInput(c.JoinFile)
		if err != nil {
			return fmt.Errorf("--join-file: %w", err)
		} else if wish.Token = strings.TrimSpace(string(token)); len(strings.Fields(wish.Token)) != 1 {
			return errors.New("--join-file: expected only a token, as tend cluster token prints it")
		}
	}
	e := errand{task: hosts.Task{Install: &wish}, path: c.Path}
	switch {
	case c.Name != "":
		e.forOne = "--name"
	case c.Advertise != "":
		e.forOne = "--advertise"
	case c.ClusterInit:
		e.forOne = "--cluster-init"
	}
	reports, err := c.visit(a, e)
	failed, changed := reports.Standing()
	return cmp.Or(err, statusFor(failed, changed && c.DetailedExitcode))
}

func (c *daemonCommand) settings() (settings []install.Setting, err error) {
	plain := map[string]string{}
	for key, value := range c.Set {
		key = strings.ReplaceAll(key, "_", "-")
		if slices.Contains([]string{"program", "join", "join-file", "cluster-init", "name", "advertise", "label", "var"}, key) {
			return nil, fmt.Errorf("--set is not for %s; see tend setup daemon --help", key)
		}
		plain[key] = value
	}
	for key, value := range map[string]string{"name": c.Name, "listen": c.Listen, "advertise": c.Advertise} {
		if value != "" {
			plain[key] = value
		}
	}
	if c.ClusterInit {
		plain["cluster-init"] = "true"
	}
	add := func(table string, values map[string]string) {
		for _, key := range slices.Sorted(maps.Keys(values)) {
			settings = append(settings, install.Setting{Table: table, Key: key, Value: values[key]})
		}
	}
	add("", plain)
	add("label", c.Label)
	add("var", c.Var)
	return settings, nil
}

// installDaemon runs on the host.
func installDaemon(a *app, wish install.Wish, program agentless.Program) (*install.Outcome, error) {
	installer := install.Daemon{Wish: wish, ProgramDir: program.Dir, Revision: program.ID, Vet: func(configFile string) (string, error) {
		err := vetDaemon(a, configFile, program.Dir)
		if _, rejected := errors.AsType[diag.List](err); rejected {
			return "", err
		} else if err != nil {
			return "", errors.New(strings.ReplaceAll(err.Error(), configFile, install.ConfigPath))
		}
		return a.stateDir()
	}}
	outcome, err := installer.Install(a.ctx)
	return &outcome, err
}

// vetDaemon finds what would keep a daemon from starting, as far as that can be done beside a running one.
func vetDaemon(a *app, configFile, path string) error {
	table, err := a.configure("run", "--config", configFile)
	if err != nil {
		return err
	}
	path = cmp.Or(path, table.Run.Program)
	options, err := table.Run.options(a, path)
	if err != nil {
		return err
	}
	if _, err := table.Run.clusterConfig(); err != nil || path == "" {
		return err
	}
	// A node that is about to join may yet get the labels that its program reads.
	if member, _ := cluster.Identify(options.StateDir, nil); table.Run.JoinFile != "" && member.Name == "" {
		return nil
	}
	return program.Check(a.ctx, options.Config, options.Path)
}
