package engine

import (
	"context"
	"errors"
	"slices"
	"testing"

	"tend/internal/host/state"
	"tend/internal/model/desired"
	"tend/internal/model/pause"
	"tend/internal/model/report"
	"tend/internal/model/value"
	"tend/resource"
)

func pauseOf(names ...string) (pauses pause.Set) {
	for _, name := range names {
		pauses = append(pauses, pause.Pause{Target: pause.Target{Resource: cellID(name)}})
	}
	return pauses
}

// holdAt has the change of a cell wait, once it has begun, until release is called.
func (r *rig) holdAt(held string) (begun <-chan struct{}, release func()) {
	reached, released := make(chan struct{}, 1), make(chan struct{})
	r.world.onApply = func(_ context.Context, name string) error {
		if name == held {
			reached <- struct{}{}
			<-released
		}
		return nil
	}
	return reached, func() { close(released) }
}

func TestAPauseNamesTheChangeUnderWayAndStopsThoseThatAreQueued(t *testing.T) {
	r := newRig(t)
	begun, release := r.holdAt("first")
	delta := r.cells(value.Str("x"), "first", "second")
	delta.Linked = append(delta.Linked, link("first", "second", true))
	r.Update(Update{Delta: delta})
	<-begun
	r.Pause(pause.Set{{}})

	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	if got := r.AwaitStill(impatient, pause.Target{}); !slices.Equal(got, []resource.ID{cellID("first")}) {
		t.Errorf("under way: %v", got)
	}
	release()
	if got := r.AwaitStill(t.Context(), pause.Target{}); len(got) > 0 {
		t.Errorf("still under way: %v", got)
	}
	if got := r.converge(desired.Delta{}).Summary; got != (report.Summary{Repaired: 1, Drifted: 1}) || !r.config.Store.Get(cellID("second")).Refresh {
		t.Errorf("got %+v, and record %+v", got, r.config.Store.Get(cellID("second")))
	}
}

func TestAPauseStopsARunBetweenItsCheckAndItsChange(t *testing.T) {
	r := newRig(t)
	known := make(chan struct{})
	r.ask(func() { r.config.PausesKnown = known })
	r.Update(Update{Delta: r.cells(value.Str("x"), "a", "b")})
	if got := r.Snapshot().Summary; got != (report.Summary{Pending: 2}) {
		t.Fatalf("got %+v", got)
	}
	r.Pause(pauseOf("a"))
	close(known)
	if got := r.converge(desired.Delta{}).Summary; got != (report.Summary{Repaired: 1, Drifted: 1}) || r.world.read("a") != "" {
		t.Errorf("got %+v, and %v", got, r.world.history)
	}
}

func TestPausingAFailedResourceDoesNotLetItsDependantsGoAhead(t *testing.T) {
	r := newRig(t)
	r.world.onApply = func(context.Context, string) error { return errors.New("broken") }
	delta := r.cells(value.Str("x"), "migration", "app")
	delta.Linked = append(delta.Linked, link("migration", "app", false))
	r.converge(delta)
	r.Pause(pauseOf("migration"))
	r.world.onApply = func(context.Context, string) error { return nil }
	r.Update(Update{Recheck: []resource.ID{cellID("migration")}})
	if got := r.converge(desired.Delta{}); got.Summary != (report.Summary{Drifted: 2}) || got.Resources[0].BlockedBy != cellID("migration") {
		t.Errorf("got %+v", got)
	}
	r.Pause(nil)
	r.await(Converged)

	// The same goes for a new spec.
	r.Pause(pauseOf("migration"))
	if got := r.converge(r.cells(value.Str("y"), "migration", "app")).Summary; got != (report.Summary{Drifted: 2}) {
		t.Errorf("got %+v", got)
	}
	r.converge(desired.Delta{Unlinked: delta.Linked})
	if want := []string{"migration=x", "app=x", "app=y"}; !slices.Equal(r.world.history, want) {
		t.Errorf("got %v, want %v", r.world.history, want)
	}
}

func TestUndosThatAPauseInterruptsGoOnInOrder(t *testing.T) {
	r := newRig(t)
	delta := r.cells(value.Str("x"), "a", "b", "c")
	delta.Linked = append(delta.Linked, link("a", "b", false), link("b", "c", false))
	r.converge(delta)

	begun, release := r.holdAt("c")
	r.Update(Update{Delta: desired.Delta{Removed: []resource.ID{cellID("a"), cellID("b"), cellID("c")}}})
	<-begun
	r.Pause(pauseOf("a", "b"))
	release()
	if got := r.converge(r.cells(value.Str("x"), "new")).Summary; got != (report.Summary{Undone: 1, Drifted: 2, Repaired: 1}) {
		t.Errorf("got %+v", got)
	}
	r.Pause(nil)
	r.await(Converged)
	if want := []string{"a=x", "b=x", "c=x", "c=", "new=x", "b=", "a="}; !slices.Equal(r.world.history, want) {
		t.Errorf("got %v, want %v", r.world.history, want)
	}
}

func TestARollbackWaitsForTheEndOfAPause(t *testing.T) {
	r := newRig(t)
	r.world.cells["a"] = "before"
	r.Update(Update{Delta: r.cells(value.Str("x"), "a"), Begin: 1})
	r.await(Finished)
	r.Pause(pause.Set{{}})
	r.Update(Update{Delta: desired.Delta{Removed: []resource.ID{cellID("a")}}, RollBack: 1})
	if got := r.converge(desired.Delta{}).Summary; got.Drifted == 0 || r.world.read("a") != "x" {
		t.Errorf("got %+v, and %v", got, r.world.history)
	}
	r.Pause(nil)
	if r.await(Converged); r.world.read("a") != "before" {
		t.Errorf("got %v", r.world.history)
	}
}

func TestARestartRemembersWhyAPausedResourceHoldsItsDependants(t *testing.T) {
	program := func(r *rig, text string) desired.Delta {
		delta := r.cells(value.Str(text), "migration", "app")
		delta.Linked = append(delta.Linked, link("migration", "app", false))
		return delta
	}
	for name, leave := range map[string]func(*rig){
		"it had failed": func(r *rig) {
			r.world.onApply = func(context.Context, string) error { return errors.New("broken") }
			r.converge(program(r, "new"))
		},
		"it has a new spec": func(r *rig) {
			r.converge(program(r, "old"))
			r.Pause(pauseOf("migration"))
			r.converge(r.cells(value.Str("new"), "migration", "app"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			leave(r)
			r.Stop()
			if err := r.config.Store.Sync(); err != nil {
				t.Fatal(err)
			}
			r.world.onApply = func(context.Context, string) error { return nil }
			r = r.restartFrom(r.crashImage())
			r.Pause(pauseOf("migration"))
			if got := r.converge(program(r, "new")).Summary; got != (report.Summary{Drifted: 2}) {
				t.Errorf("got %+v", got)
			}
			r.Pause(nil)
			r.await(Converged)
			if record := r.config.Store.Get(cellID("migration")); r.world.read("app") != "new" || record.Arrears != (state.Arrears{}) {
				t.Errorf("after the pause: %v, and %+v", r.world.history, record)
			}
		})
	}
}
