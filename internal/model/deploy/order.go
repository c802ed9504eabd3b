// Package deploy is the vocabulary of deploys: what the coordinator, the nodes and the API tell one another.
package deploy

import (
	"cmp"
	"slices"

	"tend/internal/model/fleet"
	"tend/resource"
)

// Version is that of every record here.
const Version = 1

// A node's environment is one of the labels that the cluster has recorded for it.
const (
	EnvironmentLabel   = "environment"
	DefaultEnvironment = "production"
)

// MostTroubles is the limit on those of a Report.
const MostTroubles = 64

// RevisionID is the hash of a revision's manifest, in hex.
type RevisionID string

// The keys that nodes follow.
const (
	// OrdersPrefix has an Order for each environment.
	OrdersPrefix = fleet.Public + "deploy/orders/"
	// PoliciesPrefix has a Policy for each name.
	PoliciesPrefix = fleet.Public + "deploy/policies/"
	// ReportClass is that of the own key with a node's Report, and PlanClass of the one
	// with its NodePlan, as SealPlan gives it. The subject is the environment.
	ReportClass = "deploy"
	PlanClass   = "plan"
)

// Order tells the nodes of an environment what to run. It says all there is, so one that missed the last can follow it.
type Order struct {
	Version int `json:"version"`
	// Stable is the revision that was applied last. Its ID is empty while there is none.
	Stable Release `json:"stable,omitzero"`
	// Plan, if set, asks every node what a revision would change.
	Plan *PlanRequest `json:"plan,omitempty"`
	// Trial, if set, is being rolled out. A node that has taken it and finds it neither here nor in Stable rolls it back.
	Trial *Trial `json:"trial,omitempty"`
	// Withdrawn has the latest runs that were rolled back, for a node that was away until a later one had been applied.
	Withdrawn []int `json:"withdrawn,omitempty"`
	// Reversals has the latest runs of `tend rollback` that were applied, for the same reason.
	Reversals []Reversal `json:"reversals,omitempty"`
}

// Reversal is a run that took back another.
type Reversal struct {
	Run     int `json:"run"`
	Reverts int `json:"reverts"`
}

// Release is a revision that a run has cleared.
type Release struct {
	Run      int        `json:"run"`
	Revision RevisionID `json:"revision"`
	// Overridden names the soft-mandatory policies that it may break.
	Overridden []string `json:"overridden,omitempty"`
	// Reverts is set for `tend rollback`. The nodes undo what that run and later ones changed, if they still have the journals.
	Reverts int `json:"reverts,omitempty"`
}

// PlanRequest is for a revision that nobody has approved yet.
type PlanRequest struct {
	Run      int        `json:"run"`
	Revision RevisionID `json:"revision"`
	// Reverts is as in Release.
	Reverts int `json:"reverts,omitempty"`
	// Recipient is the age key that plans are encrypted to, since other nodes can read them.
	// It is new each time that the nodes must plan again.
	Recipient string `json:"recipient"`
}

// Trial is a rollout under way.
type Trial struct {
	Release
	// Admitted lists, in order, the nodes that may take it, and Passed those whose wave has passed its gate.
	Admitted []string `json:"admitted"`
	Passed   []string `json:"passed,omitempty"`
	// Silence is how long a node that has taken it, and has not passed, may be out of contact before it rolls back alone.
	Silence fleet.Duration `json:"silence"`
}

// Admits reports whether a node may take the revision.
func (t *Trial) Admits(node string) bool { return t != nil && slices.Contains(t.Admitted, node) }

// Report is how a node that follows deploys stands. A node with a program of its own has none.
type Report struct {
	Version int `json:"version"`
	// Run and Revision are those of the Release that it enforces, or zero.
	Run      int        `json:"run,omitempty"`
	Revision RevisionID `json:"revision,omitempty"`
	// Settled is set once all that can run of that release has, and each probe has been tried since. It stays set.
	Settled bool `json:"settled"`
	// Stalled is set while the node cannot put that release into force after a start, and so will not settle.
	Stalled bool `json:"stalled,omitempty"`
	// Troubles lists, in order, what fails or is held now, up to a limit. Those that came with the release are first, then failing probes.
	Troubles []Trouble `json:"troubles,omitempty"`
	// Paused is set while a pause covers the whole node, and says whose.
	Paused string `json:"paused,omitempty"`
	// Refusal is set when the node could not or would not take a run's revision, or has rolled it back alone.
	Refusal *Refusal `json:"refusal,omitempty"`
}

// Trouble is something that keeps a node from being converged.
type Trouble struct {
	// Resource is zero for a hold with no name.
	Resource resource.ID `json:"resource,omitzero"`
	// Key tells troubles apart, and is the same for the same trouble under another revision.
	Key   string `json:"key"`
	Probe bool   `json:"probe,omitempty"`
	// Waiting is set if it has not failed, but waits for another resource, a lock or an input.
	Waiting bool `json:"waiting,omitempty"`
	// Paused is set if only a pause keeps it from being changed.
	Paused bool `json:"paused,omitempty"`
	// Old is set if the node had it before its release, and had no room to list it then.
	Old     bool   `json:"old,omitempty"`
	Message string `json:"message"`
}

// Refusal says why a node does not run a revision.
type Refusal struct {
	Run    int    `json:"run"`
	Reason string `json:"reason"`
	// Policy is set if the node would take the revision once this soft-mandatory policy is overridden.
	Policy string `json:"policy,omitempty"`
}

// EnvironmentOf gives that of a node with these labels.
func EnvironmentOf(labels map[string]string) string {
	return cmp.Or(labels[EnvironmentLabel], DefaultEnvironment)
}
