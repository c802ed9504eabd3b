package fleet

import (
	"context"
	"io"
)

// Relay carries a voter's questions to any node, though most listen on no port. Nothing of them passes through the store.
type Relay interface {
	// Ask is for voters. The answer fails if the node cannot be reached or falls silent, and ends with ctx.
	Ask(ctx context.Context, node string, question []byte) (answer io.ReadCloser)
	// Answer serves the voters until ctx ends. An answer's context ends when its voter has gone.
	Answer(ctx context.Context, answer Answerer)
}

// Answerer is called for each question, from a goroutine of its own.
type Answerer func(ctx context.Context, question []byte, answer io.Writer)

// The classes of own keys that the cluster itself knows.
const (
	// Alive is the class of the key that each daemon keeps under a lease. Its subject is empty, and it holds a SignOfLife.
	Alive = "alive"
	// Confided keys are read only by their own node and by voters.
	Confided = "confided"
)

// SignOfLife says that a daemon is in touch with the store.
type SignOfLife struct {
	// Life is new after each start, and each time that the node has counted as dead.
	Life string `json:"life,omitempty"`
}
