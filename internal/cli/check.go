package cli

import (
	"fmt"

	"tend/internal/daemon"
	"tend/internal/diag"
	"tend/internal/report"
	"tend/internal/style"
	"tend/lang"
)

type checkCommand struct{ programFlags }

func (c *checkCommand) Run(a *app) error {
	options, err := c.options(a)
	if err != nil {
		return err
	}
	if _, err := daemon.Check(a.ctx, options); err != nil {
		return err
	}
	// Vetting comes second, since evaluation explains a fault better where it reaches one.
	program, faults := lang.New(options.Config).Compile(options.Path)
	if faults = append(faults, program.Vet(a.ctx)...); len(faults) > 0 {
		return faults
	}
	result := struct {
		Version     int         `json:"version"`
		Diagnostics []diag.Flat `json:"diagnostics"`
	}{report.Version, []diag.Flat{}}
	return printResult(a, result, func(s style.Style) string {
		return fmt.Sprintf("%s: %s\n", style.Printable(c.Path), s.Good("ok"))
	})
}
