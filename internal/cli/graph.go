package cli

import (
	"fmt"

	"tend/internal/catalog/drawing"
	"tend/internal/daemon"
)

type graphCommand struct {
	programFlags
	Format string `enum:"dot,json" default:"dot" help:"The format: dot, for Graphviz, or json."`
}

func (c *graphCommand) Run(a *app) error {
	a.JSON = a.JSON || c.Format == "json"
	options, err := c.options(a)
	if err != nil {
		return err
	}
	catalog, err := daemon.Survey(a.ctx, options)
	if err != nil {
		return err
	}
	if catalog.Incomplete() {
		a.note("some statements are held, so the graph may lack what they declare")
	}
	picture := drawing.Of(catalog)
	if a.JSON {
		return printJSON(a.stdout, picture)
	}
	dot, err := picture.DOT()
	if err == nil {
		_, err = fmt.Fprintf(a.stdout, "%s\n", dot)
	}
	return err
}
