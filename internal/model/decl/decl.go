// Package decl is what evaluating a program yields: declarations and holds.
// Nothing in it changes once it has been handed over.
package decl

import (
	"tend/internal/model/diag"
	"tend/internal/model/value"
	"tend/resource"
)

// Site is one instance of a statement: once for each round of a loop and each
// instance of a component. Within an evaluation, the pointer is its identity
// for as long as the instance exists.
type Site struct {
	// Parent is the enclosing if, for, import or component instance, or nil.
	Parent *Site
	// Key tells the site from its siblings, and stays the same when other
	// statements are edited, so that a hold can outlast a reload.
	Key string
}

// Change says what a site declares now. Statement is nil when it declares nothing any more.
type Change struct {
	Site      *Site
	Statement *Statement
}

// Statement is what one site itself declares; what it encloses has sites of its own.
type Statement struct {
	// Resource is nil if there is none, or if its name is unknown.
	Resource *Resource
	// Collector is set for a collect statement that is not held.
	Collector *Collector
	// Edges come from arrows, from edge fields and from reading outputs. A held statement lists those it knows.
	Edges []Edge
	// Hold is set when the statement could not be evaluated. With a Resource
	// it holds that resource; without, everything that the site enclosed.
	Hold *Hold
	// Live is set when the statement, or whether it exists, depends on a live input.
	Live bool
}

// Resource is a declared resource or component instance.
type Resource struct {
	// ID has the kind's canonical form of the name.
	ID   resource.ID
	Span diag.Span
	// Component marks an instance of a component: it has no fields, and only groups its members.
	Component bool
	// Within is the enclosing component instance, or nil.
	Within *Resource
	// Fields are the kind's fields and the common ones, including those that
	// components pass down, but no edge fields and no nulls. Each fits its
	// static type. A held resource lists those that are known.
	Fields []Field
	// Reads lists the host paths that the name and fields were computed from.
	Reads []string
	// Exporter names the nodes that a collected resource came from, and is empty for any other.
	Exporter string
}

// Title names the resource in a message.
func (r *Resource) Title() string {
	if r.Exporter == "" {
		return r.ID.String()
	}
	return r.ID.String() + " (exported by " + r.Exporter + ")"
}

// Field is one field of a declaration.
type Field struct {
	Name  string
	Value value.Value
	Span  diag.Span
}

// Dependency is an input that a statement rests on.
type Dependency struct {
	// Input is as a program spells it.
	Input string
	// Field is empty if the input decides whether the statement's resource exists, or what its name is.
	Field string
}

// Edge orders two resources or component instances.
type Edge struct {
	From, To value.Ref
	Refresh  bool
	// Reads is set when the edge is there because To reads an output of From.
	Reads bool
	Span  diag.Span
}

// Hold says why a statement could not be evaluated.
type Hold struct {
	Cause *value.Unknown
	// MayDeclare reports whether the statement could turn out to declare id.
	// It is nil when the statement declares no resource whose name is unknown.
	MayDeclare func(id resource.ID) bool
	// Names reports whether the statement spells out id, in any branch. It may be nil.
	Names func(id resource.ID) bool
	// Reads lists the host paths that a statement with MayDeclare has read.
	Reads []string
}

// Chain lists the component instances around r, innermost first, for a diagnostic.
func (r *Resource) Chain() []diag.Note {
	var notes []diag.Note
	for outer := r.Within; outer != nil; outer = outer.Within {
		notes = append(notes, diag.Note{Span: outer.Span, Message: "inside " + outer.ID.String()})
	}
	return notes
}
