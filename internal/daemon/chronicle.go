package daemon

import (
	"context"

	"tend/engine"
	"tend/internal/history"
)

// HistoryOptions says how much history is kept.
type HistoryOptions struct{ history.Retention }

// chronicle is the daemon's history.
type chronicle struct{ *history.Store }

func (d *daemon) openHistory(context.Context) (stop func(), err error) {
	d.history.Store = history.Open(history.Config{StateDir: d.StateDir, Node: d.Name, Retention: d.History.Retention, Log: d.Log})
	d.record(history.Event{Type: history.Daemon, Action: "started"})
	return func() {
		d.record(history.Event{Type: history.Daemon, Action: "stopped"})
		d.history.Close()
	}, nil
}

// record never blocks, and may be called from any goroutine. It fills in the node, the time and the revision.
func (d *daemon) record(event history.Event) { d.history.Append(event, nil) }

func (d *daemon) recordRun(run engine.Event) {
	d.record(history.Event{
		Type: history.Resource, Resource: run.ID, Outcome: run.Outcome, Changes: run.Changes, Error: run.Error, Took: run.Took.Seconds(),
	})
}

func (d *daemon) historyWarnings() []string { return d.history.Warnings() }
