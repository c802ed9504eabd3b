package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"tend/internal/base/graph"
	"tend/internal/host/state"
	"tend/internal/model/desired"
	"tend/internal/model/report"
	"tend/internal/model/schema"
	"tend/internal/model/value"
	"tend/resource"
)

// mount is the host of a kind whose checks, for names that start with "dead", ignore their context until it is back.
type mount struct {
	back    chan struct{}
	entered atomic.Int32
	made    sync.Map
	failing atomic.Bool
}

type mounted struct {
	Name  string `tend:"name,name"`
	mount *mount
}

func (m *mounted) Check(context.Context, *resource.Env) (resource.Plan, error) {
	if strings.HasPrefix(m.Name, "dead") {
		m.mount.entered.Add(1)
		<-m.mount.back
	}
	if m.Name == "repo" && m.mount.failing.Load() {
		return resource.Plan{}, errors.New("no key")
	}
	if _, made := m.mount.made.Load(m.Name); made {
		return resource.Plan{}, nil
	}
	return resource.Plan{Changes: []resource.Change{{Field: "state"}}, Step: m}, nil
}

func (*mounted) ApplyAll(_ context.Context, steps []resource.Step) []error {
	for _, step := range steps {
		step.(*mounted).mount.made.Store(step.(*mounted).Name, true)
	}
	return make([]error, len(steps))
}

type mountRig struct {
	*rig
	*mount
	revive func()
}

func newMountRig(t *testing.T) mountRig {
	t.Helper()
	m := &mount{back: make(chan struct{})}
	kinds, err := schema.NewSet(resource.Kind{Name: "cell", New: func() resource.Spec { return &mounted{mount: m} }})
	if err != nil {
		t.Fatal(err)
	}
	store, err := state.Peek(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	e := Start(Config{Kinds: kinds, Store: store, Log: slog.New(slog.DiscardHandler), stallInterval: 5 * time.Millisecond})
	r := mountRig{&rig{T: t, Engine: e}, m, sync.OnceFunc(func() { close(m.back) })}
	t.Cleanup(e.Stop)
	t.Cleanup(r.revive)
	return r
}

func (r mountRig) declare(scheduling resource.Scheduling, names ...string) (delta desired.Delta) {
	for _, name := range names {
		traits := &desired.Traits{Kind: r.config.Kinds.Kind("cell"), Common: new(schema.DefaultCommon()), Scheduling: scheduling}
		delta.Put = append(delta.Put, graph.Keyed[resource.ID, desired.Node]{Key: cellID(name), Value: desired.Node{Spec: &desired.Spec{Traits: traits, Fields: value.Record()}}})
	}
	return delta
}

func (r mountRig) until(holds func(report.Report) bool) {
	r.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(r.Snapshot()); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("gave up: %+v", r.Snapshot())
		}
	}
}

func (r mountRig) entry(name string) report.Resource {
	for _, entry := range r.Snapshot().Resources {
		if entry.Name == name {
			return entry
		}
	}
	return report.Resource{}
}

func TestHungChecksHoldUpNeitherTheirBatchNorTheirLane(t *testing.T) {
	r := newMountRig(t)
	const pairs = 2 * quickWorkers
	var names []string
	for i := range pairs {
		names = append(names, fmt.Sprint("live", i), fmt.Sprint("dead", i))
	}
	r.Update(Update{Delta: r.declare(resource.Scheduling{Batch: resource.Batch{Key: "files", Limit: 1000}}, names...)})
	r.until(func(s report.Report) bool {
		return s.Summary.Repaired+s.Summary.Kept == pairs && strings.Contains(fmt.Sprint(s.Warnings), `cell["dead0"] and 31 others has stalled`)
	})
	if entered := r.entered.Load(); entered != pairs {
		t.Errorf("%d checks hang, for %d resources", entered, pairs)
	}
	r.revive()
	r.until(func(s report.Report) bool { return s.Converged && s.Warnings == nil })
}

func TestARunThatIgnoresItsTimeoutFailsAndIsNotRepeatedUntilItEnds(t *testing.T) {
	for name, scheduling := range map[string]resource.Scheduling{"quick": {}, "slow": {Slow: true}, "one at a time": {Batch: resource.Batch{Key: "accounts"}}} {
		t.Run(name, func(t *testing.T) {
			r := newMountRig(t)
			scheduling.Timeout = 200 * time.Millisecond
			delta := r.declare(scheduling, "dead")
			delta.Put[0].Value.Spec.Common.Retry = new(1)
			r.converge(delta)
			if entry := r.entry("dead"); entry.Outcome != report.Failed || !strings.Contains(entry.Error, "timed out after 200ms") || r.entered.Load() > 1 {
				t.Fatalf("after %d checks: %+v", r.entered.Load(), entry)
			}
			r.converge(r.declare(scheduling, "fellow"))
			if waits := strings.Contains(r.entry("fellow").Error, `the run of cell["dead"] does not end`); waits != (scheduling.Batch.Key != "") {
				t.Errorf("another resource: %+v", r.entry("fellow"))
			}
			r.revive()
			r.until(func(report.Report) bool { return r.entry("dead").Outcome == report.Repaired })
		})
	}
}

func TestAHungCheckDoesNotKeepTheEngineFromStopping(t *testing.T) {
	r := newMountRig(t)
	r.Update(Update{Delta: r.declare(resource.Scheduling{Slow: true}, "dead")})
	r.until(func(report.Report) bool { return r.entered.Load() == 1 })
	r.abort(errStopping) // That spares the test the grace.
	r.Stop()
	if entry := r.entry("dead"); !strings.Contains(entry.Error, "tend is stopping") {
		t.Errorf("got %+v", entry)
	}
}

func TestAFailedRepoStopsOnlyThePackagesThatAreNew(t *testing.T) {
	r := newMountRig(t)
	r.failing.Store(true)
	r.made.Store("installed", true)
	delta := r.declare(resource.Scheduling{}, "repo", "installed", "new", "service", "stated")
	delta.Linked = append(delta.Linked, link("repo", "installed", false), link("repo", "new", false), link("installed", "service", false), link("repo", "stated", false))
	delta.Linked[0].Value.FromRepo, delta.Linked[1].Value.FromRepo = true, true
	r.converge(delta)
	for name, want := range map[string]report.Outcome{"installed": report.Kept, "service": report.Repaired, "new": report.Failed, "stated": report.Blocked} {
		if entry := r.entry(name); entry.Outcome != want {
			t.Errorf("want %s, got %+v", want, entry)
		}
	}
	r.made.Delete("installed")
	r.post(func() { r.scheduler.Notice(cellID("installed")) })
	r.until(func(report.Report) bool { return r.entry("installed").Outcome == report.Repaired })

	r.failing.Store(false)
	r.post(func() { r.scheduler.Recheck(cellID("repo")) })
	r.until(func(s report.Report) bool { return s.Converged })
}
