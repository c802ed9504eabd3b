package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"
	"testing"

	"tend/internal/host/state"
	"tend/internal/model/desired"
	"tend/internal/model/report"
	"tend/internal/model/schema"
	"tend/internal/model/value"
	"tend/resource"
)

// kept declares cells that are left as they are when they leave.
func (r *rig) kept(text string, names ...string) desired.Delta {
	delta := r.cells(value.Str(text), names...)
	for _, put := range delta.Put {
		put.Value.Spec.Common = new(schema.DefaultCommon())
	}
	return delta
}

func cellIDs(names ...string) (ids []resource.ID) {
	for _, name := range names {
		ids = append(ids, cellID(name))
	}
	return ids
}

func numbered(count int) (names []string) {
	for i := range count {
		names = append(names, fmt.Sprint("n", i))
	}
	return names
}

// settle sends an update, and gives the changes that it led to.
func (r *rig) settle(update Update) []string {
	r.Helper()
	r.world.mu.Lock()
	before := len(r.world.history)
	r.world.mu.Unlock()
	r.Update(update)
	r.await(Finished)
	return r.world.history[before:]
}

func (r *rig) expect(got []string, want ...string) {
	r.Helper()
	if !slices.Equal(got, want) {
		r.Errorf("got the changes %v, want %v", got, want)
	}
}

// crashImage copies the state folder as a crash would leave it now.
func (r *rig) crashImage() string {
	image := r.TempDir()
	// Nothing else is being written while a lone run applies.
	if err := os.CopyFS(image, os.DirFS(r.dir)); err != nil {
		r.Error(err)
	}
	return image
}

// restartFrom gives an engine over the same world, with another state folder.
func (r *rig) restartFrom(dir string) *rig {
	r.Stop()
	config, next := r.config, &rig{T: r.T, world: r.world, dir: dir}
	var err error
	if config.Store, err = state.Open(dir, slog.New(slog.DiscardHandler)); err != nil {
		r.Fatal(err)
	}
	next.Engine = Start(config)
	r.Cleanup(func() {
		next.Stop()
		_ = config.Store.Close()
	})
	return next
}

func TestARollbackUndoesBackwardsAndRefreshesOnce(t *testing.T) {
	r := newRig(t)
	r.world.cells["first"] = "mine"
	stable := r.kept("a", "config", "service")
	stable.Linked = append(stable.Linked, link("config", "service", true))
	r.settle(Update{Delta: stable})

	trial := r.kept("b", "config", "first", "second")
	trial.Linked = append(trial.Linked, link("config", "first", false), link("first", "second", false), link("second", "service", true))
	r.expect(r.settle(Update{Delta: trial, Begin: 1}), "config=b", "first=b", "second=b", "service=a")

	back := r.kept("a", "config")
	back.Removed = cellIDs("first", "second")
	r.expect(r.settle(Update{Delta: back, RollBack: 1}), "second=", "first=mine", "config=a", "service=a")
	if got := r.Snapshot(); !got.Converged || got.Summary.Undone != 2 || len(r.config.Store.IDs()) > 0 {
		t.Errorf("got %+v, with records of %v", got, r.config.Store.IDs())
	}
	r.expect(r.settle(Update{RollBack: 1}))
}

func TestOnlyWhatARevisionChangesIsJournaled(t *testing.T) {
	r := newRig(t)
	r.settle(Update{Delta: r.kept("a", "renewed", "untouched")})
	r.settle(Update{Delta: r.kept("a", "renewed"), Begin: 1})
	r.world.cells["untouched"] = "drift"
	r.expect(r.settle(Update{Recheck: cellIDs("untouched")}), "untouched=a")
	r.settle(Update{Commit: 1})
	r.settle(Update{Delta: r.kept("later", "renewed")})
	if ids := r.config.Store.IDs(); len(ids) > 0 {
		t.Errorf("got records of %v", ids)
	}
}

func TestARollbackOutlastsCrashes(t *testing.T) {
	r := newRig(t)
	r.world.cells["a"], r.world.cells["b"] = "old a", "old b"
	var image string
	crashAt := func(r *rig, cell string) {
		r.world.onApply = func(_ context.Context, name string) error {
			if name != cell {
				return nil
			}
			if r.config.Store.Get(cellID(name)).Revert.Run != 0 {
				// A revert need not wait for the disk, so this is the latest state that a crash can leave.
				_ = r.config.Store.Sync()
			}
			image = r.crashImage()
			return errors.New("killed")
		}
	}
	trial := r.kept("new", "a", "b")
	trial.Linked = append(trial.Linked, link("a", "b", false))
	crashAt(r, "b")
	r.settle(Update{Delta: trial, Begin: 1})
	r.world.cells["b"] = "half written"

	r = r.restartFrom(image)
	crashAt(r, "a")
	r.expect(r.settle(Update{RollBack: 1}), "b=old b")

	r = r.restartFrom(image)
	crashAt(r, "")
	r.expect(r.settle(Update{}), "a=old a")
}

