package resource

import "tend/internal/model/core/inner"

// Related is a Spec that takes part in inferred ordering and ownership conflicts.
type Related interface {
	// Relations looks only at the spec. While a resource's fields are unknown,
	// it is called with just the name set; claims with no name are ignored.
	Relations() Relations
}

// Relations says what a resource provides and needs. A resource runs after
// those that own, edit or make what it needs.
type Relations struct {
	_ keyed

	// Owns lists what no other resource may own or edit.
	Owns []Claim
	// Edits lists what other resources may edit too, but none may own.
	Edits []Claim
	// Makes lists what the resource brings about without any exclusive right.
	Makes []Claim
	// Needs lists what must be there first. A need for a path that nothing
	// provides falls to its nearest provided ancestor.
	Needs []Claim
	// Follows is like Needs, but gives way where the order would make a cycle.
	Follows []Claim

	// Absent is set when the resource removes what it provides. It then runs
	// after the absent resources that need it.
	Absent bool
	// Tree is set when the resource writes beneath the paths it owns, so that reads there wait for it.
	Tree bool
	// Link is set when the path that the resource owns leads elsewhere. Reads of
	// it and beneath it wait for the resource, and go on following what they find.
	Link bool
}

// Claim names a thing on the host.
type Claim struct {
	// Class is the sort of thing, such as "user".
	Class string `json:"class"`
	Name  string `json:"name"`
}

// Path claims the entry at path: its existence, type and metadata.
func Path(path string) Claim { return Claim{Class: inner.PathClass, Name: path} }

// Content claims the bytes of the file at path.
func Content(path string) Claim { return Claim{Class: inner.ContentClass, Name: path} }

// User claims a local account.
func User(name string) Claim { return Claim{Class: "user", Name: name} }

// Group claims a local group.
func Group(name string) Claim { return Claim{Class: "group", Name: name} }

// IsPath reports whether the claim's name is a path.
func (c Claim) IsPath() bool { return c.Class == inner.PathClass || c.Class == inner.ContentClass }
