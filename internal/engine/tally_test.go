package engine

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"tend/internal/model/report"
	"tend/internal/model/value"
)

func TestATallyAgreesWithASnapshot(t *testing.T) {
	r := newRig(t)
	r.world.onApply = func(_ context.Context, name string) error {
		if name == "broken" {
			return errors.New("no")
		}
		return nil
	}
	names := []string{"broken", "behind", "new"}
	for i := range 2*tallyStep + 1 {
		names = append(names, fmt.Sprint(i))
		r.world.cells[fmt.Sprint(i)] = "text"
	}
	delta := r.cells(value.Str("text"), names...)
	delta.Linked = append(delta.Linked, link("broken", "behind", false))
	snapshot := r.converge(delta)
	tally, err := r.Tally(t.Context())
	if want := (report.Summary{Kept: 2*tallyStep + 1, Repaired: 1, Failed: 1, Blocked: 1}); err != nil || tally != (Tally{Summary: want}) || snapshot.Summary != want {
		t.Errorf("the tally is %+v, %v; the snapshot has %+v", tally, err, snapshot.Summary)
	}
}

func TestAStuckDriverIsNotReached(t *testing.T) {
	r := newRig(t)
	stuck := make(chan struct{})
	r.post(func() { <-stuck })
	ended, end := context.WithCancel(t.Context())
	end()
	if _, err := r.Tally(ended); err == nil || r.Reach(ended) == nil {
		t.Error("a stuck driver has answered")
	}
	close(stuck)
	if err := r.Reach(t.Context()); err != nil {
		t.Error(err)
	}
}
