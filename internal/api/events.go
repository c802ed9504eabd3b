package api

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"

	"tend/internal/access"
	"tend/internal/deploy"
)

const (
	mostWatchers = 256
	// mostBehind is how many events a reader may lag by. A wave of a thousand nodes gives a few thousand at once.
	mostBehind = 8192
	// pulse keeps proxies from closing a quiet stream, and shows both ends that the other is there.
	pulse = 15 * time.Second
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
	leave, err := enter(s.watchers, "callers waiting")
	if err != nil {
		return err
	}
	defer leave()
	granted, release := s.Tokens.While(r.Context(), caller)
	defer release()
	ctx, end := context.WithCancelCause(granted)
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
	w.Header().Set("Content-Type", streamType)
	w.Header().Set("Cache-Control", "no-store")
	for text := ": ready\n\n"; send(w, text); {
		select {
		case <-ctx.Done():
		case <-time.After(pulse):
			text = ":\n\n"
		case event := <-events:
			if text = frame("run", event); event.Run == nil {
				text = frame("node", event)
			}
		}
		if ctx.Err() != nil {
			send(w, frame("error", classify(context.Cause(ctx))))
			break
		}
	}
	return nil
}

func frame[T any](name string, data T) string {
	// Neither an event nor an error has anything that JSON cannot hold.
	text, _ := json.Marshal(data)
	return fmt.Sprintf("event: %s\ndata: %s\n\n", name, text)
}

func send(w http.ResponseWriter, text string) (ok bool) {
	connection := http.NewResponseController(w)
	if connection.SetWriteDeadline(time.Now().Add(writeLimit)) != nil {
		return false
	}
	_, err := io.WriteString(w, text)
	return err == nil && connection.Flush() == nil
}
