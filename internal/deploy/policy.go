package deploy

import (
	"time"

	"tend/engine/resource"
)

// Level says what follows when a policy fails.
type Level string

// The levels.
const (
	Advisory      Level = "advisory"
	SoftMandatory Level = "soft-mandatory"
	HardMandatory Level = "hard-mandatory"
)

// Policy is one that is installed in the cluster.
type Policy struct {
	Version int    `json:"version"`
	Name    string `json:"name"`
	Level   Level  `json:"level"`
	// Environments is empty for all.
	Environments []string `json:"environments,omitempty"`
	// Source is one file in the tend language.
	Source string    `json:"source"`
	By     string    `json:"by"`
	At     time.Time `json:"at"`
}

// Verdict is what one policy found on one node.
type Verdict struct {
	Policy     string      `json:"policy"`
	Level      Level       `json:"level"`
	Violations []Violation `json:"violations,omitempty"`
	// Undecided is set when the policy met something unknown. The node then decides before it applies.
	Undecided bool `json:"undecided,omitempty"`
}

// Failed reports whether the policy is broken. One that errors is.
func (v Verdict) Failed() bool { return len(v.Violations) > 0 }

// Violation is one failed assert of a policy, or its error.
type Violation struct {
	Resource resource.ID `json:"resource,omitzero"`
	Message  string      `json:"message"`
}
