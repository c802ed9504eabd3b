package insight

import (
	"time"

	"tend/internal/fleet"
	"tend/internal/report"
)

// Standing sums up a node in a word.
type Standing string

// The standings, the worst first.
const (
	// Stale is for a node that is silent, whatever it said last.
	Stale      Standing = "stale"
	Failing    Standing = "failing"
	Drifted    Standing = "drifted"
	Paused     Standing = "paused"
	Converging Standing = "converging"
	Compliant  Standing = "compliant"
)

// FleetNode is one node's line in the fleet's status.
type FleetNode struct {
	Name        string            `json:"name"`
	Role        fleet.Role        `json:"role,omitempty"`
	Environment string            `json:"environment,omitempty"`
	Labels      map[string]string `json:"labels"`
	Standing    Standing          `json:"standing"`
	// Since is when the standing began, as far as is known.
	Since    time.Time      `json:"since,omitzero"`
	Revision string         `json:"revision,omitempty"`
	Run      int            `json:"run,omitempty"`
	Summary  report.Summary `json:"summary"`
	// Trouble is the first thing that is wrong, on one line.
	Trouble    string    `json:"trouble,omitempty"`
	LastRepair time.Time `json:"last_repair,omitzero"`
	// Facts has those that were asked for, by dotted name.
	Facts map[string]string `json:"facts,omitempty"`
}

// Fleet is every node's status.
type Fleet struct {
	Nodes  []FleetNode      `json:"nodes"`
	Counts map[Standing]int `json:"counts"`
}

// Timeline is the fleet's past, the oldest first.
type Timeline struct {
	Samples []Sample `json:"samples"`
}

// Sample covers the time from At to the next one.
type Sample struct {
	At time.Time `json:"at"`
	// Counts has each node by its worst standing in that time.
	Counts   map[Standing]int `json:"counts"`
	Repairs  int              `json:"repairs"`
	Failures int              `json:"failures"`
}

// Health is how the cluster itself stands, as one voter sees it.
type Health struct {
	Node string `json:"node"`
	// Footing is nil for a lone node.
	Footing *fleet.Footing `json:"footing,omitempty"`
	fleet.Census
}
