package cli

import (
	"cmp"
	"context"
	"errors"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"tend/internal/catalog"
	"tend/internal/cli/hosts"
	"tend/internal/cli/judged"
	"tend/internal/cli/show"
	"tend/internal/daemon"
	"tend/internal/engine"
	"tend/internal/lang"
	"tend/internal/model/deploy"
	"tend/internal/model/report"
)

// passFlags are for the commands that go over a host once.
type passFlags struct {
	Path string `arg:"" help:"A .tend file, or a folder with a main.tend."`
	engineFlags
	DetailedExitcode bool `help:"Exit with 2 if there are changes."`
	hostPassFlags
	// origin is set on a host that is reached by SSH, where every program is copied to the same Path.
	origin string
}

type planCommand struct {
	passFlags
	planPolicyFlags
}

func (c *planCommand) Run(a *app, parsed *kong.Context) error {
	policies, err := c.policies(a)
	if err != nil {
		return err
	}
	if isOverSSH(parsed) {
		reports, err := c.passOverSSH(a, parsed, hosts.Pass{DryRun: true, Policies: policies})
		return cmp.Or(err, c.stop(reports.Verdicts()), c.status(reports.Standing()))
	}
	r, err := c.passHere(a, true, policies)
	return cmp.Or(err, c.stop(r.Policies), c.status(r.Standing(true)))
}

type applyCommand struct {
	passFlags
	Confirm bool `help:"Go ahead with a mass removal."`
}

func (c *applyCommand) Run(a *app, parsed *kong.Context) error {
	if isOverSSH(parsed) {
		reports, err := c.passOverSSH(a, parsed, hosts.Pass{})
		return cmp.Or(err, c.status(reports.Standing()))
	}
	r, err := c.confirmed().passHere(a, false, nil)
	return cmp.Or(err, c.status(r.Standing(false)))
}

// confirmed gives the flags with the effect of --confirm.
func (c *applyCommand) confirmed() *passFlags {
	if c.Confirm {
		c.RemovalLimit = 100
	}
	return &c.passFlags
}

// passHere goes over this host and prints the report, even if it is interrupted.
func (f *passFlags) passHere(a *app, dryRun bool, policies []deploy.Policy) (judged.Report, error) {
	progress := show.NewProgress(a.stderr)
	r, err := f.pass(a, dryRun, policies, progress.Pass)
	progress.Clear()
	if r.Version != 0 {
		err = errors.Join(err, printResult(a, r, r.Text))
	}
	return r, err
}

func (f *passFlags) pass(a *app, dryRun bool, policies []deploy.Policy, onProgress func(engine.Progress)) (r judged.Report, err error) {
	options, err := f.options(a, f.Path)
	if err != nil {
		return r, err
	}
	options.Origin = cmp.Or(f.origin, options.Origin)
	ctx, stop := untilHangUp(a.ctx)
	defer stop()
	pass := daemon.Pass{DryRun: dryRun, OnProgress: onProgress}
	if policies != nil {
		pass.Inspect = func(declared *catalog.Catalog, program *lang.Program, planned report.Report) {
			r.Policies = judged.Judge(options.Config, policies, declared, program, planned)
		}
	}
	r.Report, err = daemon.Once(ctx, options, pass)
	return r, err
}

// untilHangUp has a dropped terminal end the work under way, not orphan it. Under nohup it does neither.
func untilHangUp(ctx context.Context) (context.Context, context.CancelFunc) {
	if signal.Ignored(syscall.SIGHUP) {
		return context.WithCancel(ctx)
	}
	return signal.NotifyContext(ctx, syscall.SIGHUP)
}

func (f *passFlags) status(failed, changed bool) error {
	return statusFor(failed, changed && f.DetailedExitcode)
}

func statusFor(failed, changed bool) error {
	switch {
	case failed:
		return exitFailed
	case changed:
		return exitChanged
	}
	return nil
}
