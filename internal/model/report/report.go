// Package report is what plan, apply and status say, as JSON and as text.
package report

import (
	"time"

	"tend/internal/model/diag"
	"tend/internal/model/fleet"
	"tend/internal/model/pause"
	"tend/resource"
)

// Version is the version of every JSON document that tend prints.
const Version = 1

// Outcome is where a resource stands.
type Outcome string

// The outcomes.
const (
	Kept     Outcome = "kept"
	Repaired Outcome = "repaired"
	Drifted  Outcome = "drifted"
	Failed   Outcome = "failed"
	Blocked  Outcome = "blocked"
	Held     Outcome = "held"
	Pending  Outcome = "pending"
	Undone   Outcome = "undone"
	// Unknown is for a dry run that cannot find out without making changes, or is not trusted to.
	Unknown Outcome = "unknown"
)

// Report describes a program's resources.
type Report struct {
	Version   int        `json:"version"`
	Resources []Resource `json:"resources"`
	Summary   Summary    `json:"summary"`
	Holds     []Hold     `json:"holds"`
	// HeldBack counts the removals that wait for confirmation.
	HeldBack int `json:"held_back"`
	// Converged is set when nothing is left to do. In a plan, that is when it has found no difference.
	Converged bool `json:"converged"`
	// Pauses are those in force on the node. Audit is set if it changes nothing at all.
	Pauses pause.Set `json:"pauses,omitempty"`
	Audit  bool      `json:"audit,omitempty"`
	// Diagnostics say why the program, or a daemon's last reload, was rejected.
	Diagnostics []diag.Flat `json:"diagnostics,omitempty"`
	Daemon      *Daemon     `json:"daemon,omitempty"`
	Deployment  *Deployment `json:"deployment,omitempty"`
	// Warnings are about the daemon itself, such as its history and its feeds.
	Warnings []string `json:"warnings,omitempty"`
	// Cluster is for a daemon that is, or was, a member of one.
	Cluster *fleet.Footing `json:"cluster,omitempty"`
}

// Resource is one resource's outcome.
type Resource struct {
	resource.ID
	Outcome Outcome  `json:"outcome"`
	Changes []Change `json:"changes"`
	// Error says why it failed, or what it waits for.
	Error  string         `json:"error,omitempty"`
	Source *diag.Position `json:"source,omitempty"`
	Tags   []string       `json:"tags,omitempty"`
	// BlockedBy is the failed, held or paused resource that it waits for.
	BlockedBy resource.ID `json:"blocked_by,omitzero"`
	// Paused is set while a pause covers it, whatever its outcome.
	Paused bool `json:"paused,omitempty"`
	// Leaving is set for a resource that has left the program, and is undone or purged.
	Leaving   bool `json:"leaving,omitempty"`
	Refreshed bool `json:"refreshed,omitempty"`
	Flapping  bool `json:"flapping,omitempty"`
	// Standby is set for a resource with `while` on a node that does not lead.
	Standby bool `json:"standby,omitempty"`
	// Note says how things stand with the resource's election or cluster-wide lock.
	Note string `json:"note,omitempty"`
	// Repairs counts the repairs since the start, and Failures the failures in a row.
	Repairs  int `json:"repairs,omitempty"`
	Failures int `json:"failures,omitempty"`
	// RetryIn is in seconds.
	RetryIn float64 `json:"retry_in,omitempty"`
}

// Change is one property that differed.
type Change struct {
	Field string `json:"field"`
	From  string `json:"from"`
	To    string `json:"to"`
	// Diff is in unified form, without the file headers.
	Diff string `json:"diff,omitempty"`
}

// Hold is a statement that could not be evaluated.
type Hold struct {
	diag.Flat
	// Pending is set when it only waits for an input.
	Pending  bool        `json:"pending"`
	Resource resource.ID `json:"resource,omitzero"`
}

// Summary counts the resources by outcome.
type Summary struct {
	Kept     int `json:"kept"`
	Repaired int `json:"repaired"`
	Drifted  int `json:"drifted"`
	Failed   int `json:"failed"`
	Blocked  int `json:"blocked"`
	Held     int `json:"held"`
	Pending  int `json:"pending"`
	Undone   int `json:"undone"`
	Unknown  int `json:"unknown,omitempty"`
}

// Differences counts what a plan has found wrong, or cannot show to be right.
func (s *Summary) Differences() int { return s.Drifted + s.Pending + s.Unknown }

// Daemon describes a running daemon.
type Daemon struct {
	Node string `json:"node"`
	PID  int    `json:"pid"`
	// Tend is the release that runs, which after an upgrade is not that of the binary until a restart.
	Tend string `json:"tend"`
	// Program is empty while nothing is deployed.
	Program   string    `json:"program"`
	StartedAt time.Time `json:"started_at"`
	LoadedAt  time.Time `json:"loaded_at,omitzero"`
	// Generation counts the programs that have been loaded.
	Generation int `json:"generation"`
	Goroutines int `json:"goroutines"`
	// Watches counts the inotify watches, and Polled the paths that got none.
	Watches int `json:"watches"`
	Polled  int `json:"polled"`
}

// Deployment describes what a node that follows deploys runs.
type Deployment struct {
	Environment string `json:"environment"`
	// Run and Revision are zero while nothing is deployed.
	Run      int    `json:"run,omitempty"`
	Revision string `json:"revision,omitempty"`
	// Trial is set while the revision is being rolled out.
	Trial bool `json:"trial,omitempty"`
	// Note says why the node does not run what its environment has.
	Note string `json:"note,omitempty"`
}

// New makes a report on resources, which it takes over.
func New(resources []Resource) Report {
	r := Report{Version: Version, Resources: resources, Holds: []Hold{}}
	if resources == nil {
		r.Resources = []Resource{}
	}
	counts := r.Summary.counts()
	for i := range r.Resources {
		entry := &r.Resources[i]
		if entry.Changes == nil {
			entry.Changes = []Change{}
		}
		for _, count := range counts {
			if count.outcome == entry.Outcome {
				*count.total++
			}
		}
	}
	return r
}

type outcomeCount struct {
	outcome Outcome
	total   *int
}

func (s *Summary) counts() []outcomeCount {
	return []outcomeCount{
		{Kept, &s.Kept}, {Repaired, &s.Repaired}, {Undone, &s.Undone}, {Drifted, &s.Drifted},
		{Pending, &s.Pending}, {Unknown, &s.Unknown}, {Held, &s.Held}, {Blocked, &s.Blocked}, {Failed, &s.Failed},
	}
}
