package daemon

import (
	"cmp"
	"context"
	"fmt"

	"tend/engine"
	"tend/internal/deploy"
	"tend/internal/drawing"
	"tend/internal/history"
	"tend/internal/insight"
	"tend/internal/report"
)

type summarising struct{}

func (d *daemon) startSummaries(context.Context) (stop func(), err error) { return func() {}, nil }

func (d *daemon) summariseRun(engine.Event) {}

// witness is the daemon as an insight.Node.
type witness struct {
	*daemon
	history.Reader
}

func (d *daemon) witness() witness { return witness{d, &d.history} }

func (w witness) Report(context.Context) (report.Report, error) { return w.Status(), nil }

func (w witness) Graph(context.Context) (drawing.Graph, error) {
	p := w.running.Load()
	p.mu.RLock()
	defer p.mu.RUnlock()
	return drawing.Of(p.catalog), nil
}

type overseer struct{ *daemon }

func (o overseer) Reach(_ context.Context, name string) (insight.Node, string, error) {
	if name != o.Name {
		return nil, "", fmt.Errorf("%w: no node is named %.64q", deploy.ErrNotFound, name)
	}
	return o.witness(), cmp.Or(o.labels()[deploy.EnvironmentLabel], deploy.DefaultEnvironment), nil
}
