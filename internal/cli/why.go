package cli

import (
	"cmp"
	"errors"

	"tend/internal/api"
	"tend/internal/base/style"
	"tend/internal/cli/show"
	"tend/internal/observe/insight"
)

type whyCommand struct {
	Kind string `arg:"" help:"The resource's kind, such as file."`
	Name string `arg:"" optional:"" help:"The resource's name."`
	Node string `placeholder:"NAME" help:"Ask this node, through the API, rather than this host's daemon."`
}

func (c *whyCommand) Run(a *app) error {
	id := spelt(c.Kind, c.Name)
	if id.Name == "" {
		return errors.New("give a resource as KIND NAME; tend status --all lists them")
	}
	// If the path is another kind's, the answer says so.
	id.Kind = cmp.Or(id.Kind, "file")
	r, node, err := a.connectNode(c.Node)
	if err != nil {
		return err
	}
	why, err := ask(r, api.NodeWhy, api.ResourceRef{NodeRef: node, Kind: id.Kind, Name: id.Name})
	if err != nil {
		return err
	}
	return printResult(a, struct {
		versioned
		insight.Explanation
	}{thisVersion(), why}, func(s style.Style) string { return show.Why(s, why) })
}
