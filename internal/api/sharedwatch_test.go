package api

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"tend/internal/model/deploy"
)

type countedWatches struct {
	deploy.Service
	open   atomic.Int32
	events chan deploy.Event
}

func (c *countedWatches) Watch(ctx context.Context, ready func(), each func(deploy.Event)) {
	c.open.Add(1)
	defer c.open.Add(-1)
	for ready(); ; {
		select {
		case event := <-c.events:
			each(event)
		case <-ctx.Done():
			return
		}
	}
}

func TestWatchersShareOneWatchWhileThereAreAny(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := &countedWatches{events: make(chan deploy.Event)}
		shared := New(Config{Runs: source}).Runs
		for range 2 {
			var ready, heard atomic.Int32
			ctx, leave := context.WithCancel(t.Context())
			for range 3 {
				go shared.Watch(ctx, func() { ready.Add(1) }, func(deploy.Event) { heard.Add(1) })
				synctest.Wait()
			}
			source.events <- deploy.Event{}
			if synctest.Wait(); source.open.Load() != 1 || ready.Load() != 3 || heard.Load() != 3 {
				t.Errorf("%d watches; %d are ready, and %d have heard", source.open.Load(), ready.Load(), heard.Load())
			}
			leave()
			if synctest.Wait(); source.open.Load() != 0 {
				t.Error("the watch outlasts its watchers")
			}
		}
	})
}
