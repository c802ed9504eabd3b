package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"tend/internal/base/graph"
	"tend/internal/host/state"
	"tend/internal/model/core"
	"tend/internal/model/desired"
	"tend/internal/model/report"
	"tend/internal/model/schema"
	"tend/internal/model/value"
	"tend/resource"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// world is the host of the test kind: each cell holds a text.
type world struct {
	mu      sync.Mutex
	cells   map[string]string
	history []string
	// onApply runs before each change, and may fail it.
	onApply func(ctx context.Context, name string) error
}

func (w *world) read(name string) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.cells[name]
}

func (w *world) plan(name, want string, refresh bool) resource.Plan {
	if w.read(name) == want && !refresh {
		return resource.Plan{}
	}
	return resource.Plan{
		Changes: []resource.Change{{Field: "text", From: w.read(name), To: want}},
		Apply: func(ctx context.Context) error {
			if err := w.onApply(ctx, name); err != nil {
				return err
			}
			w.mu.Lock()
			defer w.mu.Unlock()
			w.cells[name], w.history = want, append(w.history, name+"="+want)
			return nil
		},
	}
}

type cell struct {
	Name  string `tend:"name,name"`
	Text  string `tend:"text"`
	world *world
}

func (c *cell) Check(_ context.Context, env *resource.Env) (resource.Plan, error) {
	if c.Text == "bulky" && env.Internal.Quick {
		return resource.Plan{}, core.ErrSlow
	}
	return c.world.plan(c.Name, c.Text, env.Refresh), nil
}

func (c *cell) Capture(_ context.Context, _ *resource.Env, earlier resource.Prior) (resource.Prior, error) {
	if earlier != nil {
		return earlier, nil
	}
	return []byte(`"` + c.world.read(c.Name) + `"`), nil
}

func (c *cell) Undo(_ context.Context, _ *resource.Env, prior resource.Prior) (resource.Plan, error) {
	return c.world.plan(c.Name, strings.Trim(string(prior), `"`), false), nil
}

// rig is an engine over a world.
type rig struct {
	*testing.T
	*Engine
	world *world
	dir   string
}

func newRig(t *testing.T) *rig {
	t.Helper()
	r := &rig{T: t, dir: t.TempDir(), world: &world{cells: map[string]string{}, onApply: func(context.Context, string) error { return nil }}}
	kinds, err := schema.NewSet(resource.Kind{Name: "cell", Refreshable: true, New: func() resource.Spec { return &cell{world: r.world} }},
		resource.Kind{Name: "live_cell", New: func() resource.Spec { return &liveCell{cell{world: r.world}} }})
	if err != nil {
		t.Fatal(err)
	}
	log := slog.New(slog.DiscardHandler)
	store, err := state.Open(r.dir, log)
	if err != nil {
		t.Fatal(err)
	}
	r.Engine = Start(Config{Kinds: kinds, Store: store, Log: log, RemovalLimit: 25})
	t.Cleanup(func() {
		r.Stop()
		if err := store.Close(); err != nil {
			t.Error(err)
		}
	})
	return r
}

func cellID(name string) resource.ID { return resource.ID{Kind: "cell", Name: name} }

// cells declares undoable cells that hold text.
func (r *rig) cells(text value.Value, names ...string) (delta desired.Delta) {
	common := schema.DefaultCommon()
	common.OnRemove = "undo"
	for _, name := range names {
		spec := &desired.Spec{Traits: &desired.Traits{Kind: r.config.Kinds.Kind("cell"), Common: &common}, Fields: value.Record(value.Field("text", text))}
		delta.Put = append(delta.Put, graph.Keyed[resource.ID, desired.Node]{Key: cellID(name), Value: desired.Node{Spec: spec}})
	}
	return delta
}

func link(from, to string, refresh bool) graph.Link[resource.ID, desired.Link] {
	return graph.Link[resource.ID, desired.Link]{From: cellID(from), To: cellID(to), Value: desired.Link{Refresh: refresh}}
}

func (r *rig) converge(delta desired.Delta) report.Report {
	r.Helper()
	r.Update(Update{Delta: delta})
	r.await(Finished)
	return r.Snapshot()
}

func (r *rig) await(goal Goal) {
	r.Helper()
	select {
	case <-r.When(goal):
	case <-time.After(time.Minute):
		r.Fatalf("not finished: %+v", r.Snapshot())
	}
}

