package fleet

import (
	"context"
	"io"
	"time"
)

// Keeper looks after a cluster's data and its CA. It works on voters.
type Keeper interface {
	// Backup streams a copy of the store, which holds the CA's key.
	Backup(ctx context.Context, to io.Writer) error
	// Snapshot writes a backup to the voter's own disk. The reason is a word for its name, and each has its own retention.
	Snapshot(ctx context.Context, reason string) (Snapshot, error)
	// Recover makes this node the only voter of a cluster that has no quorum. Unless confirmed, it only says why it would not, or the risk.
	Recover(ctx context.Context, confirmed bool) (Contents, error)
	// Rotate starts replacing the CA, or changes the terms of the rotation under way.
	Rotate(ctx context.Context, terms RotationTerms) error
	// Rotation is zero when none is under way.
	Rotation(ctx context.Context) (RotationProgress, error)
}

// Snapshot is a backup on a voter's own disk.
type Snapshot struct {
	Path   string    `json:"path"`
	Reason string    `json:"reason"`
	Taken  time.Time `json:"taken_at"`
}

// Contents says what a backup holds.
type Contents struct {
	Taken    time.Time `json:"taken_at"`
	Node     string    `json:"node"`
	Revision int64     `json:"revision"`
	// Stale is set if the node had no quorum, so that its copy may have been behind.
	Stale   bool     `json:"stale,omitempty"`
	Keys    int      `json:"keys"`
	Members []string `json:"members"`
	Tokens  int      `json:"tokens"`
}

// Phase is a step in the replacement of the CA.
type Phase string

// The phases, in order.
const (
	Trusting Phase = "trusting"
	Renewing Phase = "renewing"
	Dropping Phase = "dropping"
)

// Text says what happens in the phase.
func (p Phase) Text() string {
	return string(p) + map[Phase]string{Trusting: " the new CA", Renewing: " certificates", Dropping: " the old CA"}[p]
}

// RotationTerms say whom a rotation waits for.
type RotationTerms struct {
	// Patience is how long each phase waits for members that are off. Zero is the default, or no change.
	Patience Duration `json:"patience,omitempty"`
	// Force waits for no member that is off, and only briefly for a client that is alive.
	Force bool `json:"force,omitempty"`
}

// RotationProgress says how far a rotation has got.
type RotationProgress struct {
	Phase Phase `json:"phase,omitempty"`
	// Waiting are the live members that have yet to finish the phase, and Absent the others that have not.
	Waiting []string `json:"waiting,omitempty"`
	Absent  []string `json:"absent,omitempty"`
	// Until is when the phase goes on without the absent ones. It is zero for never.
	Until time.Time `json:"until,omitzero"`
}
