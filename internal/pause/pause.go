// Package pause says which resources an operator has told tend to leave alone.
package pause

import (
	"time"

	"tend/engine/resource"
)

// Target is what a pause covers. Each field that is set narrows it.
type Target struct {
	Environment string      `json:"environment,omitempty"`
	Node        string      `json:"node,omitempty"`
	Tag         string      `json:"tag,omitempty"`
	Resource    resource.ID `json:"resource,omitzero"`
}

// Pause has drift reported, and not repaired.
type Pause struct {
	ID string `json:"id"`
	Target
	Reason string    `json:"reason"`
	By     string    `json:"by"`
	At     time.Time `json:"at"`
	// Until is zero for never.
	Until time.Time `json:"until,omitzero"`
	// Local is set for one that its node keeps, rather than the cluster.
	Local bool `json:"local,omitempty"`
}
