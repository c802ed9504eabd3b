// Package inner is what package resource must name, and does not promise.
package inner

import "time"

// Env is what a run tells only the built-in kinds.
type Env struct {
	// Noticed is set when nothing but a watch's event led to the run. That may be the echo of its last one.
	Noticed bool
	// Preview is set for a dry run beside a live engine, which has a resource of the
	// same ID. It must leave alone whatever the kind keeps in memory for that one.
	Preview bool
	// Imminent is set for a Capture that comes between a check and its apply, and
	// again before each later one. It need cover only what is about to change.
	Imminent bool
	// Quick is set while other resources wait on this run. See core.ErrSlow.
	Quick bool
	// Collected is set for another node's export, whose failure must not spread to its batch.
	Collected bool
	// MayPurge is clear while nothing may be deleted for being undeclared.
	MayPurge bool

	// Manages reports whether the program claims path, or anything beneath it.
	Manages func(path string) bool
	// Claims reports whether the program claims path itself. It tells a managed
	// directory from one that only leads to managed paths.
	Claims func(path string) bool
	// Wants reports whether a resource that is not absent owns a claim other than a path.
	Wants func(class, name string) bool

	// Scaffolding is set for an undo or a rollback.
	Scaffolding Scaffolding

	// Tenure is set for a resource with `while`. It gives how much longer the seat is sure to be
	// this node's, or zero. It may be kept, and called at any time.
	Tenure func() time.Duration
}

// Scaffolding is the folders and files that tend has made, and that their makers' undos have had to leave
// because others were using them. The undo that empties one removes it.
type Scaffolding interface {
	Has(path string) bool
	Leave(path string)
	// Drop is for a path that has gone.
	Drop(path string)
}

// The classes of claim that mean something to the catalog. Their names are absolute, clean paths.
const (
	PathClass       = "path"
	ContentClass    = "content"
	EntriesClass    = "entries"
	UndeclaredClass = "content by a purge"
	// AbsenceClass is only for Wants, which then tells whether an absent resource owns the path.
	AbsenceClass = "absence"
)
