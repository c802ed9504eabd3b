package cli

import (
	"cmp"
	"context"
	"errors"
	"os/signal"
	"slices"
	"syscall"

	"tend/internal/catalog"
	"tend/internal/daemon"
	"tend/internal/deploy"
	"tend/internal/report"
	"tend/lang"
)

// passFlags are for the commands that go over the host once.
type passFlags struct {
	Path string `arg:"" help:"A .tend file, or a folder with a main.tend."`
	engineFlags
	DetailedExitcode bool `help:"Exit with 2 if there are changes."`
}

type planCommand struct {
	passFlags
	planPolicyFlags
}

func (c *planCommand) Run(a *app) error {
	policies, err := c.policies(a)
	if err != nil {
		return err
	}
	r, err := c.pass(a, true, policies)
	if err = cmp.Or(err, c.stop(r.Policies)); err != nil {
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
	r, err := c.pass(a, false, nil)
	if err != nil {
		return err
	}
	return c.status(!r.Converged, r.Summary.Repaired+r.Summary.Undone > 0)
}

// pass goes over the host and prints the report, even if it is interrupted.
func (f *passFlags) pass(a *app, dryRun bool, policies []deploy.Policy) (r judgedPlan, err error) {
	options, err := f.options(a, f.Path)
	if err != nil {
		return r, err
	}
	// A dropped terminal must end the commands under way, not orphan them. Under nohup it does neither.
	ctx := a.ctx
	if !signal.Ignored(syscall.SIGHUP) {
		var stop context.CancelFunc
		ctx, stop = signal.NotifyContext(ctx, syscall.SIGHUP)
		defer stop()
	}
	progress := newProgress(a.stderr)
	pass := daemon.Pass{DryRun: dryRun, OnProgress: progress.show}
	if policies != nil {
		pass.Inspect = func(declared *catalog.Catalog, program *lang.Program, planned report.Report) {
			r.Policies = judge(options.Config, policies, declared, program, planned)
		}
	}
	r.Report, err = daemon.Once(ctx, options, pass)
	progress.clear()
	if r.Version != 0 {
		err = errors.Join(err, printResult(a, r, r.text))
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
