package daemon

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"tend/internal/engine"
	"tend/internal/host/facts"
	"tend/internal/model/drawing"
	"tend/internal/model/report"
	"tend/internal/model/value"
	"tend/internal/observe/history"
	"tend/internal/observe/inventory"
	"tend/internal/observe/overview"
	"tend/internal/observe/relay"
	"tend/internal/observe/summary"
)

type summarising struct{ summary.Tracker }

// startSummaries has a member post how it stands, and answer the voters.
func (d *daemon) startSummaries(ctx context.Context) (stop func(), err error) {
	voters := d.node.Relay()
	if !d.node.IsMember() {
		return d.office.overview.AttendAlone(), nil
	} else if voters == nil {
		return func() {}, nil
	}
	ctx, cancel := context.WithCancel(ctx)
	latest := make(chan summary.Summary, 1)
	poster := summary.Poster{Store: d.node.Store(), Node: d.Name, Life: d.node.Life, Facts: inventory.Posted, Log: d.Log}
	var work sync.WaitGroup
	work.Go(func() { voters.Answer(ctx, relay.Serve(d.witness())) })
	work.Go(func() { poster.Run(ctx, latest) })
	work.Go(func() {
		d.summary.Run(ctx, d.summarySource(), func(s summary.Summary) {
			select {
			case <-latest:
			default:
			}
			latest <- s
		})
	})
	return func() {
		cancel()
		work.Wait()
	}, nil
}

func (d *daemon) summariseRun(event engine.Event) { d.summary.Note(&event.Resource) }

func (d *daemon) summarySource() summary.Source {
	return summary.Source{Look: d.glance, Reach: func(ctx context.Context) error { return d.engine.Reach(ctx) }}
}

// glance is as much of Status as a summary needs. While all is well it takes no snapshot, for which repairs would wait.
func (d *daemon) glance() (g summary.Glance) {
	var deployment *report.Deployment
	g.Dormant = d.dormant.Load()
	if d.agent != nil {
		deployment = &report.Deployment{}
		*deployment, g.Deploying = d.agent.Status()
	} else {
		g.Digest = d.running.Load().compiled.Digest()
	}
	tally, err := d.engine.Tally(context.Background())
	right := report.Summary{Kept: tally.Summary.Kept, Repaired: tally.Summary.Repaired, Undone: tally.Summary.Undone}
	if err != nil || tally.Summary != right || tally.Flapping+tally.HeldBack+d.pauseCount()+len(d.running.Load().troubles()) > 0 {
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
		config.Lone = &overview.Lone{Tracker: &d.summary.Tracker, Source: d.summarySource(), Dir: filepath.Join(d.StateDir, "timeline")}
	}
	return overview.New(config)
}

// witness is the daemon as others may ask it.
type witness struct {
	*daemon
	history.Reader
}

func (d *daemon) witness() witness { return witness{d, &d.history} }

func (w witness) Report(context.Context) (report.Report, error) { return w.Status(), nil }

func (w witness) Brief(context.Context) (report.Report, error) {
	r := w.Status()
	r.Resources = slices.DeleteFunc(r.Resources, func(entry report.Resource) bool {
		return entry.Outcome == report.Kept && entry.Note == "" && !entry.Flapping && !entry.Paused
	})
	for i := range r.Resources {
		r.Resources[i].Changes, r.Resources[i].Source = []report.Change{}, nil
	}
	return r, nil
}

func (w witness) Graph(context.Context) (drawing.Graph, error) {
	p := w.running.Load()
	p.mu.RLock()
	defer p.mu.RUnlock()
	return drawing.Of(p.catalog), nil
}

// Facts gathers only the groups that are asked for, since the custom facts run scripts.
func (w witness) Facts(ctx context.Context, names []string) (inventory.Facts, error) {
	wants := func(root string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name+".", root+".") })
	}
	gathered := inventory.Facts{}
	if wants("facts") {
		custom, err := facts.Custom(ctx, w.FactsDirs)
		if err != nil {
			return nil, err
		}
		gathered.Add("facts", custom)
	}
	if wants("ec2") {
		found, err := facts.WithEC2(ctx, value.Null(), w.AWS)
		if err != nil {
			return nil, err
		}
		gathered.Add("", found)
	}
	for _, fact := range facts.Network() {
		if name := "net." + fact.Name; wants(name) || slices.Contains(names, "net") {
			found, err := fact.Read()
			if err != nil {
				return nil, err
			}
			gathered.Add(name, found)
		}
	}
	return gathered.Only(names), nil
}