func TestARollbackWaitsForAChangeUnderWay(t *testing.T) {
	r := newRig(t)
	entered, release := make(chan struct{}), make(chan struct{})
	hang := sync.OnceFunc(func() {
		close(entered)
		<-release
	})
	r.world.onApply = func(context.Context, string) error {
		hang()
		return nil
	}
	r.Update(Update{Delta: r.kept("x", "slow"), Begin: 1})
	<-entered
	r.Update(Update{Delta: desired.Delta{Removed: cellIDs("slow")}, RollBack: 1})
	if got := r.Snapshot().Resources; len(got) != 1 || !got[0].Leaving || got[0].Outcome != report.Pending {
		t.Errorf("got %+v", got)
	}
	close(release)
	r.await(Finished)
	r.expect(r.world.history, "slow=x", "slow=")
}

func TestRollbacksGoBackThroughTheJournals(t *testing.T) {
	r := newRig(t)
	r.settle(Update{Delta: r.kept("x", "first"), Begin: 1})
	r.settle(Update{Delta: r.kept("x", "second"), Begin: 2})
	r.settle(Update{Delta: r.kept("x", "failed"), Begin: 3})
	r.expect(r.settle(Update{Delta: desired.Delta{Removed: cellIDs("failed")}, RollBack: 3}), "failed=")

	// To take a run back is a run of its own, which a start repeats, and a later rollback undoes too.
	back := r.kept("x", "third")
	back.Removed = cellIDs("second")
	r.expect(r.settle(Update{Delta: back, RollBack: 2, Begin: 4}), "second=", "third=x")
	r.expect(r.settle(Update{RollBack: 2, Commit: 4}))
	r.expect(r.settle(Update{Delta: desired.Delta{Removed: cellIDs("first", "third")}, RollBack: 1, Begin: 5}), "third=", "first=")
}

func TestANodeThatSkippedARunCanStillTakeItBack(t *testing.T) {
	r := newRig(t)
	r.settle(Update{Delta: r.kept("x", "second", "third"), Begin: 3})
	r.expect(r.settle(Update{Delta: desired.Delta{Removed: cellIDs("third")}, RollBack: 3, Begin: 4}), "third=")
	if err := r.config.Store.Sync(); err != nil {
		t.Fatal(err)
	}
	r = r.restartFrom(r.crashImage())
	r.expect(r.settle(Update{Delta: r.kept("x", "second"), RollBack: 3, Commit: 4}))
	r.expect(r.settle(Update{Delta: desired.Delta{Removed: cellIDs("second")}, RollBack: 2, Begin: 5}), "second=")
}

func TestEachRunsChangeToAResourceIsUndoneInTurn(t *testing.T) {
	r := newRig(t)
	r.world.cells["a"] = "original"
	for run, text := range []string{"one", "two", "three"} {
		r.settle(Update{Delta: r.kept(text, "a"), Begin: run + 1})
	}
	r.expect(r.settle(Update{Delta: desired.Delta{Removed: cellIDs("a")}, RollBack: 1}), "a=two", "a=one", "a=original")
	if ids := r.config.Store.IDs(); len(ids) > 0 {
		t.Errorf("got records of %v", ids)
	}
}

func TestOnlyTheLastJournalsAreKept(t *testing.T) {
	r := newRig(t)
	for i, name := range numbered(keptJournals + 1) {
		r.settle(Update{Begin: 2*i + 1})
		r.settle(Update{Delta: r.kept("x", name), Begin: 2*i + 2})
	}
	if got := r.Journaled(1); len(got) != keptJournals || got[cellID("n0")] {
		t.Errorf("got the journals of %v", got)
	}
	// A lower number is another environment's, or follows a restore.
	if r.settle(Update{Begin: 5}); len(r.Journaled(1)) != 1 {
		t.Errorf("got the journals of %v", r.Journaled(1))
	}
}

func TestAGateStopsNewChangesButNotRepairsOrReverts(t *testing.T) {
	r := newRig(t)
	r.settle(Update{Delta: r.kept("a", "old")})
	r.Guard(func(_ context.Context, planned []report.Resource) error {
		if planned[0].Name == "allowed" {
			return nil
		}
		return errors.New("forbidden")
	})
	r.expect(r.settle(Update{Delta: r.kept("b", "allowed", "new"), Begin: 1}), "allowed=b")
	r.world.cells["old"] = "drift"
	r.expect(r.settle(Update{Recheck: cellIDs("old")}), "old=a")
	r.Guard(func(context.Context, []report.Resource) error { return errors.New("forbidden") })
	r.expect(r.settle(Update{Delta: desired.Delta{Removed: cellIDs("allowed", "new")}, RollBack: 1}), "allowed=")
}

