package daemon

import (
	"context"

	"tend/internal/observe/feeds"
)

// feedProbe is Status without the work for each resource.
type feedProbe struct{ d *daemon }

func (p feedProbe) Ping(ctx context.Context) error { return p.d.Engine.Reach(ctx) }

func (p feedProbe) HasConverged() bool { return p.d.hasConverged.Load() }

func (p feedProbe) State(ctx context.Context) (feeds.State, error) {
	d := p.d
	tally, err := d.Engine.Tally(ctx)
	if err != nil {
		return feeds.State{}, err
	}
	holds, watches := len(d.Running().Troubles()), d.Hub.Stats()
	state := feeds.State{
		Summary: tally.Summary, Flapping: tally.Flapping, HeldBack: tally.HeldBack, Holds: holds, Pauses: d.pauses.Count(),
		Converged: d.Dormant.Load() || tally.Converged && holds == 0, Audit: d.Audit,
		Watches: watches.Watches, Polled: watches.Polled, HistoryWarnings: len(d.history.Warnings()), Cluster: d.node.Footing(),
	}
	if state.Cluster != nil {
		state.Cluster.Warnings = append(state.Cluster.Warnings, d.office.Warnings()...)
	}
	if d.agent != nil {
		deployment, _ := d.agent.Status()
		state.Deployment = &deployment
	}
	d.factsMu.Lock()
	defer d.factsMu.Unlock()
	state.Loads, state.LoadedAt, state.Rejected = d.facts.Generation, d.facts.LoadedAt, len(d.diagnostics) > 0
	return state, nil
}
