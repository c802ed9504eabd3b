package daemon

import (
	"context"
	"os"
	"slices"

	"tend/internal/daemon/chronicle"
	"tend/internal/engine"
	"tend/internal/model/report"
)

func (d *daemon) loop(ctx context.Context, reload <-chan os.Signal) error {
	for {
		d.summary.Stir()
		d.memory.Stir()
		converged := d.whenConverged()
		d.busy.Store(d.Running().Evaluation.Busy())
		select {
		case <-ctx.Done():
			return nil
		case <-d.node.Outdated():
			return errOutdated
		case <-d.Mail():
			d.busy.Store(true)
			d.advance(ctx)
		case <-d.holds.Due():
			d.reviewHolds()
		case call := <-d.calls:
			d.busy.Store(true)
			call()
		case <-d.deployed:
		case <-d.relabelled:
			if d.takeLabels() {
				d.Log.Info("the node's labels have changed")
				d.sources.Force()
			}
		case <-reload:
			if d.sources.Force(); d.agent != nil {
				d.agent.Reconsider()
			}
		case <-d.sources.Due():
			d.busy.Store(true)
			d.reload(ctx)
		case wait := <-d.requests:
			d.waits = append(slices.DeleteFunc(d.waits, convergenceWait.isAbandoned), wait)
			d.flushedAt = -1
		case <-converged:
			d.converged()
		}
	}
}

// do has the loop make a call, and waits for it. It reports whether the call was made.
func (d *daemon) do(ctx context.Context, call func()) bool {
	done := make(chan struct{})
	select {
	case d.calls <- func() {
		defer close(done)
		call()
	}:
		<-done
		return true
	case <-ctx.Done():
		return false
	}
}

func (d *daemon) advance(ctx context.Context) {
	d.React(ctx)
	d.holds.Changed(d.Running())
	// An evaluator that has panicked is of no more use, and a reload makes another.
	if d.Running().Evaluation.Faults() != nil && !d.sources.IsPending() {
		d.sources.Retry(shortageRetry)
	}
}

func (d *daemon) reviewHolds() {
	p := d.Running()
	if d.holds.Update(p); d.agent != nil {
		d.agent.Notice(p.Troubled())
	}
}

// onEvent is called by the engine's driver, and must not block.
func (d *daemon) onEvent(event engine.Event) {
	if d.events.Add(1); d.agent != nil {
		d.agent.Notice(event.Outcome == report.Failed)
	}
	chronicle.LogRun(d.Log, d.Running(), event)
	d.history.RecordRun(event)
	d.feeds.CountRun(event.Kind, event.Outcome, event.Took)
	d.summary.Note(&event.Resource)
}

func (d *daemon) onPausesChanged() {
	if d.summary.Stir(); d.agent != nil {
		d.agent.Notice(true)
	}
}
