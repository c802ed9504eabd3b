package deploy

import (
	"errors"
	"time"

	"tend/internal/model/fleet"
)

// State is where a run stands.
type State string

// The states. A run is queued while an earlier one of its environment has not ended.
const (
	Queued           State = "queued"
	Planning         State = "planning"
	PolicyCheck      State = "policy_check"
	AwaitingOverride State = "awaiting_override"
	AwaitingApproval State = "awaiting_approval"
	RollingOut       State = "rolling_out"
	RollingBack      State = "rolling_back"
	Applied          State = "applied"
	RolledBack       State = "rolled_back"
	Discarded        State = "discarded"
	Errored          State = "errored"
)

// Ended reports whether the state is final.
func (s State) Ended() bool { return s == Applied || s == RolledBack || s == Discarded || s == Errored }

// Run is one attempt to bring an environment to a revision.
type Run struct {
	// ID rises with each run in the cluster.
	ID          int        `json:"id"`
	Environment string     `json:"environment"`
	Revision    RevisionID `json:"revision"`
	// Previous is the environment's revision when the run left the queue.
	Previous RevisionID `json:"previous,omitempty"`
	// Reverts is set for a rollback: the run that it takes back.
	Reverts int   `json:"reverts,omitempty"`
	State   State `json:"state"`
	// Reason says what it waits for, or why it ended as it did.
	Reason string `json:"reason,omitempty"`
	Request
	// Policies has one entry for each policy that applies.
	Policies []PolicyResult `json:"policies,omitempty"`
	Waves    []Wave         `json:"waves,omitempty"`
	// Decisions starts with the submission.
	Decisions []Decision `json:"decisions"`
	CreatedAt time.Time  `json:"created_at"`
	EndedAt   time.Time  `json:"ended_at,omitzero"`
}

// Request is what a submitter may say about a run.
type Request struct {
	Message string `json:"message,omitempty"`
	// Commit is set for a revision from git.
	Commit string `json:"commit,omitempty"`
	// Key, if set, makes a submission safe to repeat: a second with the same key gives the first one's run.
	Key string `json:"key,omitempty"`
	// PlanOnly ends the run, as discarded, once its policies have been checked.
	PlanOnly bool `json:"plan_only,omitempty"`
	// Rollout overrides the environment's, where it is set.
	Rollout Rollout `json:"rollout,omitzero"`
}

// Rollout says how a revision spreads.
type Rollout struct {
	// Bake is how long each wave must stay healthy. It may be zero.
	Bake *Span `json:"bake,omitempty"`
	// Waves gives the size of each, as "1" or "25%". The last repeats.
	Waves []string `json:"waves,omitempty"`
	// Timeout is how long a wave may take to converge, and Silence how long one of its nodes may be out of contact.
	Timeout fleet.Duration `json:"timeout,omitempty"`
	Silence fleet.Duration `json:"silence,omitempty"`
}

// Span is a duration that may be zero.
type Span time.Duration

// MarshalText undoes UnmarshalText.
func (s Span) MarshalText() ([]byte, error) { return []byte(time.Duration(s).String()), nil }

// UnmarshalText takes a duration that is not negative.
func (s *Span) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil || parsed < 0 {
		return errors.New("expected a duration, such as 0s, 30s or 2h")
	}
	*s = Span(parsed)
	return nil
}

// PolicyResult sums up one policy's verdicts.
type PolicyResult struct {
	Policy string `json:"policy"`
	Level  Level  `json:"level"`
	// Outcome is "passed", "failed", "undecided" or "overridden".
	Outcome string `json:"outcome"`
	// Nodes lists those on which it failed, and Violations some of what they found.
	Nodes      []string    `json:"nodes,omitempty"`
	Violations []Violation `json:"violations,omitempty"`
}

// Wave is some nodes that take a revision together.
type Wave struct {
	Nodes []string `json:"nodes"`
	// State is "waiting", "converging", "baking", "passed" or "failed".
	State     string    `json:"state"`
	StartedAt time.Time `json:"started_at,omitzero"`
}

// Decision records who did what, and why.
type Decision struct {
	At time.Time `json:"at"`
	By string    `json:"by"`
	// Action is a verb, such as "submit", "override", "approve", "discard" or "install policy".
	Action string `json:"action"`
	// Subject is what it was done to, such as "run 7".
	Subject     string `json:"subject"`
	Environment string `json:"environment,omitempty"`
	Reason      string `json:"reason,omitempty"`
}
