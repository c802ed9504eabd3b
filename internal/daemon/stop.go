package daemon

import (
	"context"
	"time"

	"tend/internal/engine"
	"tend/internal/model/fleet"
)

// untilHandedOver gives a context that outlasts ctx until the node has given up its seats.
// The daemon works on meanwhile, so that what reads `leading` can follow.
func (d *daemon) untilHandedOver(ctx context.Context) (context.Context, context.CancelFunc) {
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	unhook := context.AfterFunc(ctx, func() {
		defer cancel()
		d.handOver(lasting)
	})
	return lasting, func() {
		unhook()
		cancel()
	}
}

func (d *daemon) handOver(ctx context.Context) {
	// The seats keep to their own limit. The rest is for telling the cluster.
	ctx, cancel := context.WithTimeout(ctx, fleet.HandoverLimit+5*time.Second)
	defer cancel()
	retired := d.Fleet.Seats.Retire()
	for _, done := range []<-chan struct{}{retired, d.Engine.When(engine.Resigned)} {
		select {
		case <-done:
		case <-ctx.Done():
			return
		}
	}
}

func (d *daemon) stop() {
	d.Log.Info("stopping")
	d.Engine.Stop()
	d.Running().Close()
	d.rejected.Close()
}
