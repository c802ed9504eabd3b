package cli

import (
	"fmt"

	"tend/internal/base/style"
	"tend/internal/daemon/program"
	"tend/internal/model/diag"
)

type checkCommand struct{ programFlags }

func (c *checkCommand) Run(a *app) error {
	if err := c.check(a); err != nil {
		return err
	}
	result := struct {
		versioned
		Diagnostics []diag.Flat `json:"diagnostics"`
	}{thisVersion(), []diag.Flat{}}
	return printResult(a, result, func(s style.Style) string {
		return fmt.Sprintf("%s: %s\n", style.Printable(c.Path), s.Good("ok"))
	})
}

func (c *checkCommand) check(a *app) error {
	if isPolicyPath(a, c.Path) {
		_, err := loadPolicies(a, c.Path, "")
		return err
	}
	options, err := c.options(a)
	if err != nil {
		return err
	}
	return program.Check(a.ctx, options.Config, options.Path)
}
