// Package cluster joins a node to its peers. It is the only importer of etcd.
package cluster

import (
	"context"
	"log/slog"
	"path/filepath"
	"time"

	"tend/cluster/internal/board"
	"tend/cluster/internal/seats"
	"tend/internal/fleet"
)

// Config describes a node.
type Config struct {
	StateDir, Name string
	Labels         map[string]string
	Log            *slog.Logger
	// Lasting is set in a daemon. Any other node is only ever a client.
	Lasting bool
	// ReadOnly is set when the node must not post, campaign or lock, as in a plan or an audit.
	ReadOnly bool
	// ExportGrace is negative for never.
	ExportGrace time.Duration
}

// Node is this process's part in the cluster.
type Node struct {
	board *board.Board
	seats *seats.Seats
}

// Start takes up the node's part. A lone node starts no etcd and opens no port.
func Start(_ context.Context, config Config) (*Node, error) {
	self := fleet.Member{Name: config.Name, Role: fleet.Voter, Alive: true, Labels: config.Labels}
	posts, err := board.Open(board.Config{
		Self: self, Dir: filepath.Join(config.StateDir, "known"), Grace: config.ExportGrace, ReadOnly: config.ReadOnly, Log: config.Log,
	})
	if err != nil {
		return nil, err
	}
	return &Node{board: posts, seats: seats.New(seats.Config{
		Node: config.Name, Dir: filepath.Join(config.StateDir, "seats"), Lasting: config.Lasting, ReadOnly: config.ReadOnly, Log: config.Log,
	})}, nil
}

// Link gives what the language, the engine and the kinds use.
func (n *Node) Link() fleet.Link {
	return fleet.Link{Board: n.board, Roster: n.board.Roster(), Seats: n.seats}
}

// Close ends the node's part. It stays a member.
func (n *Node) Close() error {
	n.seats.Close()
	return n.board.Close()
}
