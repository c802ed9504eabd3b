package daemon

import (
	"context"

	"tend/engine"
)

// FeedOptions are the daemon's feeds.
type (
	FeedOptions struct{}
	feeding     struct{}
)

// prepareFeeds is called before the engine starts.
func (d *daemon) prepareFeeds(context.Context) (stop func(), err error) { return func() {}, nil }

// startFeeds is called once the engine runs.
func (d *daemon) startFeeds(context.Context) (stop func(), err error) { return func() {}, nil }

func (d *daemon) countRun(engine.Event) {}

func (d *daemon) feedWarnings() []string { return nil }
