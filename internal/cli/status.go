package cli

import (
	"fmt"
	"time"

	"tend/internal/control"
	"tend/internal/report"
	"tend/internal/style"
)

type statusCommand struct {
	Wait time.Duration `placeholder:"DURATION" help:"Wait this long for the daemon to start and converge, and exit with 1 if it does not."`
	All  bool          `help:"List every resource, not only those that need attention."`
}

func (c *statusCommand) Run(a *app) error {
	dir, err := a.stateDir()
	if err != nil {
		return err
	}
	var r report.Report
	if client := (control.Client{StateDir: dir}); c.Wait > 0 {
		r, err = client.AwaitConverged(a.ctx, c.Wait)
	} else {
		r, err = client.Status(a.ctx)
	}
	if err != nil {
		return err
	}
	if err := printResult(a, r, func(s style.Style) string { return r.StatusText(s, c.All) }); err != nil {
		return err
	}
	if c.Wait > 0 && !r.Converged {
		return fmt.Errorf("not converged after %s", c.Wait)
	}
	return nil
}

type confirmCommand struct{}

func (*confirmCommand) Run(a *app) error {
	dir, err := a.stateDir()
	if err != nil {
		return err
	}
	confirmation, err := control.Client{StateDir: dir}.Confirm(a.ctx)
	if err != nil {
		return err
	}
	return printResult(a, confirmation, func(style.Style) string {
		if confirmation.Released == 0 {
			return "nothing is held back\n"
		}
		return "the removal of " + report.Plural(confirmation.Released, "resource") + " goes ahead\n"
	})
}
