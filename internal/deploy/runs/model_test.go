package runs

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
	"tend/resource"
)

// fate is what a revision does to a node.
type fate int

const (
	thrives fate = iota
	// startsSlowly has a probe that fails for a while, and stumbles a resource that does.
	startsSlowly
	stumbles
	// The rest must halt a rollout.
	breaksProbe
	breaksResource
	refuses
	hangs
	fallsSilent
	breaksOthers
)

type modelNode struct {
	follower
	// ailing has a probe that fails under every revision, and untouched is not changed by any.
	ailing, untouched, mute bool
	// unsure cannot tell whether a revision changes it.
	unsure bool
	// objects names a policy that fails on it unless it is overridden, and paused is as in its report.
	objects, paused string
	// lag is how many seconds it takes to settle, and age how many it has had its release for.
	lag, age int
}

// world runs decide against a model of the nodes, one second at a time.
type world struct {
	testing.TB
	env      environment
	runs     map[int]*record
	policies []deploy.Policy
	nodes    map[string]*modelNode
	fateOf   func(revision deploy.RevisionID, node string) fate
	wall     time.Time
	seconds  int
	// The coordinator's memory.
	watched  time.Duration
	timers   timers
	snapshot snapshotState
	// observe is called after each step that is committed.
	observe func(before, after *record)
}

func newWorld(t testing.TB, nodes ...string) *world {
	w := &world{
		TB: t, env: environment{Name: production}, runs: map[int]*record{}, nodes: map[string]*modelNode{},
		fateOf: func(deploy.RevisionID, string) fate { return thrives }, observe: func(_, _ *record) {},
		wall: time.Date(2030, 1, 7, 12, 0, 0, 0, time.UTC),
	}
	for _, name := range nodes {
		w.nodes[name] = &modelNode{follower: follower{alive: true}}
	}
	return w
}

func (w *world) submit(revision deploy.RevisionID, approved bool) *record {
	run := &record{Run: deploy.Run{ID: len(w.runs) + 1, Revision: revision, State: deploy.Queued}, Progress: progress{Preapproved: approved}}
	w.runs[run.ID], w.env.Queue = run, append(w.env.Queue, run.ID)
	return run
}

func (w *world) active() *record {
	if len(w.env.Queue) == 0 {
		return nil
	}
	return w.runs[w.env.Queue[0]]
}

// replaceCoordinator keeps only what is stored.
func (w *world) replaceCoordinator(skew time.Duration) {
	w.watched, w.timers, w.snapshot, w.wall = 0, nil, snapshotState{}, w.wall.Add(skew)
	for _, run := range w.runs {
		text := encode(run)
		if *run = (record{}); json.Unmarshal(text, run) != nil {
			w.Fatalf("cannot read %s", text)
		}
	}
}

func (w *world) view() view {
	seen := view{
		env: w.env, run: *w.active(), policies: rulesOf(w.policies, production), nodes: map[string]follower{}, plans: map[string]*deploy.NodePlan{},
		snapshot: w.snapshot, spareKey: planKey{Recipient: fmt.Sprint(w.seconds)}, wall: w.wall, watched: w.watched, timers: w.timers,
	}
	same := &deploy.NodePlan{Run: seen.run.ID, Policies: seen.policies.all}
	for _, policy := range w.policies {
		same.Verdicts = append(same.Verdicts, verdictOn(policy))
	}
	edited := *same
	edited.Edits = []deploy.Edit{{ID: motd}}
	unknown := *same
	unknown.Edits = []deploy.Edit{{ID: motd, Action: "unknown"}}
	for name, node := range w.nodes {
		if seen.nodes[name] = node.follower; node.alive && !node.mute {
			if seen.plans[name] = &edited; node.untouched {
				seen.plans[name] = same
			} else if node.unsure {
				seen.plans[name] = &unknown
			}
		}
	}
	return seen
}

