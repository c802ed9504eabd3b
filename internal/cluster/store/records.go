package store

import (
	"encoding/json"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"tend/internal/model/fleet"
)

// Epoch is one unbroken history of the store. A restore or a recovery starts
// another, in which revisions may be lower than those that nodes have seen.
type Epoch struct {
	// Base is added to a revision to give a term. It is above every term of earlier epochs.
	Base int64 `json:"base"`
	// Format is zero for the first. It is here since every node reads this key before any other, and at each probe.
	Format int `json:"format,omitempty"`
}

// Position is how far a copy of the store has got.
type Position struct {
	Epoch    Epoch `json:"epoch"`
	Revision int64 `json:"revision"`
}

// Node is what the voters have recorded of a member.
type Node struct {
	Name string `json:"name"`
	// Serial is positive, and is never given to another member. See LeaseOwner.
	Serial  int32             `json:"serial"`
	Role    fleet.Role        `json:"role"`
	Labels  map[string]string `json:"labels,omitempty"`
	Address string            `json:"address,omitempty"`
	// Key is the fingerprint of the public key that the node must prove, whatever its certificate says.
	Key string `json:"key,omitempty"`
	// Token is the ID of the token that admitted it.
	Token  string `json:"token,omitempty"`
	NoVote bool   `json:"no_vote,omitempty"`
	// RaftID is zero for a client, and is new each time that the node becomes a learner.
	RaftID uint64 `json:"raft_id,omitempty"`
	// Unfit is a RaftID that the node has given up, as when its copy of the store is damaged.
	Unfit uint64 `json:"unfit,omitempty"`
	// Leaving is set for a voter or learner that is to be removed as soon as that is safe.
	Leaving bool `json:"leaving,omitempty"`
	// Rotated is the last Step of a Rotation that the node has finished.
	Rotated string `json:"rotated,omitempty"`
}

// MayVote reports whether the node could be made a voter.
func (n Node) MayVote() bool { return !n.NoVote && !n.Leaving && n.Address != "" }

// Member gives what programs and operators see of the node.
func (n Node) Member(alive bool) fleet.Member {
	return fleet.Member{Name: n.Name, Role: n.Role, Alive: alive, Labels: n.Labels, Address: n.Address}
}

// Peer is a voter or a learner.
type Peer struct {
	Name    string     `json:"name"`
	Address string     `json:"address"`
	Role    fleet.Role `json:"role"`
	// Down is set while it does not answer the raft leader.
	Down bool `json:"down,omitempty"`
}

// Directory says where the cluster is.
type Directory struct {
	Peers []Peer `json:"peers"`
	// Spares are the addresses of the clients that are next in line to vote, for a node that finds all its peers replaced.
	Spares []string `json:"spares,omitempty"`
}

// Voters lists the peers that vote.
func (d Directory) Voters() []Peer {
	return slices.DeleteFunc(slices.Clone(d.Peers), func(peer Peer) bool { return peer.Role != fleet.Voter })
}

// Charter is what every node must know of its cluster. Each field has a key under CharterPrefix.
type Charter struct {
	Settings fleet.Settings `json:"settings"`
	// Trust has the certificate of each trusted CA, as PEM. The first signs.
	Trust     []string  `json:"trust,omitempty"`
	Directory Directory `json:"directory"`
	Rotation  Rotation  `json:"rotation,omitzero"`
}

// Take replaces the field that a key holds. It ignores other keys.
func (c *Charter) Take(key string, value []byte) error {
	switch key {
	case SettingsKey:
		return replace(&c.Settings, value)
	case TrustKey:
		return replace(&c.Trust, value)
	case RotationKey:
		return replace(&c.Rotation, value)
	case DirectoryKey:
		return replace(&c.Directory, value)
	}
	return nil
}

func replace[T any](field *T, value []byte) error {
	var fresh T
	err := json.Unmarshal(value, &fresh)
	if err == nil {
		*field = fresh
	}
	return err
}

// ErrRemoved is a voter's answer to a node that has no record, given only with a quorum.
var ErrRemoved = status.Error(codes.PermissionDenied, "this node is not a member of the cluster")
