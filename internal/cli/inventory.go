package cli

import (
	"fmt"
	"slices"
	"strings"

	"tend/internal/api"
	"tend/internal/base/style"
	"tend/internal/cli/show"
	"tend/internal/observe/insight"
)

// selection picks nodes.
type selection struct {
	Env   string   `placeholder:"ENV" help:"Only the nodes of this environment."`
	Where []string `sep:"none" placeholder:"CONDITION" help:"Only the nodes that meet this, such as os.family=debian, 'memory>8GiB', 'name=web*' or '!labels.zone'. May be repeated."`
}

func (s selection) ask(r *remote, facts []string) (insight.Fleet, error) {
	return ask(r, api.GetFleet, api.FleetQuery{Filter: api.Filter{Environment: s.Env}, Where: s.Where, Facts: facts})
}

// printFleet also warns of what the answer cannot tell.
func printFleet(a *app, fleet insight.Fleet, text func(style.Style) string) error {
	warning := style.For(a.stderr).Warn("warning:")
	if fleet.NoQuorum {
		fmt.Fprintln(a.stderr, warning, "the voter has no quorum, so it cannot tell how any node stands")
	}
	for _, node := range fleet.Unanswered {
		fmt.Fprintf(a.stderr, "%s the facts of %s are unknown: %s\n", warning, style.Printable(node.Name), style.Printable(node.Error))
	}
	return printResult(a, struct {
		versioned
		insight.Fleet
	}{thisVersion(), fleet}, text)
}

type inventoryCommand struct {
	selection
	Show  []string `placeholder:"FACT" help:"Show these facts, such as os.version, labels or facts.rack. May be repeated."`
	Names bool     `help:"Print only the names, one on each line."`
}

func (c *inventoryCommand) Run(a *app) error {
	facts := c.Show
	if len(facts) == 0 && !c.Names {
		facts = []string{"environment", "address", "os.id", "os.version", "arch"}
	}
	r, err := a.connectFleet()
	if err != nil {
		return err
	}
	a.doubtEnvironments(c.Env)
	fleet, err := c.ask(r, facts)
	if err != nil {
		return err
	}
	slices.SortFunc(fleet.Nodes, func(a, b insight.FleetNode) int { return strings.Compare(a.Name, b.Name) })
	err = printFleet(a, fleet, func(style.Style) string {
		if !c.Names {
			return show.Inventory(fleet.Nodes, facts)
		}
		var out strings.Builder
		for _, node := range fleet.Nodes {
			fmt.Fprintln(&out, style.Printable(node.Name))
		}
		return out.String()
	})
	if err == nil && (fleet.NoQuorum || len(fleet.Unanswered) > 0) {
		return exitFailed
	}
	return err
}