// step lets the coordinator decide once, as the conductor does, and then lets a second pass.
func (w *world) step() {
	if run := w.active(); run != nil {
		seen := w.view()
		next := decide(seen)
		if w.timers, w.snapshot.done = next.timers, next.wantSnapshot; changes(seen, next) {
			w.env, *run = next.env, next.run
			w.observe(&seen.run, run)
		}
	}
	order := orderOf(w.env, w.active())
	poisoned := false
	for name, node := range w.nodes {
		poisoned = poisoned || node.age >= node.lag && w.fateOf(node.report.Revision, name) == breaksOthers
	}
	for name, node := range w.nodes {
		node.obey(order, name, w.fateOf, poisoned)
	}
	w.seconds, w.watched, w.wall = w.seconds+1, w.watched+time.Second, w.wall.Add(time.Second)
}

func probe(name string) deploy.Trouble {
	return deploy.Trouble{Resource: resource.ID{Kind: "probe", Name: name}, Key: name, Probe: true, Message: "refused"}
}

func (n *modelNode) obey(order deploy.Order, name string, fateOf func(deploy.RevisionID, string) fate, poisoned bool) {
	if !n.alive {
		return
	}
	release := order.Stable
	if order.Trial.Admits(name) {
		release = order.Trial.Release
	}
	fate := fateOf(release.Revision, name)
	if n.objects != "" && order.Trial.Admits(name) && !slices.Contains(release.Overridden, n.objects) {
		n.report.Refusal = &deploy.Refusal{Run: release.Run, Reason: "it breaks a policy", Policy: n.objects}
		return
	}
	if n.age++; n.report.Run != release.Run {
		n.age = 0
	}
	switch fate {
	case refuses:
		n.report.Refusal = &deploy.Refusal{Run: release.Run, Reason: "it is not signed"}
		return
	case fallsSilent:
		n.alive = false
		return
	}
	n.report = deploy.Report{Run: release.Run, Revision: release.Revision, Settled: n.age >= n.lag && fate != hangs, Paused: n.paused}
	for _, trouble := range []struct {
		holds bool
		deploy.Trouble
	}{
		{n.ailing, probe("old")},
		{poisoned && fate != breaksOthers, probe("peer")},
		{fate == breaksProbe || fate == startsSlowly && n.age < 25, probe("web")},
		{fate == startsSlowly && n.age < 26, deploy.Trouble{Key: "client", Message: "cannot connect"}},
		{fate == stumbles && n.age < 20, deploy.Trouble{Key: "restart", Waiting: true, Message: "waits for a lock"}},
		{fate == breaksResource || fate == stumbles && n.age < 5, deploy.Trouble{Resource: motd, Key: "motd", Message: "no space"}},
	} {
		if trouble.holds {
			n.report.Troubles = append(n.report.Troubles, trouble.Trouble)
		}
	}
}

func (w *world) until(what string, holds func() bool) {
	w.Helper()
	for limit := w.seconds + 100_000; !holds(); w.step() {
		if w.seconds > limit {
			w.Fatalf("never saw %s: %s", what, encode(w.active()))
		}
	}
}

func (w *world) finish(run *record, want deploy.State) {
	w.Helper()
	if w.until("the end", func() bool { return run.State.Ended() }); run.State != want {
		w.Fatalf("the run is %s, not %s: %s", run.State, want, run.Reason)
	}
}

func (w *world) untilCanaryBakes(run *record) {
	w.Helper()
	w.until("a bake", func() bool { return run.begun() && run.Waves[0].State == baking })
}

func (w *world) names() []string { return slices.Sorted(maps.Keys(w.nodes)) }

func (w *world) hurry() {
	w.env.Settings.Rollout = deploy.Rollout{Bake: new(deploy.Span(3 * time.Second)), Timeout: fleet.Duration(40 * time.Second), Silence: fleet.Duration(5 * time.Second)}
}
