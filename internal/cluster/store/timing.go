package store

import "time"

// Timing gives every interval of the cluster from one: raft's heartbeat.
type Timing struct {
	Heartbeat time.Duration
}

// DefaultHeartbeat suits a local network.
const DefaultHeartbeat = 50 * time.Millisecond

// Election is how long voters go without hearing from the raft leader before they choose another.
func (t Timing) Election() time.Duration { return 10 * t.Heartbeat }

// Request is the deadline of one attempt. It outlasts a change of raft leader.
func (t Timing) Request() time.Duration { return 3 * t.Election() }

// Probe is how often a node makes sure that its voter still has a quorum.
func (t Timing) Probe() time.Duration { return 2 * t.Election() }
