package exchange

import (
	"context"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"

	"tend/internal/cluster/desk"
	"tend/internal/cluster/store"
)

// curt is a line that answers with nothing.
type curt struct{ grpc.ServerStream }

func (curt) Context() context.Context { return context.Background() }
func (curt) SendMsg(any) error        { return nil }
func (curt) RecvMsg(any) error        { return io.EOF }

func TestAQuestionThatComesBeforeTheNextLineNeedsNoRing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rings := 0
		e := New(store.Timing{Heartbeat: store.DefaultHeartbeat}, func(context.Context, string) error {
			rings++
			return nil
		})
		for range 3 {
			time.AfterFunc(time.Millisecond, func() { _ = e.Serve(desk.Caller{Node: store.Node{Name: "web"}}, curt{}) })
			answer := e.Ask(t.Context(), "web", nil)
			if _, err := io.ReadAll(answer); err != nil {
				t.Fatal(err)
			}
			answer.Close()
			synctest.Wait()
		}
		time.Sleep(time.Minute)
		synctest.Wait()
		if rings != 1 || len(e.jacks) > 0 {
			t.Errorf("it has rung %d times, and keeps %d jacks", rings, len(e.jacks))
		}
	})
}
