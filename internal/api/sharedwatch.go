package api

import (
	"context"
	"sync"

	"tend/internal/model/deploy"
)

// sharedWatch has all waits and streams share one Watch, since each mirrors every run and node. Their callbacks must not block.
type sharedWatch struct {
	deploy.Service
	mu sync.Mutex
	// present is nil while nobody watches.
	present *audience
}

type audience struct {
	stop      context.CancelFunc
	isReady   bool
	listeners map[*listener]struct{}
}

type listener struct {
	ready func()
	each  func(deploy.Event)
}

func (w *sharedWatch) Watch(ctx context.Context, ready func(), each func(deploy.Event)) {
	l := &listener{ready, each}
	w.mu.Lock()
	if w.present == nil {
		w.present = w.begin()
	}
	a := w.present
	if a.listeners[l] = struct{}{}; a.isReady {
		ready()
	}
	w.mu.Unlock()

	<-ctx.Done()
	w.mu.Lock()
	defer w.mu.Unlock()
	if delete(a.listeners, l); len(a.listeners) == 0 {
		a.stop()
		w.present = nil
	}
}

func (w *sharedWatch) begin() *audience {
	ctx, stop := context.WithCancel(context.Background())
	a := &audience{stop: stop, listeners: map[*listener]struct{}{}}
	ready := func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		a.isReady = true
		for l := range a.listeners {
			l.ready()
		}
	}
	go w.Service.Watch(ctx, ready, func(event deploy.Event) {
		w.mu.Lock()
		defer w.mu.Unlock()
		for l := range a.listeners {
			l.each(event)
		}
	})
	return a
}
