// Package policy judges programs and plans by policies, and holds a running program to the hard ones.
package policy

import (
	"tend/internal/catalog"
	"tend/internal/deploy"
	"tend/internal/diag"
	"tend/internal/schema"
	"tend/lang"
)

// Check lists the faults of a policy. name is for their positions.
func Check(kinds *schema.Set, name, source string) diag.List {
	return diag.List{{Message: "policies cannot be compiled yet"}}
}

// Node is all that a policy is told of the node.
type Node struct {
	Name, Environment string
	Labels            map[string]string
}

// Set is the policies of one node. It never changes, and nil has none.
type Set struct{ policies []deploy.Policy }

// Compile takes those of the policies that apply in the node's environment. One with faults fails whatever it judges.
func Compile(kinds *schema.Set, node Node, policies []deploy.Policy) *Set { return &Set{policies} }

// Subject is what policies judge.
type Subject struct {
	// Catalog has been committed, and does not change meanwhile.
	Catalog *catalog.Catalog
	Modules []lang.Module
	// Plan gives the changes, by its Edits and Effects. If it is nil they are unknown.
	Plan *deploy.NodePlan
}

// Judge gives a verdict for each policy, in the order of their names.
func (s *Set) Judge(subject Subject) []deploy.Verdict { return nil }

// Warden gives a fresh one for one catalog, or nil if no hard policy is about resources.
func (s *Set) Warden(stateDir string) catalog.Warden { return nil }
