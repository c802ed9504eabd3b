// Package seats holds elections and cluster-wide locks.
package seats

import (
	"log/slog"

	"tend/cluster/internal/store"
)

// Config is what Seats need.
type Config struct {
	// Conn is nil for a lone node, which leads its own elections.
	Conn *store.Conn
	Node string
	// Dir is a private folder. It may not exist yet.
	Dir string
	// Lasting is set in a daemon, and ReadOnly in a plan or an audit.
	Lasting, ReadOnly bool
	Log               *slog.Logger
}

// Seats is a fleet.Seats.
type Seats struct{}

// New does not wait for the store.
func New(Config) *Seats { return &Seats{} }

// Close gives up every seat and lock that may be given up.
func (*Seats) Close() {}
