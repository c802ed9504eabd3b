package daemon

import (
	"context"

	"tend/engine"
)

type summarising struct{}

func (d *daemon) startSummaries(context.Context) (stop func(), err error) { return func() {}, nil }

func (d *daemon) summariseRun(engine.Event) {}
