package cli

import (
	"errors"
	"fmt"
	"time"

	"tend/internal/api"
	"tend/internal/base/style"
	"tend/internal/cli/show"
	"tend/internal/model/deploy"
)

type deploysCommand struct {
	List         listRunsCommand     `cmd:"" default:"withargs" help:"List runs, the newest first."`
	Show         showRunCommand      `cmd:"" help:"Show a run, with its plan, policies and decisions."`
	Approve      approveRunCommand   `cmd:"" help:"Let a run roll out."`
	Override     overrideRunCommand  `cmd:"" help:"Let a run break its soft-mandatory policies. It still needs approval."`
	Discard      discardRunCommand   `cmd:"" help:"End a run, and roll back what it has done."`
	Environments environmentsCommand `cmd:"" help:"List the environments."`
	Set          setEnvCommand       `cmd:"" help:"Change an environment's waves, bake time and windows."`
	Nodes        nodesCommand        `cmd:"" help:"List the nodes, with the revision that each runs."`
	Label        labelNodeCommand    `cmd:"" help:"Change a node's labels, such as environment."`
	Decisions    decisionsCommand    `cmd:"" help:"List who has decided what, and why."`
	Events       eventsCommand       `cmd:"" help:"Print changes to runs and nodes as they come."`
}

type filterFlag struct {
	Env string `placeholder:"NAME" help:"Only this environment."`
}

func (f filterFlag) filter() api.Filter { return api.Filter{Environment: f.Env} }

type listingFlags struct {
	filterFlag
	Limit int `default:"20" placeholder:"N" help:"How many, up to 1000 (default: ${default})."`
}

func (f listingFlags) listing() api.Listing { return api.Listing{Filter: f.filter(), Limit: f.Limit} }

type listRunsCommand struct{ listingFlags }

func (c *listRunsCommand) Run(a *app) error {
	a.doubtEnvironments(c.Env)
	list, err := call(a, api.ListRuns, api.RunListing{Listing: c.listing()})
	if err != nil {
		return err
	}
	return printResult(a, struct {
		versioned
		api.RunList
	}{thisVersion(), list}, func(style.Style) string { return show.Runs(list.Runs) })
}

// runDocument is what each command about one run prints as JSON.
type runDocument struct {
	versioned
	deploy.Run
	Plan *deploy.FleetPlan `json:"plan,omitempty"`
}

func isPlanned(run deploy.Run) bool {
	return run.State != deploy.Queued && run.State != deploy.Planning && run.State != deploy.PolicyCheck
}

// planOf gives nil for a run that has none.
func (r *remote) planOf(run deploy.Run) (*deploy.FleetPlan, error) {
	plan, err := ask(r, api.GetPlan, api.RunRef{Run: run.ID})
	if code := api.CodeOf(err); code == api.NotFound || code == api.Conflict {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return &plan, nil
}

func (r *remote) printRun(run api.Run) error {
	return printResult(r.app, runDocument{versioned: thisVersion(), Run: run.Run}, func(s style.Style) string {
		text := fmt.Sprintf("run %d: %s\n", run.ID, show.RunState(s, run.Run))
		if api.Undecided(run.State) {
			text += show.WayOn(run.Run) + "\n"
		}
		return text
	})
}

type waitFlags struct {
	Wait bool `help:"Follow the run to its end, and exit with 1 unless it is applied."`
	patienceFlag
}

func (f waitFlags) follow(r *remote, run api.Run) error {
	defer r.insure(run.Environment)()
	return (&follower{remote: r, patience: time.Duration(f.Patience)}).follow(run)
}

type showRunCommand struct {
	ID *int `arg:"" optional:"" name:"run" help:"Its number. Default: the newest."`
	waitFlags
}

func (c *showRunCommand) Run(a *app) error {
	r, err := a.connect()
	if err != nil {
		return err
	}
	if c.ID == nil {
		list, err := ask(r, api.ListRuns, api.RunListing{Listing: api.Listing{Limit: 1}})
		if err != nil {
			return err
		} else if len(list.Runs) == 0 {
			return errors.New("there has been no run yet")
		}
		c.ID = &list.Runs[0].ID
	}
	run, err := ask(r, api.GetRun, api.RunQuery{RunRef: api.RunRef{Run: *c.ID}})
	if err != nil {
		return err
	} else if c.Wait {
		return c.follow(r, run)
	}
	plan, err := r.planOf(run.Run)
	if err != nil {
		return err
	}
	return printResult(a, runDocument{thisVersion(), run.Run, plan}, func(s style.Style) string { return show.Run(s, run.Run, plan) })
}

type rulingFlags struct {
	ID int `arg:"" name:"run" help:"Its number."`
	reasonFlag
	waitFlags
}

func (f *rulingFlags) rule(a *app, endpoint api.Endpoint[api.Ruling, api.Run]) error {
	r, err := a.connect()
	if err != nil {
		return err
	}
	run, err := ask(r, endpoint, api.Ruling{RunRef: api.RunRef{Run: f.ID}, Body: api.Grounds{Reason: f.Reason}})
	if err != nil {
		return err
	} else if f.Wait {
		return f.follow(r, run)
	}
	return r.printRun(run)
}

type (
	approveRunCommand  struct{ rulingFlags }
	overrideRunCommand struct{ rulingFlags }
	discardRunCommand  struct{ rulingFlags }
)

func (c *approveRunCommand) Run(a *app) error { return c.rule(a, api.ApproveRun) }

func (c *overrideRunCommand) Run(a *app) error {
	if c.Reason == "" {
		return errors.New("an override needs a --reason")
	}
	return c.rule(a, api.OverrideRun)
}

func (c *discardRunCommand) Run(a *app) error { return c.rule(a, api.DiscardRun) }

type decisionsCommand struct{ listingFlags }

func (c *decisionsCommand) Run(a *app) error {
	a.doubtEnvironments(c.Env)
	list, err := call(a, api.ListDecisions, c.listing())
	if err != nil {
		return err
	}
	return printResult(a, struct {
		versioned
		api.DecisionList
	}{thisVersion(), list}, func(style.Style) string { return show.Decisions(list.Decisions) })
}
