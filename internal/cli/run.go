package cli

import (
	"cmp"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"tend/internal/base/style"
	"tend/internal/daemon"
	"tend/internal/observe/logging"
)

type runCommand struct {
	Path string `arg:"" optional:"" help:"A .tend file, or a folder with a main.tend. With none, a node in a cluster follows its environment's deploys."`
	engineFlags
	Audit         bool          `help:"Report drift, and change nothing."`
	Resync        time.Duration `default:"10m" help:"Check every resource at least this often, in case an event was missed. 0 turns it off."`
	LogLevel      slog.Level    `default:"info" placeholder:"LEVEL" help:"The least that is logged: debug, info, warn or error."`
	Signers       string        `type:"path" placeholder:"FILE" help:"Accept only revisions that are signed by one of these SSH public keys."`
	Program       string        `placeholder:"PATH" help:"The program, where no path is named. It is for the config file."`
	MayIdle       bool          `help:"With no program and no cluster, do nothing rather than exit. The systemd unit sets it."`
	ConvergedFile string        `type:"path" placeholder:"FILE" help:"Create this file once a program has first converged."`
	memberFlags
	historyFlags
	feedFlags
	consoleFlags
}

func (c *runCommand) Run(a *app) error {
	if c.Resync != 0 && c.Resync < time.Second {
		return errors.New("--resync must be 0, or at least 1s")
	}
	options, err := c.options(a, cmp.Or(c.Path, c.Program))
	if err != nil {
		return err
	}
	if options.Cluster, err = c.clusterConfig(); err != nil {
		return err
	}
	options.Audit, options.Resync, options.Signers = c.Audit, c.Resync, c.Signers
	options.MayIdle, options.ConvergedFile = c.MayIdle, c.ConvergedFile
	options.APICertificate, options.APIKey = c.APICert, c.APIKey
	if err := errors.Join(c.historyFlags.fill(a, &options), c.feedFlags.fill(a, &options), c.consoleFlags.fill(a, &options)); err != nil {
		return err
	}

	out := logging.NewBuffer(a.stderr)
	defer out.Close()
	if options.Log = logging.Text(out, options.Style, c.LogLevel); a.JSON {
		options.Log, options.Style = out.JSON(c.LogLevel, options.Name), style.Style{}
	}

	reload := make(chan os.Signal, 1)
	signal.Notify(reload, syscall.SIGHUP)
	// Losing the reader of the log must not end enforcement. Unlike ignoring the signal, this is not inherited.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if err = daemon.Run(a.ctx, options, reload); err != nil && a.JSON {
		// Every line of the log is JSON, the last too.
		options.Log.Error("cannot go on", "error", err)
		return exitFailed
	}
	return err
}
