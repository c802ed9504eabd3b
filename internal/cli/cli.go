// Package cli is tend's command line.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strconv"
	"syscall"

	"tend/internal/host/state"
	"tend/internal/model/fleet"
	"tend/internal/model/schema"
	"tend/resource"
)

// commands is the command table. Each command has a method Run(*app) error.
type commands struct {
	globalFlags

	Check     checkCommand     `cmd:"" group:"Converge" help:"Find a program's faults. Touches nothing."`
	Plan      planCommand      `cmd:"" group:"Converge" help:"Show what would change, with diffs. Changes nothing."`
	Apply     applyCommand     `cmd:"" group:"Converge" help:"Converge once, and exit."`
	Run       runCommand       `cmd:"" group:"Converge" help:"Converge, watch, repair drift and reload edits."`
	Status    statusCommand    `cmd:"" group:"Daemon" help:"Ask the running daemon how things stand."`
	Why       whyCommand       `cmd:"" group:"Daemon" help:"Explain a resource: how it stands, where it comes from, and what it depends on."`
	History   historyCommand   `cmd:"" group:"Daemon" help:"Show what changed, who changed it, and what tend did."`
	Inventory inventoryCommand `cmd:"" group:"Daemon" help:"Search the fleet's nodes by their facts and labels."`
	Console   consoleCommand   `cmd:"" group:"Daemon" help:"Print a link that signs a browser in to the web console, once."`
	Pause     pauseCommand     `cmd:"" group:"Daemon" help:"Have drift reported and not repaired: a resource, a tag, a node or the fleet."`
	Resume    resumeCommand    `cmd:"" group:"Daemon" help:"End a pause, and repair at once."`
	Confirm   confirmCommand   `cmd:"" group:"Daemon" help:"Let a held-back mass removal go ahead."`
	Cluster   clusterCommand   `cmd:"" group:"Daemon" help:"List, admit and remove the members of the cluster."`
	Deploy    deployCommand    `cmd:"" group:"Deploy" help:"Ship a program to the fleet: plan, check policies, and roll out in waves."`
	Rollback  rollbackCommand  `cmd:"" group:"Deploy" help:"Take an environment back to its previous revision."`
	Deploys   deploysCommand   `cmd:"" group:"Deploy" help:"Follow and decide runs, and set environments up."`
	Policy    policiesCommand  `cmd:"" group:"Deploy" help:"Install, list and remove the cluster's policies."`
	Git       gitCommand       `cmd:"" group:"Deploy" help:"Follow a control repository, branch to environment."`
	API       apiCommand       `cmd:"" name:"api" group:"Deploy" help:"Make and revoke tokens for the REST API, and print its CA."`
	Login     loginCommand     `cmd:"" group:"Deploy" help:"Send the commands of this group to a cluster's API, from any host."`
	Logout    logoutCommand    `cmd:"" group:"Deploy" help:"Forget the login."`
	Init      initCommand      `cmd:"" group:"Author" help:"Start a control repository, with roles, data, tests and a policy."`
	Fmt       fmtCommand       `cmd:"" group:"Author" help:"Lay sources out in the canonical way."`
	Test      testCommand      `cmd:"" group:"Author" help:"Run the tests in _test.tend files. Touches nothing."`
	Doc       docCommand       `cmd:"" group:"Author" help:"Describe a kind, a function or a component."`
	Graph     graphCommand     `cmd:"" group:"Author" help:"Print a program's graph as DOT or JSON."`
	Facts     factsCommand     `cmd:"" group:"Author" help:"Print what a program can know about this host."`
	Secret    secretCommand    `cmd:"" group:"Author" help:"Make and edit encrypted files, and rotate generated secrets."`
	Modules   modulesCommand   `cmd:"" group:"Author" help:"Fetch, pin and verify the modules that come from git."`
	Revision  revisionCommand  `cmd:"" group:"Author" help:"Name, sign and pack the revision that a program would be deployed as."`
	Plugin    pluginCommand    `cmd:"" group:"Author" help:"Describe and test a plugin, and list what it finds."`
	Import    importCommand    `cmd:"" group:"Author" help:"Translate another tool's configuration into a program."`
	LSP       lspCommand       `cmd:"" name:"lsp" group:"Author" help:"Serve an editor, by the Language Server Protocol on standard input and output."`
	Setup     setupCommand     `cmd:"" group:"Author" help:"Install the daemon over SSH, or print the systemd unit, the manual page or shell completions."`
	Version   versionCommand   `cmd:"" group:"Author" help:"Print tend's version."`
}

// app is what a command runs with.
type app struct {
	*globalFlags
	// ctx ends on the first SIGINT or SIGTERM. A second one kills the process.
	ctx            context.Context
	kinds          *schema.Set
	fleet          *fleet.Link
	stdin          io.Reader
	stdout, stderr io.Writer
	// printed is set once a result is on standard output.
	printed bool
}

// exitStatus ends a command that has already said all there is to say.
type exitStatus int

const (
	exitFailed  exitStatus = 1
	exitChanged exitStatus = 2
)

func (s exitStatus) Error() string { return "exit status " + strconv.Itoa(int(s)) }

// Main runs the command that args name, and gives the exit status. It fills in link for the kinds that have it.
func Main(args []string, link *fleet.Link, kinds []resource.Kind) int {
	delayFirstCollection(args)
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)

	a := &app{ctx: ctx, fleet: link, globalFlags: &globalFlags{}, stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	err := a.run(args, kinds)
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if err != nil {
		a.printError(a.suggestSudo(err, state.SystemDir))
		return int(exitFailed)
	}
	return 0
}

func (a *app) run(args []string, kinds []resource.Kind) (err error) {
	if a.kinds, err = schema.NewSet(kinds...); err != nil {
		return err
	}
	args = respelt(args)
	table, parsed, err := parse(args)
	if err != nil {
		return err
	}
	if configured, err := withConfigFile(args, parsed, table.Config); err != nil {
		return err
	} else if len(configured) > len(args) {
		if table, parsed, err = parse(configured); err != nil {
			return fmt.Errorf("in the config file: %w", err)
		}
	}
	a.globalFlags = &table.globalFlags
	return parsed.Run(a)
}
