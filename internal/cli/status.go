package cli

import (
	"errors"
	"fmt"
	"time"

	"tend/internal/api"
	"tend/internal/api/control"
	"tend/internal/base/style"
	"tend/internal/cli/show"
	"tend/internal/model/report"
	"tend/internal/observe/insight"
)

type statusCommand struct {
	Wait  time.Duration `placeholder:"DURATION" help:"Wait this long for the daemon to start and converge, and exit with 1 if it does not, or has rejected the last edit or revision."`
	All   bool          `help:"List every resource or node, not only those that need attention."`
	Node  string        `placeholder:"NAME" xor:"whom" help:"Ask another node, through a voter."`
	Fleet bool          `xor:"whom" help:"Show every node, the worst first. Exits with 2 unless there are some, and all are compliant."`
	selection
}

// fleetInterval is how often a wait looks at the fleet.
const fleetInterval = 500 * time.Millisecond

func (c *statusCommand) Run(a *app) error {
	switch {
	case c.Fleet:
		return c.showFleet(a)
	case c.Env != "" || len(c.Where) > 0:
		return errors.New("--env and --where need --fleet")
	case c.Node != "" && c.Wait > 0:
		return fmt.Errorf("--wait is for this node or the fleet; try: tend status --fleet --where name=%s --wait %s", c.Node, c.Wait)
	}
	r, err := c.report(a)
	if err != nil {
		return err
	}
	if err := printResult(a, r, func(s style.Style) string { return r.StatusText(s, c.All) }); err != nil {
		return err
	}
	switch {
	case c.Wait == 0:
	case len(r.Diagnostics) > 0:
		return errors.New("the last edit was rejected")
	case r.Deployment != nil && r.Deployment.Note != "":
		return errors.New("the node does not run the revision that it was last given")
	case !r.Converged:
		return fmt.Errorf("not converged after %s", c.Wait)
	}
	return nil
}

func (c *statusCommand) report(a *app) (report.Report, error) {
	if c.Node != "" {
		r, node, err := a.connectNode(c.Node)
		if err != nil {
			return report.Report{}, err
		}
		return ask(r, api.NodeStatus, api.StatusQuery{NodeRef: node})
	}
	dir, err := a.stateDir()
	if err != nil {
		return report.Report{}, err
	}
	client := control.Client{StateDir: dir, Abridged: !c.All && !a.JSON}
	if c.Wait > 0 {
		return client.AwaitConverged(a.ctx, c.Wait)
	}
	r, err := client.Status(a.ctx)
	if errors.Is(err, control.ErrNotRunning) {
		err = a.suggestNode(err)
	}
	return r, err
}

func (c *statusCommand) showFleet(a *app) error {
	r, err := a.connectFleet()
	if err != nil {
		return err
	}
	a.doubtEnvironments(c.Env)
	isWell := func(fleet insight.Fleet) bool {
		return len(fleet.Nodes) > 0 && fleet.Counts[insight.Compliant] == len(fleet.Nodes) && len(fleet.Unanswered) == 0
	}
	fleet, err := c.ask(r, nil)
	for deadline := time.Now().Add(c.Wait); err == nil && !isWell(fleet) && time.Now().Before(deadline); {
		time.Sleep(fleetInterval)
		fleet, err = c.ask(r, nil)
	}
	if err == nil {
		err = printFleet(a, fleet, func(s style.Style) string { return show.Fleet(s, fleet, c.All) })
	}
	if err == nil && !isWell(fleet) {
		return exitChanged
	}
	return err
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