func TestAResourceKeepsItsOwnWayBackThroughARollback(t *testing.T) {
	trials := map[string]func(r *rig) desired.Delta{
		"changed":         func(r *rig) desired.Delta { return r.cells(value.Str("b"), "a") },
		"changed to keep": func(r *rig) desired.Delta { return r.kept("b", "a") },
		"removed":         func(*rig) desired.Delta { return desired.Delta{Removed: cellIDs("a")} },
	}
	for name, trial := range trials {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.world.cells["a"] = "original"
			r.settle(Update{Delta: r.cells(value.Str("a"), "a")})
			r.settle(Update{Delta: trial(r), Begin: 1})
			r.expect(r.settle(Update{Delta: r.cells(value.Str("a"), "a"), RollBack: 1}), "a=a")
			r.expect(r.settle(Update{Delta: desired.Delta{Removed: cellIDs("a")}}), "a=original")
		})
	}
}

func TestWhatAHoldKeepsOfARevisionIsRolledBackWhenItEnds(t *testing.T) {
	r := newRig(t)
	r.settle(Update{Delta: r.kept("x", "retained"), Begin: 1})
	r.expect(r.settle(Update{RollBack: 1, Held: true, Incomplete: true}))
	r.expect(r.settle(Update{Delta: desired.Delta{Removed: cellIDs("retained")}}), "retained=")
}

func TestAHeldResourceDoesNotEnforceWhatWasRolledBack(t *testing.T) {
	r := newRig(t)
	r.settle(Update{Delta: r.kept("a", "held")})
	trial := r.kept("b", "held")
	r.settle(Update{Delta: trial, Begin: 1})
	trial.Put[0].Value.Hold = value.Unknownf(value.Pending, "waiting")
	r.expect(r.settle(Update{Delta: trial, RollBack: 1, Held: true}), "held=a")
	r.expect(r.settle(Update{Delta: r.kept("resolved", "held")}), "held=resolved")
}

func TestARevertThatFailsDoesNotFightTheProgram(t *testing.T) {
	r := newRig(t)
	r.settle(Update{Delta: r.kept("a", "stays")})
	r.settle(Update{Delta: r.kept("b", "stays", "goes"), Begin: 1})
	var failed sync.Map
	r.world.onApply = func(_ context.Context, name string) error {
		if _, before := failed.LoadOrStore(name, true); !before {
			return errors.New("busy")
		}
		return nil
	}
	back := r.kept("a", "stays")
	back.Removed = cellIDs("goes")
	r.expect(r.settle(Update{Delta: back, RollBack: 1}), "stays=a")
	if got := r.Snapshot(); got.Summary != (report.Summary{Repaired: 1, Failed: 1}) || r.config.Store.Get(cellID("goes")).Revert.Run != 1 {
		t.Errorf("got %+v", got)
	}
	r.expect(r.settle(Update{Delta: r.kept("c", "goes"), Begin: 2}), "goes=c")
	if got := r.Snapshot(); !got.Converged {
		t.Errorf("got %+v", got)
	}
}

func TestWhichRemovalsNeedConfirmation(t *testing.T) {
	names := numbered(20)
	all := desired.Delta{Removed: cellIDs(names...)}
	tests := map[string]struct {
		updates  []Update
		heldBack int
	}{
		"an edit":                     {[]Update{{Delta: all}}, 20},
		"a rollout":                   {[]Update{{Delta: all, Begin: 1}}, 0},
		"a rollback":                  {[]Update{{Delta: all, RollBack: 1}}, 0},
		"a rollout, once a hold ends": {[]Update{{Approved: true, Incomplete: true}, {Delta: all}}, 0},
		"an input, during a rollout":  {[]Update{{Begin: 1}, {Delta: all}}, 20},
		"an input, and some by grace": {[]Update{{Delta: all, Excused: cellIDs(names[:8]...)}}, 12},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.settle(Update{Delta: r.cells(value.Str("x"), names...)})
			for _, update := range test.updates {
				r.settle(update)
			}
			if got := r.Snapshot(); got.HeldBack != test.heldBack || got.Summary.Undone != len(names)-test.heldBack {
				t.Errorf("%d are held back, with %+v", got.HeldBack, got.Summary)
			}
		})
	}
}
