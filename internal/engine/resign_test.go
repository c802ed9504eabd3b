package engine

import (
	"log/slog"
	"testing"
	"time"

	"tend/internal/host/state"
	"tend/internal/model/fleet"
	"tend/internal/model/schema"
)

type silentSeats struct{ fleet.Seats }

func (silentSeats) Watch(func()) (stop func()) { return func() {} }

// A node with nothing deployed waits for this before it stops.
func TestAnEngineWithNoProgramHasResigned(t *testing.T) {
	kinds, err := schema.NewSet()
	if err != nil {
		t.Fatal(err)
	}
	store, err := state.Peek(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	e := Start(Config{Kinds: kinds, Store: store, Log: slog.New(slog.DiscardHandler), Fleet: &fleet.Link{Seats: silentSeats{}}})
	defer e.Stop()
	select {
	case <-e.When(Resigned):
	case <-time.After(time.Minute):
		t.Error("it has not")
	}
}