func TestRefreshAndWayBackAreOnDiskBeforeTheChange(t *testing.T) {
	r := newRig(t)
	r.world.onApply = func(_ context.Context, name string) error {
		onDisk, err := state.Peek(r.dir)
		if err == nil && (!onDisk.Get(cellID("service")).Refresh || !onDisk.Get(cellID(name)).Undo.IsDue()) {
			t.Errorf("a crash while %s changes would lose something", name)
		}
		return err
	}
	delta := r.cells(value.Str("x"), "config", "service")
	delta.Linked = append(delta.Linked, link("config", "service", true))
	if got := r.converge(delta).Summary; got != (report.Summary{Repaired: 2}) || r.config.Store.Get(cellID("service")).Refresh {
		t.Errorf("got %+v, and record %+v", got, r.config.Store.Get(cellID("service")))
	}
}

func TestAPanicFailsOnlyItsResource(t *testing.T) {
	r := newRig(t)
	r.world.onApply = func(_ context.Context, name string) error {
		if name == "bad" {
			panic("boom")
		}
		return nil
	}
	delta := r.cells(value.Str("x"), "bad", "dependant", "other")
	delta.Linked = append(delta.Linked, link("bad", "dependant", false))
	got := r.converge(delta)
	if got.Summary != (report.Summary{Failed: 1, Blocked: 1, Repaired: 1}) || !strings.Contains(got.Resources[0].Error, "boom") {
		t.Errorf("got %+v", got)
	}
}

func TestSecretsAreTakenOutOfWhatAKindSays(t *testing.T) {
	r := newRig(t)
	r.world.cells["a"] = "old secret"
	r.world.onApply = func(context.Context, string) error { return errors.New(`bad value "hunter2"`) }
	got := fmt.Sprintf("%#v", r.converge(r.cells(value.Str("hunter2\n").Conceal(), "a")).Resources)
	if strings.Contains(got, "hunter2") || strings.Contains(got, "old secret") || !strings.Contains(got, "bad value") {
		t.Errorf("got %s", got)
	}
}

func TestUndoRunsBackwardsThroughWhatStays(t *testing.T) {
	r := newRig(t)
	delta := r.cells(value.Str("x"), "a", "stays", "b", "c")
	delta.Linked = append(delta.Linked, link("a", "stays", false), link("stays", "b", false), link("b", "c", false))
	r.converge(delta)

	swap := r.cells(value.Str("x"), "new")
	swap.Removed = []resource.ID{cellID("a"), cellID("b"), cellID("c")}
	r.converge(swap)
	if want := []string{"a=x", "stays=x", "b=x", "c=x", "c=", "b=", "a=", "new=x"}; !slices.Equal(r.world.history, want) {
		t.Errorf("got %v, want %v", r.world.history, want)
	}
}

func TestASwapDoesNotWaitForARunAndUndoesItAfterwards(t *testing.T) {
	r := newRig(t)
	entered, release := make(chan struct{}), make(chan struct{})
	hang := sync.OnceFunc(func() {
		close(entered)
		<-release
	})
	r.world.onApply = func(_ context.Context, name string) error {
		if name == "slow" {
			hang()
		} else {
			close(release)
		}
		return nil
	}
	r.Update(Update{Delta: r.cells(value.Str("x"), "slow")})
	<-entered
	swap := r.cells(value.Str("x"), "quick")
	swap.Removed = []resource.ID{cellID("slow")}
	if got := r.converge(swap).Summary; got != (report.Summary{Repaired: 1, Undone: 1}) || r.world.read("slow") != "" {
		t.Errorf("got %+v after %v", got, r.world.history)
	}
}

func TestAResourceThatComesBackKeepsItsFirstWayBack(t *testing.T) {
	r := newRig(t)
	r.world.cells["a"] = "original"
	r.converge(r.cells(value.Str("first"), "a"))
	remove := desired.Delta{Removed: []resource.ID{cellID("a")}}
	r.Update(Update{Delta: remove, Incomplete: true})
	r.converge(r.cells(value.Str("second"), "a"))
	r.converge(remove)
	if want := []string{"a=first", "a=second", "a=original"}; !slices.Equal(r.world.history, want) {
		t.Errorf("got %v, want %v", r.world.history, want)
	}
}

func TestWorkThatProvesSlowLeavesTheQuickLane(t *testing.T) {
	r := newRig(t)
	got := r.converge(r.cells(value.Str("bulky"), "a"))
	if got.Summary != (report.Summary{Repaired: 1}) || r.world.read("a") != "bulky" {
		t.Errorf("got %#v", got)
	}
}
