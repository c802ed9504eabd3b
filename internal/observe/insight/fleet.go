package insight

import (
	"cmp"
	"slices"
	"time"

	"tend/internal/model/fleet"
	"tend/internal/model/report"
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
	// Unmanaged is for a node that has no program, and so nothing to comply with.
	Unmanaged Standing = "unmanaged"
	Compliant Standing = "compliant"
)

// Standings lists them, the worst first.
func Standings() []Standing {
	return []Standing{Stale, Failing, Drifted, Paused, Converging, Unmanaged, Compliant}
}

// Compare puts the worse standing first.
func (s Standing) Compare(other Standing) int {
	return cmp.Compare(slices.Index(Standings(), s), slices.Index(Standings(), other))
}

// Query selects nodes, and facts to give with them.
type Query struct {
	// Where has conditions, as in inventory.ParseCondition, which must all hold.
	Where     []string
	Facts     []string
	Standings []string
}

// FleetNode is one node's line in the fleet's status.
type FleetNode struct {
	Name        string            `json:"name"`
	Role        fleet.Role        `json:"role,omitempty"`
	Environment string            `json:"environment,omitempty"`
	Labels      map[string]string `json:"labels"`
	Standing    Standing          `json:"standing"`
	// Since is when the standing began, as far as is known.
	Since    time.Time `json:"since,omitzero"`
	Revision string    `json:"revision,omitempty"`
	Run      int       `json:"run,omitempty"`
	// Summary has repaired resources as kept. For a stale node it is the last that was known.
	Summary report.Summary `json:"summary"`
	// Trouble is the first thing that is wrong, on one line.
	Trouble string `json:"trouble,omitempty"`
	// Repairs counts those since the daemon started.
	Repairs    int       `json:"repairs"`
	LastRepair time.Time `json:"last_repair,omitzero"`
	// Facts has those that were asked for, by dotted name.
	Facts map[string]string `json:"facts,omitempty"`
}

// Fleet is every node's status, the worst first.
type Fleet struct {
	Nodes []FleetNode `json:"nodes"`
	// Counts takes no notice of a choice of standings.
	Counts map[Standing]int `json:"counts"`
	// NoQuorum is set when the voter cannot know. Every node is stale then.
	NoQuorum bool `json:"no_quorum,omitempty"`
	// Unanswered lists the nodes that had to be asked for facts, and gave none. Those that a condition could not be tested on are not in Nodes.
	Unanswered []Unanswered `json:"unanswered,omitempty"`
}

// Unanswered is a node that has not told its facts.
type Unanswered struct {
	Name  string `json:"name"`
	Error string `json:"error"`
}

// Timeline is the fleet's past, the oldest first.
type Timeline struct {
	// Step is the seconds from one sample to the next.
	Step    int      `json:"step"`
	Samples []Sample `json:"samples"`
}

// Sample covers the time from At to the next one.
type Sample struct {
	At time.Time `json:"at"`
	// Counts has each node by its worst standing in a minute; a longer sample has the worst of its minutes. It is empty if nobody kept the record.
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
