package cli

import (
	"fmt"
	"io"

	"github.com/alecthomas/kong"

	"tend/internal/base/release"
	"tend/internal/cli/cliref"
	"tend/internal/cli/install"
)

type setupCommand struct {
	Daemon     daemonCommand     `cmd:"" help:"Install the daemon on hosts over SSH, and join it to a cluster or give it a program."`
	Serve      serveCommand      `cmd:"" hidden:""`
	Unit       unitCommand       `cmd:"" help:"Print the systemd unit."`
	Manual     manualCommand     `cmd:"" help:"Print the manual page, in roff."`
	Completion completionCommand `cmd:"" help:"Print a shell's completion script."`
	Complete   completeCommand   `cmd:"" hidden:""`
}

type unitCommand struct {
	Binary string `default:"/usr/bin/tend" placeholder:"PATH" help:"Where tend is installed (default: ${default})."`
}

func (c *unitCommand) Run(a *app) error {
	_, err := io.WriteString(a.stdout, install.Unit(c.Binary))
	return err
}

type manualCommand struct{}

func (*manualCommand) Run(a *app, parsed *kong.Context) error {
	_, err := io.WriteString(a.stdout, cliref.Manual(parsed.Model.Node, release.Version()))
	return err
}

type completionCommand struct {
	Shell string `arg:"" enum:"bash,fish,zsh" help:"bash, fish or zsh."`
}

func (c *completionCommand) Run(a *app) error {
	_, err := io.WriteString(a.stdout, cliref.Script(c.Shell))
	return err
}

// completeCommand is what the completion scripts call.
type completeCommand struct {
	Words []string `arg:"" optional:"" sep:"none"`
}

func (c *completeCommand) Run(a *app, parsed *kong.Context) error {
	for _, candidate := range cliref.Complete(parsed.Model.Node, c.Words) {
		if _, err := fmt.Fprintf(a.stdout, "%s\t%s\n", candidate.Word, candidate.Help); err != nil {
			return err
		}
	}
	return nil
}
