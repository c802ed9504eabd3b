package runs

import (
	"maps"
	"slices"
	"time"

	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
)

// How much of an environment's past is kept.
const (
	keptRuns  = 100
	keptPlans = 20
	// keptRevisions includes the stable one.
	keptRevisions = 4
)

// environment is written with every change to one of its runs, so its version guards them all.
type environment struct {
	Version  int             `json:"version"`
	Name     string          `json:"name"`
	Settings deploy.Settings `json:"settings,omitzero"`
	Stable   deploy.Release  `json:"stable,omitzero"`
	// Lineage lists the deploys that have not been taken back, the present one last.
	Lineage []ancestor `json:"lineage,omitempty"`
	// Queue starts with the active run. Ended has the oldest first.
	Queue []int `json:"queue,omitempty"`
	Ended []int `json:"ended,omitempty"`
	// Withdrawn and Reversals are as in deploy.Order.
	Withdrawn []int             `json:"withdrawn,omitempty"`
	Reversals []deploy.Reversal `json:"reversals,omitempty"`
}

type ancestor struct {
	Run       int               `json:"run"`
	Revision  deploy.RevisionID `json:"revision"`
	Overrides fingerprints      `json:"overrides,omitempty"`
}

// fingerprints has one for each of some policies, by name.
type fingerprints map[string]string

// record is a run, with all that another coordinator needs to carry it on.
type record struct {
	Version int `json:"version"`
	deploy.Run
	// Plan names the stored plan of the fleet.
	Plan     string   `json:"plan,omitempty"`
	Progress progress `json:"progress,omitzero"`
}

// progress is dropped when the run ends.
type progress struct {
	// Preapproved was given with the submission, and Approved for the plan.
	Preapproved bool `json:"preapproved,omitempty"`
	Approved    bool `json:"approved,omitempty"`
	// Key is what plans are encrypted to, while they are awaited.
	Key planKey `json:"key,omitzero"`
	// Judged has the policies that the nodes planned under, and Overrides those that the run may break.
	Judged    fingerprints `json:"judged,omitempty"`
	Overrides fingerprints `json:"overrides,omitempty"`
	// Changed lists the nodes whose programs the revision changes, and Mute those that were alive but gave no plan. Both are in order.
	Changed []string `json:"changed,omitempty"`
	Mute    []string `json:"mute,omitempty"`
	// Baseline has the marks of the troubles that each node had when the rollout began, or when it was first seen after that.
	Baseline map[string]string `json:"baseline,omitempty"`
	// Silence is fixed when the rollout begins, since the nodes act on it too.
	Silence fleet.Duration `json:"silence,omitempty"`
}

type planKey struct {
	Identity  string `json:"identity"`
	Recipient string `json:"recipient"`
}

// The states of a wave.
const (
	waiting    = "waiting"
	converging = "converging"
	baking     = "baking"
	passed     = "passed"
	failed     = "failed"
)

// The outcomes of a policy, beside passed and failed.
const (
	undecided  = "undecided"
	overridden = "overridden"
)

func (r *record) approved() bool { return r.Progress.Preapproved || r.Progress.Approved }

// begun reports whether a node may have taken the revision.
func (r *record) begun() bool { return len(r.Waves) > 0 }

// started gives the waves that have been admitted.
func (r *record) started() []deploy.Wave {
	if next := slices.IndexFunc(r.Waves, func(w deploy.Wave) bool { return w.State == waiting }); next >= 0 {
		return r.Waves[:next]
	}
	return r.Waves
}

func nodesOf(waves []deploy.Wave) (nodes []string) {
	for _, wave := range waves {
		nodes = append(nodes, wave.Nodes...)
	}
	return nodes
}

func (r *record) release() deploy.Release {
	return deploy.Release{Run: r.ID, Revision: r.Revision, Reverts: r.Reverts, Overridden: slices.Sorted(maps.Keys(r.Progress.Overrides))}
}

// end takes a run out of the queue.
func (e *environment) end(r *record, state deploy.State, reason string, now time.Time) {
	r.State, r.Reason, r.EndedAt, r.Progress = state, reason, now, progress{}
	e.Queue = slices.DeleteFunc(slices.Clone(e.Queue), func(id int) bool { return id == r.ID })
	e.Ended = last(slices.Concat(e.Ended, []int{r.ID}), keptRuns)
	if state == deploy.RolledBack {
		e.Withdrawn = last(slices.Concat(e.Withdrawn, []int{r.ID}), keptRuns)
	}
}

// kept gives the runs that the store must keep.
func (e *environment) kept() []int { return slices.Concat(e.Queue, e.Ended) }

// adopt makes a run's revision the stable one.
func (e *environment) adopt(r *record) {
	brought := r.ID
	if r.Reverts != 0 || r.Revision == e.Stable.Revision {
		// The nodes have the revision's changes in the journal of the run that first brought it.
		brought, e.Lineage = e.Lineage[len(e.Lineage)-1].Run, e.Lineage[:len(e.Lineage)-1]
	}
	if e.Stable = r.release(); r.Reverts == 0 {
		e.Lineage = last(slices.Concat(e.Lineage, []ancestor{{brought, r.Revision, r.Progress.Overrides}}), keptRevisions)
	} else {
		e.Reversals = last(slices.Concat(e.Reversals, []deploy.Reversal{{Run: r.ID, Reverts: r.Reverts}}), keptRuns)
	}
}

// halt withdraws a revision that some nodes may have taken.
func (r *record) halt(reason string) {
	r.State, r.Reason, r.Waves = deploy.RollingBack, reason, slices.Clone(r.Waves)
	r.Waves[len(r.started())-1].State = failed
}

func last[T any](items []T, count int) []T  { return items[max(0, len(items)-count):] }
func first[T any](items []T, count int) []T { return items[:min(len(items), count)] }

// orderOf gives what the nodes are told. active may be nil.
func orderOf(e environment, active *record) deploy.Order {
	order := deploy.Order{Version: deploy.Version, Stable: e.Stable, Withdrawn: e.Withdrawn, Reversals: e.Reversals}
	switch {
	case active == nil:
	case active.State == deploy.Planning:
		order.Plan = &deploy.PlanRequest{Run: active.ID, Revision: active.Revision, Reverts: active.Reverts, Recipient: active.Progress.Key.Recipient}
	case active.begun() && (active.State == deploy.RollingOut || active.State == deploy.AwaitingOverride):
		started := active.started()
		order.Trial = &deploy.Trial{Release: active.release(), Admitted: nodesOf(started), Silence: active.Progress.Silence}
		if started[len(started)-1].State != passed {
			started = started[:len(started)-1]
		}
		order.Trial.Passed = nodesOf(started)
		slices.Sort(order.Trial.Admitted)
		slices.Sort(order.Trial.Passed)
	}
	return order
}
