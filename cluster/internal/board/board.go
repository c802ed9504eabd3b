// Package board carries exports and shares between nodes, and keeps the last that was known of them.
package board

import (
	"log/slog"
	"time"

	"tend/cluster/internal/store"
	"tend/internal/fleet"
)

// Config is what a Board needs.
type Config struct {
	// Conn is nil for a lone node, which sees only what it posts itself.
	Conn *store.Conn
	// Self is the whole roster of a lone node.
	Self fleet.Member
	// Dir is a private folder for what is last known. It may not exist yet.
	Dir string
	// Grace stands in for fleet.DefaultGrace. It is negative for never.
	Grace time.Duration
	// ReadOnly is set when nothing may be posted, renewed or stored.
	ReadOnly bool
	Log      *slog.Logger
}

// Board is a fleet.Board.
type Board struct{ fleet.Board }

// Open loads what was last known, and does not wait for the store.
func Open(Config) (*Board, error) { return &Board{}, nil }

// Roster gives the cluster's members.
func (*Board) Roster() fleet.Roster { return nil }

// KnownAt gives when what is followed was last known to be current, across restarts too, or zero if it never was.
func (*Board) KnownAt() time.Time { return time.Time{} }

// Close stores what is known. What the node has posted stays, for its grace.
func (*Board) Close() error { return nil }
