package insight

import (
	"tend/engine/resource"
	"tend/internal/diag"
	"tend/internal/history"
	"tend/internal/pause"
	"tend/internal/report"
)

// Explanation says why a resource is as it is.
type Explanation struct {
	report.Resource
	// Through lists the component instances that declare it, the outermost first.
	Through []Frame `json:"through"`
	Inputs  []Input `json:"inputs"`
	// WaitsFor lists what runs before it.
	WaitsFor []Prerequisite  `json:"waits_for"`
	Pauses   []pause.Pause   `json:"pauses"`
	Events   []history.Event `json:"events"`
}

// Frame is a component instance, and where it is declared.
type Frame struct {
	resource.ID
	Source diag.Position `json:"source"`
}

// Input is something live that a resource depends on.
type Input struct {
	// Input is as a program spells it.
	Input string `json:"input"`
	// Fields is empty if it only decides whether the resource exists.
	Fields []string `json:"fields,omitempty"`
}

// Prerequisite is a resource that runs before another.
type Prerequisite struct {
	resource.ID
	Outcome  report.Outcome `json:"outcome,omitempty"`
	Refresh  bool           `json:"refresh,omitempty"`
	Inferred bool           `json:"inferred,omitempty"`
}
