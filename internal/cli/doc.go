package cli

import (
	"tend/internal/manual"
	"tend/internal/report"
	"tend/internal/style"
)

type docCommand struct {
	Name     string `arg:"" optional:"" help:"What to describe. With no name, lists all there is."`
	Markdown bool   `help:"Print Markdown, in full."`
}

func (c *docCommand) Run(a *app) (err error) {
	topics := manual.Kinds(a.kinds)
	if c.Name != "" {
		if topics, err = topics.Named(c.Name); err != nil {
			return err
		}
	}
	result := struct {
		Version int           `json:"version"`
		Topics  manual.Topics `json:"topics"`
	}{report.Version, topics}
	return printResult(a, result, func(s style.Style) string {
		switch {
		case c.Markdown:
			return topics.Markdown()
		case c.Name == "":
			return topics.Index(s)
		}
		return topics.Text(s)
	})
}
