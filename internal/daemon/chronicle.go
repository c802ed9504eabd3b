package daemon

import (
	"context"

	"tend/engine"
	"tend/internal/history"
)

// historyOptions and chronicle are the daemon's history.
type (
	HistoryOptions struct{}
	chronicle      struct{ history.Reader }
)

func (d *daemon) openHistory(context.Context) (stop func(), err error) { return func() {}, nil }

// record never blocks, and may be called from any goroutine. It fills in the node, the time and the revision.
func (d *daemon) record(history.Event) {}

func (d *daemon) recordRun(engine.Event) {}

func (d *daemon) historyWarnings() []string { return nil }
