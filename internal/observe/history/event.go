// Package history keeps what a node has seen and done, as a hash-chained series of events.
package history

import (
	"context"
	"time"

	"tend/internal/model/diag"
	"tend/internal/model/report"
	"tend/resource"
)

// Type says what an event is about.
type Type string

// The types.
const (
	// Resource is a drift, a repair, a failure, an undo or a recovery.
	Resource Type = "resource"
	// Reload is a program that was loaded, or with Error, refused.
	Reload Type = "reload"
	// Decision is something that a person or a rollout decided.
	Decision Type = "decision"
	// Daemon is a start, a stop, or a note on the history itself.
	Daemon Type = "daemon"
)

// Event is one thing that happened on a node. It never holds a secret.
type Event struct {
	// Seq rises by one with each of the node's events, from 1. After damage it leaps, so that none is used twice.
	Seq  uint64    `json:"seq"`
	Time time.Time `json:"time"`
	Node string    `json:"node"`
	Type Type      `json:"type"`

	Resource resource.ID     `json:"resource,omitzero"`
	Outcome  report.Outcome  `json:"outcome,omitempty"`
	Changes  []report.Change `json:"changes,omitempty"`
	Error    string          `json:"error,omitempty"`
	// Cause says why the resource was run, such as "start", "drift", "reload", "input", "refresh" or "retry".
	Cause  string         `json:"cause,omitempty"`
	Writer *Writer        `json:"writer,omitempty"`
	Source *diag.Position `json:"source,omitempty"`
	// Took is in seconds.
	Took float64 `json:"took,omitempty"`

	// Action is a verb, for the types other than Resource, and Subject is what it was done to.
	Action  string `json:"action,omitempty"`
	Subject string `json:"subject,omitempty"`
	By      string `json:"by,omitempty"`
	Reason  string `json:"reason,omitempty"`

	// Revision names the program that was running, and Run the deploy that brought it, if any.
	Revision string `json:"revision,omitempty"`
	Run      int    `json:"run,omitempty"`

	// Count is how many events this one stands for, if it tells of lost ones or has repeats folded into it.
	Count int `json:"count,omitempty"`
	// Through is the newest seq that a pruning removed.
	Through uint64 `json:"through,omitempty"`
	// Abridged is set if changes or texts were cut short.
	Abridged bool `json:"abridged,omitempty"`
	// Hash covers this event and all before it.
	Hash string `json:"hash,omitempty"`
}

// The actions of the history's notes on itself.
const (
	actionLost    = "lost"
	actionDamaged = "damaged"
	actionPruned  = "pruned"
	actionCrashed = "crashed"
)

// Writer is the process that changed a file. A drift of a file always has one.
type Writer struct {
	// Known is clear when the kernel did not say, or named several processes. Only Among is set then.
	Known bool `json:"known"`
	// Among lists those several.
	Among []Writer `json:"among,omitempty"`
	PID   int      `json:"pid,omitempty"`
	// The rest is empty where the process had ended before it could be read.
	Command    string `json:"command,omitempty"`
	Executable string `json:"executable,omitempty"`
	UID        *int   `json:"uid,omitempty"`
	User       string `json:"user,omitempty"`
	// Login is the user who logged in, before any sudo.
	Login string `json:"login,omitempty"`
}

// Query selects events. Its zero value selects the newest.
type Query struct {
	Type    Type           `json:"type,omitzero" query:"type" doc:"Only this type: resource, reload, decision or daemon."`
	Kind    string         `json:"kind,omitzero" query:"kind" doc:"Only resources of this kind."`
	Name    string         `json:"name,omitzero" query:"name" doc:"Only resources of this name."`
	Outcome report.Outcome `json:"outcome,omitzero" query:"outcome" doc:"Only this outcome."`
	Since   time.Time      `json:"since,omitzero" query:"since" doc:"Only from this time on, in RFC 3339."`
	Until   time.Time      `json:"until,omitzero" query:"until" doc:"Only before this time."`
	After   *uint64        `json:"after,omitzero" query:"after" doc:"Give the oldest events with a higher seq, rather than the newest of all."`
	Before  uint64         `json:"before,omitzero" query:"before" doc:"Only events with a lower seq."`
	Limit   int            `json:"limit,omitzero" query:"limit" doc:"How many, up to 10000. Default: 100."`
}

// Page is some events, the oldest first.
type Page struct {
	Events []Event `json:"events"`
	// More is set if the limit left some out.
	More bool `json:"more"`
}

// Verification is the result of checking the chain.
type Verification struct {
	Events uint64 `json:"events"`
	// Head is the newest event's hash. Kept elsewhere, it shows a history that was rewritten whole.
	Head   string   `json:"head"`
	Faults []string `json:"faults"`
}

// Reader gives a node's history. It is safe for concurrent use.
type Reader interface {
	Events(ctx context.Context, query Query) (Page, error)
	// Follow passes on each stored event that matches, in order, from query.After or else from now,
	// until ctx ends or each fails. A slow caller only falls behind. It ignores query.Limit.
	// An After beyond the newest event is from a history that has been replaced, and counts as 0.
	Follow(ctx context.Context, query Query, each func(Event) error) error
	Verify(ctx context.Context) (Verification, error)
}
