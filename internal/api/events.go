package api

import (
	"context"
	"net/http"
	"time"

	"tend/internal/api/access"
	"tend/internal/model/deploy"
)

const (
	mostWatchers = 256
	// mostBehind is how many events a reader may lag by. A wave of a thousand nodes gives a few thousand at once.
	mostBehind = 8192
)

func environmentOf(event deploy.Event) string {
	if event.Run != nil {
		return event.Run.Environment
	}
	return event.Node.Environment
}

// streamEvents sends a comment once no later change will be missed, then events named run and node, and last one named error.
func (s *Server) streamEvents(w http.ResponseWriter, r *http.Request, caller access.Grant, in Filter) error {
	scope, err := in.view(caller)
	if err != nil {
		return err
	}
	ctx, end, err := s.watcher(r.Context(), caller)
	if err != nil {
		return err
	}
	defer end(nil)

	ready, events := make(chan struct{}), make(chan deploy.Event, mostBehind)
	go s.Runs.Watch(ctx, func() { close(ready) }, func(event deploy.Event) {
		if !scope.Has(environmentOf(event)) {
			return
		}
		select {
		case events <- event:
		default:
			end(refuse(Busy, "the reader is %d events behind", mostBehind))
		}
	})
	select {
	case <-ready:
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(requestLimit):
		return refuse(Unavailable, "this voter has no quorum")
	}
	pour(ctx, w, events, func(event deploy.Event) string {
		if event.Run == nil {
			event.Node = new(veilNode(caller, *event.Node))
			return frame("node", event)
		}
		return frame("run", event)
	})
	return nil
}

// watcher takes a stream's place, and gives a context that ends with the caller's token. Its end frees the place.
func (s *Server) watcher(ctx context.Context, caller access.Grant) (context.Context, context.CancelCauseFunc, error) {
	leave, err := enter(s.watchers, "callers waiting")
	if err != nil {
		return nil, nil, err
	}
	granted, release := s.Tokens.While(ctx, caller)
	ctx, end := context.WithCancelCause(granted)
	context.AfterFunc(ctx, func() {
		release()
		leave()
	})
	return ctx, end, nil
}
