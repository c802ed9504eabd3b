package deploy

import (
	"tend/internal/model/report"
	"tend/resource"
)

// NodePlan is what a revision would do on one node.
type NodePlan struct {
	Version int `json:"version"`
	Run     int `json:"run"`
	// Error, if set, says why the node could not plan, or would refuse the revision. It is fit for the submitter.
	Error string `json:"error,omitempty"`
	// Policies is the Fingerprint of those that the node judged by. A plan with another does not count.
	Policies string `json:"policies,omitempty"`
	// Edits compare the two programs. They tell nothing of the host, so whoever may read the run sees them.
	Edits []Edit `json:"edits"`
	// Effects compare the revision with the host, and leave out what is kept. Only approvers see them.
	Effects  []Effect  `json:"effects,omitempty"`
	Verdicts []Verdict `json:"verdicts,omitempty"`
	// Omitted counts the edits that did not fit, and OmittedEffects the effects. That tells of the host, so it goes where Effects go.
	Omitted        int `json:"omitted,omitempty"`
	OmittedEffects int `json:"omitted_effects,omitempty"`
}

// The actions of an Edit.
const (
	Add    = "add"
	Change = "change"
	// Remove is for a resource that leaves the program, and is undone, purged or stopped. With Forget, the host stays as it is.
	Remove = "remove"
	Forget = "forget"
	// Undo is for one whose changes a rollback takes back, by the node's journals.
	Undo = "undo"
	// Unknown is for one that depends on secrets or on files of the host.
	Unknown = "unknown"
)

// Edit is a resource that a revision adds, changes or removes.
type Edit struct {
	resource.ID
	// Action is "add", "change", "remove", "forget", "undo" or "unknown".
	Action string   `json:"action"`
	Fields []string `json:"fields,omitempty"`
	// Irreversible is set if a rollback cannot undo it. In a rollback's plan, that is said of what is taken back.
	Irreversible bool `json:"irreversible,omitempty"`
}

// Effect is a resource that is not simply kept.
type Effect struct {
	report.Resource
	Irreversible bool `json:"irreversible,omitempty"`
}

// FleetPlan is what a revision would do in an environment.
type FleetPlan struct {
	Run    int         `json:"run"`
	Groups []PlanGroup `json:"groups"`
	// Silent lists the nodes that gave no plan.
	Silent []string `json:"silent,omitempty"`
}

// PlanGroup is the nodes whose plans are equal.
type PlanGroup struct {
	Nodes []string `json:"nodes"`
	NodePlan
}
