package engine

import (
	"context"
	"testing"

	"tend/internal/host/state"
	"tend/internal/model/desired"
	"tend/internal/model/report"
	"tend/internal/model/schema"
	"tend/internal/model/value"
	"tend/resource"
)

func (r *rig) onDisk(name string) state.Record {
	store, err := state.Peek(r.dir)
	if err != nil {
		r.Error(err)
		return state.Record{}
	}
	return store.Get(cellID(name))
}

func TestAnUndosRefreshStaysOnDiskWhileAnotherSourceFindsNothingToDo(t *testing.T) {
	r := newRig(t)
	delta := r.cells(value.Str("x"), "leaving", "staying", "service")
	delta.Linked = append(delta.Linked, link("leaving", "service", true), link("staying", "service", true))
	r.converge(delta)

	begun, release := r.holdAt("leaving")
	r.Update(Update{Delta: desired.Delta{Removed: cellIDs("leaving")}})
	<-begun
	checked := make(chan struct{}, 1)
	r.ask(func() {
		r.observed[cellID("staying")] = true
		r.config.OnReport = func(got Report) {
			if got.Outcome == report.Kept {
				checked <- struct{}{}
			}
		}
	})
	r.Update(Update{Recheck: cellIDs("staying")})
	<-checked
	if err := r.config.Store.Sync(); err != nil || !r.onDisk("service").Refresh {
		t.Errorf("a crash at the end of the undo would lose its refresh: %v", err)
	}
	r.Update(Update{Release: cellIDs("staying")})
	release()
	r.await(Finished)
	if r.config.Store.Get(cellID("service")).Refresh {
		t.Error("the refresh is still owed")
	}
}

// forewarned remembers something in its check, as a file does that is about to hold a secret.
type forewarned struct {
	Name  string `tend:"name,name"`
	Text  string `tend:"text"`
	world *world
}

func (f *forewarned) Check(_ context.Context, env *resource.Env) (resource.Plan, error) {
	return f.world.plan(f.Name, f.Text, false), env.Remember("secret")
}

func TestWhatACheckRemembersIsOnDiskBeforeTheChange(t *testing.T) {
	r := newRig(t)
	kinds, err := schema.NewSet(resource.Kind{Name: "cell", New: func() resource.Spec { return &forewarned{world: r.world} }})
	if err != nil {
		t.Fatal(err)
	}
	r.ask(func() { r.config.Kinds = kinds })
	r.world.onApply = func(_ context.Context, name string) error {
		if len(r.onDisk(name).Memo) == 0 {
			t.Error("after a crash, the next diff would show the secret")
		}
		return nil
	}
	r.expect(r.settle(Update{Delta: r.kept("x", "a")}), "a=x")
}
