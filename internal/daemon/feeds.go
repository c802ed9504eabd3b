package daemon

import (
	"context"
	"sync/atomic"

	"tend/internal/engine"
	"tend/internal/observe/feeds"
)

// FeedOptions are the daemon's feeds.
type FeedOptions = feeds.Options

type feeding struct {
	set *feeds.Set
	// ready is set once the node has converged.
	ready atomic.Bool
}

// prepareFeeds is called before the engine starts.
func (d *daemon) prepareFeeds(context.Context) (stop func(), err error) {
	d.feeds.set, err = feeds.Open(d.Feeds, feeds.Node{
		Name: d.Name, StateDir: d.StateDir, StartedAt: d.facts.StartedAt, Log: d.Log, History: d.history, Record: d.record, AWS: d.AWS,
	})
	return d.feeds.set.Close, err
}

// startFeeds is called once the engine runs.
func (d *daemon) startFeeds(context.Context) (stop func(), err error) {
	return d.feeds.set.Observe(feedProbe{d}), nil
}

func (d *daemon) countRun(event engine.Event) {
	d.feeds.set.CountRun(event.Kind, event.Outcome, event.Took)
}

func (d *daemon) feedWarnings() []string { return d.feeds.set.Warnings() }

// feedProbe is Status without the work for each resource.
type feedProbe struct{ d *daemon }

func (p feedProbe) Ping(ctx context.Context) error { return p.d.engine.Reach(ctx) }

func (p feedProbe) HasConverged() bool { return p.d.feeds.ready.Load() }

func (p feedProbe) State(ctx context.Context) (feeds.State, error) {
	d := p.d
	tally, err := d.engine.Tally(ctx)
	if err != nil {
		return feeds.State{}, err
	}
	holds, watches := len(d.running.Load().troubles()), d.Hub.Stats()
	state := feeds.State{
		Summary: tally.Summary, Flapping: tally.Flapping, HeldBack: tally.HeldBack, Holds: holds, Pauses: d.pauseCount(),
		Converged: d.dormant.Load() || tally.Converged && holds == 0, Audit: d.Audit,
		Watches: watches.Watches, Polled: watches.Polled, HistoryWarnings: len(d.historyWarnings()), Cluster: d.node.Footing(),
	}
	if state.Cluster != nil {
		state.Cluster.Warnings = append(state.Cluster.Warnings, d.office.warnings()...)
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
