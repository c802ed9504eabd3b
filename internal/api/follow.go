package api

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"tend/internal/api/access"
	"tend/internal/base/routine"
	"tend/internal/observe/history"
)

// streamHistory leaves a slow reader behind in the node's store, so it needs no buffer.
func (s *Server) streamHistory(w http.ResponseWriter, r *http.Request, caller access.Grant, in HistoryQuery) error {
	if err := in.Check(); err != nil {
		return refuse(Invalid, "%v", err)
	}
	if last := r.Header.Get("Last-Event-ID"); last != "" {
		seq, err := strconv.ParseUint(last, 10, 64)
		if err != nil {
			return refuse(Invalid, "the header Last-Event-ID must be an event's seq")
		}
		in.After = &seq
	}
	ctx, end, err := s.watcher(r.Context(), caller)
	if err != nil {
		return err
	}
	defer end(nil)
	opening, cancel := context.WithTimeout(ctx, requestLimit)
	defer cancel()
	node, err := s.node(opening, caller, in.Node)
	if err != nil {
		return err
	}
	// This shows that the node answers, and fixes where now is before the caller hears that the stream is ready.
	newest, err := node.Events(opening, history.Query{Limit: 1})
	if err != nil {
		return err
	}
	if in.After == nil {
		in.After = new(lastSeq(newest))
	}
	events := make(chan history.Event)
	go func() {
		end(node.Follow(ctx, in.Query, func(event history.Event) error {
			select {
			case events <- event:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		}))
	}()
	go s.whileInScope(ctx, caller, in.Node, end)
	pour(ctx, w, events, func(event history.Event) string { return fmt.Sprintf("id: %d\n%s", event.Seq, frame("history", event)) })
	return nil
}

func lastSeq(page history.Page) uint64 {
	if len(page.Events) == 0 {
		return 0
	}
	return page.Events[len(page.Events)-1].Seq
}

// whileInScope ends a stream whose node has been moved to an environment that the caller may not see.
func (s *Server) whileInScope(ctx context.Context, caller access.Grant, name string, end context.CancelCauseFunc) {
	for len(caller.Environments) > 0 {
		if !routine.Sleep(ctx, time.Second) {
			return
		}
		if _, err := s.node(ctx, caller, name); CodeOf(err) == Forbidden {
			end(err)
		}
	}
}

// FollowHistory passes on each event until ctx ends, each fails, or no voter reaches the node.
// When it changes voters it goes on from the last event, so that none is missed or repeated.
func (c *Client) FollowHistory(ctx context.Context, in HistoryQuery, each func(history.Event) error) error {
	if in.After == nil {
		newest, err := NodeHistory.Call(ctx, c, HistoryQuery{NodeRef: in.NodeRef, Query: history.Query{Limit: 1}})
		if err != nil {
			return err
		}
		in.After = new(lastSeq(newest))
	}
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	request, err := StreamHistory.prepare(in)
	if err != nil {
		return err
	}
	err = c.try(ctx, &request, 0, func(body io.Reader) error {
		return drain(body, func(event history.Event) (err error) {
			if err := each(event); err != nil {
				end(err)
				return err
			}
			in.After = &event.Seq
			request, err = StreamHistory.prepare(in)
			return err
		})
	})
	if errors.Is(err, context.Canceled) && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
