package engine

import (
	"context"
	"reflect"
	"testing"

	"tend/internal/model/desired"
	"tend/internal/model/value"
	"tend/resource"
)

func TestProgressFollowsRunsAndRemovals(t *testing.T) {
	r := newRig(t)
	expect := func(want Progress) {
		t.Helper()
		if got := r.Progress(); !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	r.converge(r.cells(value.Str("x"), "a", "b", "c"))
	expect(Progress{Done: 3, Total: 3})
	r.converge(desired.Delta{Removed: []resource.ID{cellID("c")}})
	expect(Progress{Done: 2, Total: 2})

	began, proceed := make(chan struct{}), make(chan struct{})
	r.world.onApply = func(context.Context, string) error {
		began <- struct{}{}
		<-proceed
		return nil
	}
	r.Update(Update{Delta: r.cells(value.Str("y"), "a", "c")})
	<-began
	<-began
	expect(Progress{Done: 1, Total: 3, Running: []resource.ID{cellID("a"), cellID("c")}})
	close(proceed)
	r.await(Finished)
	expect(Progress{Done: 3, Total: 3})
}
