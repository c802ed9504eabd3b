package daemon

import (
	"context"
	"errors"
	"os"
	"time"

	"tend/internal/base/routine"
	"tend/internal/engine"
	"tend/internal/host/durable"
	"tend/internal/model/report"
)

type convergenceWait struct {
	abandoned <-chan struct{}
	converged chan struct{}
}

func (w convergenceWait) isAbandoned() bool { return routine.IsClosed(w.abandoned) }

// whenConverged is nil while nobody cares, and while the loop itself knows better.
func (d *daemon) whenConverged() <-chan struct{} {
	p := d.Running()
	if len(d.waits) == 0 && !d.announce || p.Troubled() || p.Evaluation.Busy() || d.sources.IsPending() || d.isDeploying() {
		return nil
	}
	if d.Dormant.Load() {
		reached := make(chan struct{})
		close(reached)
		return reached
	}
	return d.Engine.When(engine.Converged)
}

func (d *daemon) converged() {
	if d.HasMail() || d.sources.IsPending() || d.isDeploying() {
		return
	}
	// A change, even tend's own, may still be on its way to a resource that watches it.
	if events := d.events.Load(); events != d.flushedAt {
		d.flushedAt = events
		d.Hub.Flush(d.scratch)
		return
	}
	if d.announce {
		d.announce = false
		d.Log.Info("converged", "resources", d.Engine.Progress().Total, "took", time.Since(d.facts.LoadedAt).Round(100*time.Microsecond))
		d.markConverged()
		d.hasConverged.Store(true)
	}
	for _, wait := range d.waits {
		close(wait.converged)
	}
	d.waits = nil
}

func (d *daemon) markConverged() {
	if d.ConvergedFile == "" || d.Dormant.Load() {
		return
	}
	err := durable.Create(d.ConvergedFile, []byte(time.Now().UTC().Format(time.RFC3339)+"\n"), 0o644)
	if err != nil && !errors.Is(err, os.ErrExist) {
		d.Log.Warn("cannot create the file that marks convergence", "error", err)
	}
}

// AwaitConverged reports once the daemon has converged, or once ctx ends.
func (d *daemon) AwaitConverged(ctx context.Context) report.Report {
	wait := convergenceWait{abandoned: ctx.Done(), converged: make(chan struct{})}
	select {
	case d.requests <- wait:
	case <-ctx.Done():
	}
	select {
	case <-wait.converged:
		d.node.AwaitContact(ctx)
		// A routine check may have begun since, which does not unsay it.
		r := d.Status()
		r.Converged = true
		return r
	case <-ctx.Done():
		return d.Status()
	}
}
