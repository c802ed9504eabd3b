package daemon

import (
	"context"

	"tend/internal/api/control"
	"tend/internal/base/routine"
	"tend/internal/host/state"
)

// reviewStateFolder gives tend's own files the resync that the resources get. Nothing watches them, since tend writes there all the time.
func (d *daemon) reviewStateFolder(ctx context.Context, store *state.Store, socket *control.Server) (stop func()) {
	return routine.Start(ctx, func(ctx context.Context) {
		for d.Resync > 0 && routine.Sleep(ctx, d.Resync) {
			store.Review()
			socket.Review()
		}
	})
}
