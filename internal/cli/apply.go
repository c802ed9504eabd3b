package cli

import (
	"context"
	"errors"
	"os/signal"
	"slices"
	"syscall"

	"tend/internal/daemon"
	"tend/internal/report"
)

// passFlags are for the commands that go over the host once.
type passFlags struct {
	Path string `arg:"" help:"A .tend file, or a folder with a main.tend."`
	engineFlags
	DetailedExitcode bool `help:"Exit with 2 if there are changes."`
}

type planCommand struct{ passFlags }

func (c *planCommand) Run(a *app) error {
	r, err := c.pass(a, true)
	if err != nil {
		return err
	}
	failedHold := slices.ContainsFunc(r.Holds, func(hold report.Hold) bool { return !hold.Pending })
	return c.status(r.Summary.Failed+r.Summary.Blocked > 0 || failedHold, r.Summary.Drifted+r.Summary.Pending+len(r.Holds) > 0)
}

type applyCommand struct {
	passFlags
	Confirm bool `help:"Go ahead with a mass removal."`
}

func (c *applyCommand) Run(a *app) error {
	if c.Confirm {
		c.RemovalLimit = 100
	}
	r, err := c.pass(a, false)
	if err != nil {
		return err
	}
	return c.status(!r.Converged, r.Summary.Repaired+r.Summary.Undone > 0)
}

// pass goes over the host and prints the report, even if it is interrupted.
func (f *passFlags) pass(a *app, dryRun bool) (report.Report, error) {
	options, err := f.options(a, f.Path)
	if err != nil {
		return report.Report{}, err
	}
	// A dropped terminal must end the commands under way, not orphan them. Under nohup it does neither.
	ctx := a.ctx
	if !signal.Ignored(syscall.SIGHUP) {
		var stop context.CancelFunc
		ctx, stop = signal.NotifyContext(ctx, syscall.SIGHUP)
		defer stop()
	}
	progress := newProgress(a.stderr)
	r, err := daemon.Once(ctx, options, daemon.Pass{DryRun: dryRun, OnProgress: progress.show})
	progress.clear()
	if r.Version != 0 {
		err = errors.Join(err, printResult(a, r, r.Text))
	}
	return r, err
}

func (f *passFlags) status(failed, changed bool) error {
	switch {
	case failed:
		return exitFailed
	case changed && f.DetailedExitcode:
		return exitChanged
	}
	return nil
}
