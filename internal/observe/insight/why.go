package insight

import (
	"tend/internal/model/diag"
	"tend/internal/model/pause"
	"tend/internal/model/report"
	"tend/internal/observe/history"
	"tend/resource"
)

// Explanation says why a resource is as it is.
type Explanation struct {
	report.Resource
	Node string `json:"node"`
	// Audit is set if it is only ever checked, by its own field or by the daemon's flag.
	Audit bool `json:"audit,omitempty"`
	// Declarations has several if they were merged, and none for a resource that has left the program.
	Declarations []Declaration `json:"declarations"`
	// Through is that of the first declaration.
	Through []Frame `json:"through"`
	Inputs  []Input `json:"inputs"`
	// WaitsFor lists what runs directly before it, the unsettled first. MoreWaits counts those that are left out.
	WaitsFor  []Prerequisite `json:"waits_for"`
	MoreWaits int            `json:"more_waits,omitempty"`
	// Blocker is the failed, held or paused resource that blocks it.
	Blocker *report.Resource `json:"blocker,omitempty"`
	Pauses  []pause.Pause    `json:"pauses"`
	// Events are the latest, the oldest first.
	Events []history.Event `json:"events"`
	// Gaps say what could not be found out.
	Gaps []string `json:"gaps,omitempty"`
}

// Declaration is one statement that declares a resource.
type Declaration struct {
	Source diag.Position `json:"source"`
	// Through lists the component instances around it, the outermost first.
	Through []Frame `json:"through"`
	// Exporter is set if it is collected. Source is then the collector's.
	Exporter string `json:"exporter,omitempty"`
	// Retained is set if only a hold keeps it.
	Retained bool `json:"retained,omitempty"`
}

// Frame is a component instance, and where it is declared.
type Frame struct {
	resource.ID
	Source diag.Position `json:"source"`
}

// Input is something live that a resource depends on. Its value is never told.
type Input struct {
	// Input is as a program spells it.
	Input string `json:"input"`
	// Fields is empty if it only decides whether the resource exists.
	Fields []string `json:"fields,omitempty"`
	// Decides is set if the resource's name, or an if or a for around it, depends on it.
	Decides bool `json:"decides,omitempty"`
}

// Prerequisite is a resource that runs before another.
type Prerequisite struct {
	resource.ID
	Outcome  report.Outcome `json:"outcome,omitempty"`
	Paused   bool           `json:"paused,omitempty"`
	Refresh  bool           `json:"refresh,omitempty"`
	Inferred bool           `json:"inferred,omitempty"`
}
