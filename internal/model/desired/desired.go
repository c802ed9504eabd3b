// Package desired is the validated graph that the catalog builds and the engine enforces.
package desired

import (
	"strings"

	"tend/internal/base/graph"
	"tend/internal/model/value"
	"tend/resource"
)

// Graph is a whole desired state. It never has a cycle.
type Graph = graph.Graph[resource.ID, Node, Link]

// Delta is a change to a Graph.
type Delta = graph.Delta[resource.ID, Node, Link]

// Node is a resource, or the start or end of a component instance. Equal nodes ask for the same.
type Node struct {
	// Spec is nil for a component's start and end. A held resource keeps its last good one.
	Spec *Spec
	// Hold says why the node blocks its dependants.
	Hold *value.Unknown
	// Purgeable is set for a resource that a purge would delete if it left the program.
	Purgeable bool
	// Collected is set for another node's export. Its hold or failure does not block its dependants.
	Collected bool
}

// Link is an edge.
type Link struct {
	Refresh bool
	// Inferred is set when the program does not state the edge.
	Inferred bool
	// ReadsOnly is set when the reading of outputs is the edge's only reason.
	ReadsOnly bool
	// FromRepo is set when the edge's only reason is that a package may be drawn from a repository.
	FromRepo bool
}

const endSuffix = ":end"

// EndOf gives the node that follows all inside a component instance. The
// instance's own ID is the node that precedes them.
func EndOf(instance resource.ID) resource.ID {
	return resource.ID{Kind: instance.Kind + endSuffix, Name: instance.Name}
}

// Instance undoes EndOf. Any other ID comes back as it is.
func Instance(id resource.ID) (instance resource.ID, isEnd bool) {
	id.Kind, isEnd = strings.CutSuffix(id.Kind, endSuffix)
	return id, isEnd
}
