package cli

import (
	"strings"

	"tend/internal/base/style"
	"tend/internal/cli/scaffold"
	"tend/internal/host/command"
)

type initCommand struct {
	Folder string `arg:"" optional:"" default:"." help:"Where to start it. Nothing that is there is overwritten."`
}

func (c *initCommand) Run(a *app) error {
	written, err := scaffold.Write(c.Folder)
	if err != nil {
		return err
	}
	return printResult(a, struct {
		versioned
		Files []string `json:"files"`
	}{thisVersion(), written}, func(style.Style) string {
		folder := command.Quote(c.Folder)
		return strings.Join(written, "\n") + "\n\nNext:\n  tend test " + folder + "\n  tend plan " + folder + "\n"
	})
}
