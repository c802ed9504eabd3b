package deploy

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"tend/resource"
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

// Covers reports whether the policy holds in an environment.
func (p Policy) Covers(environment string) bool {
	return len(p.Environments) == 0 || slices.Contains(p.Environments, environment)
}

// Fingerprint identifies those of the policies, in any order, that hold in an environment. It is empty for none.
func Fingerprint(policies []Policy, environment string) string {
	var sums []string
	for _, policy := range policies {
		if policy.Covers(environment) {
			sums = append(sums, sum(policy.Name, string(policy.Level), policy.Source))
		}
	}
	if len(sums) == 0 {
		return ""
	}
	slices.Sort(sums)
	return sum(sums...)
}

func sum(parts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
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
