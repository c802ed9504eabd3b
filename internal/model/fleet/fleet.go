// Package fleet is what the language, the engine and the kinds know of the cluster.
package fleet

// Link is a node's way to its peers. Kinds are made before the node has
// started, so its fields are set late, but before anything is evaluated or run.
// A lone node has one too, as a cluster of one.
type Link struct {
	Board  Board
	Roster Roster
	Seats  Seats
}
