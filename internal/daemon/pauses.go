package daemon

import (
	"context"

	"tend/internal/api"
)

func (d *daemon) pauseConfig() api.PauseConfig { return api.PauseConfig{} }

type pausing struct{}

// loadPauses is called before the engine starts.
func (d *daemon) loadPauses(context.Context) (stop func(), err error) { return func() {}, nil }

// followPauses is called once the engine runs.
func (d *daemon) followPauses(context.Context) (stop func(), err error) { return func() {}, nil }

// Resume ends a pause that the node keeps itself.
func (d *daemon) Resume(_ context.Context, id, by, reason string) error { return nil }
