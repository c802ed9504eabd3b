package store

import "tend/internal/fleet"

// Epoch is one unbroken history of the store. A restore or a recovery starts
// another, in which revisions may be lower than those that nodes have seen.
type Epoch struct {
	// Base is added to a revision to give a term. It is above every term of earlier epochs.
	Base int64 `json:"base"`
}

// Node is what the voters have recorded of a member.
type Node struct {
	Name string `json:"name"`
	// Serial is positive, and is never given to another member. See LeaseOwner.
	Serial  int32             `json:"serial"`
	Role    fleet.Role        `json:"role"`
	Labels  map[string]string `json:"labels,omitempty"`
	Address string            `json:"address,omitempty"`
}
