package daemon

import (
	"context"
	"path/filepath"

	"tend/internal/base/routine"
	"tend/internal/model/report"
	"tend/internal/observe/inventory"
	"tend/internal/observe/overview"
	"tend/internal/observe/relay"
	"tend/internal/observe/summary"
)

// startSummaries has a member post how it stands, and answer the voters.
func (d *daemon) startSummaries(ctx context.Context) (stop func()) {
	voters := d.node.Relay()
	if !d.node.IsMember() {
		return d.overview.AttendAlone()
	} else if voters == nil {
		return func() {}
	}
	latest := make(chan summary.Summary, 1)
	replace := func(s summary.Summary) {
		select {
		case <-latest:
		default:
		}
		latest <- s
	}
	poster := summary.Poster{Store: d.node.Store(), Node: d.Name, Life: d.node.Life, Facts: inventory.Posted, Log: d.Log}
	return routine.Start(ctx,
		func(ctx context.Context) { voters.Answer(ctx, relay.Serve(d.witness())) },
		func(ctx context.Context) { poster.Run(ctx, latest) },
		func(ctx context.Context) { d.summary.Run(ctx, d.summarySource(), replace) },
	)
}

func (d *daemon) summarySource() summary.Source {
	return summary.Source{Look: d.glance, Reach: func(ctx context.Context) error { return d.Engine.Reach(ctx) }}
}

// glance is as much of Status as a summary needs. While all is well it takes no snapshot, for which repairs would wait.
func (d *daemon) glance() (g summary.Glance) {
	var deployment *report.Deployment
	g.Dormant = d.Dormant.Load()
	if d.agent != nil {
		deployment = &report.Deployment{}
		*deployment, g.Deploying = d.agent.Status()
	} else {
		g.Digest = d.Running().Compiled.Digest()
	}
	tally, err := d.Engine.Tally(context.Background())
	right := report.Summary{Kept: tally.Summary.Kept, Repaired: tally.Summary.Repaired, Undone: tally.Summary.Undone}
	if err != nil || tally.Summary != right || tally.Flapping+tally.HeldBack+d.pauses.Count()+len(d.Running().Troubles()) > 0 {
		g.Report = d.Status()
		return g
	}
	g.Summary, g.Converged, g.Deployment = right, tally.Converged || g.Dormant, deployment
	d.factsMu.Lock()
	defer d.factsMu.Unlock()
	g.Daemon, g.Diagnostics = new(d.facts), d.diagnostics.Flat()
	return g
}

func (d *daemon) newOverview() *overview.Overview {
	config := overview.Config{
		Node: d.Name, Self: d.witness(), Labels: d.labels, Roster: d.Fleet.Roster, Admin: d.node.Admin(), Footing: d.node.Footing,
		Store: d.node.Store(), Relay: d.node.Relay(), Log: d.Log,
	}
	if d.node.IsMember() {
		config.Labels = func() map[string]string {
			recorded, _ := d.node.Labels()
			return recorded
		}
	} else {
		config.Lone = &overview.Lone{Tracker: &d.summary, Source: d.summarySource(), Dir: filepath.Join(d.StateDir, "timeline")}
	}
	return overview.New(config)
}
