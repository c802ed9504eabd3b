// Package cluster joins a node to its peers. It is the only importer of etcd.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"tend/internal/cluster/board"
	"tend/internal/cluster/registry"
	"tend/internal/cluster/seats"
	"tend/internal/model/fleet"
)

// Node is this process's part in the cluster.
type Node struct {
	board *board.Board
	seats *seats.Seats
	// member is nil for a lone node.
	member *member
}

// Start takes up the node's part. It waits for the cluster only to join it. A lone node starts no etcd and opens no port.
func Start(ctx context.Context, config Config) (*Node, error) {
	settings, err := registry.Amend(registry.Defaults(), config.Settings)
	if err != nil {
		return nil, err
	}
	d, err := prepare(ctx, config)
	if err != nil {
		return nil, err
	}
	n, dir := &Node{}, config.StateDir
	posts := board.Config{
		Self: fleet.Member{Name: config.Name, Role: fleet.Voter, Alive: true, Labels: config.Labels}, ReadOnly: config.ReadOnly, Log: config.Log,
	}
	if d.isMember() {
		if n.member, err = openMember(config, d); err != nil {
			return nil, err
		}
		if !config.ReadOnly {
			// What the node posted while it was alone must not come back when it leaves. Failing that does no other harm.
			_ = os.RemoveAll(filepath.Join(dir, "known"))
		}
		dir, settings = string(n.member.home), d.Charter.Settings
		// The node's key is new for each membership.
		posts.Conn, posts.Cluster, posts.Self = n.member.conn, d.Node.Key, d.Node.Member(true)
	}
	posts.Dir, posts.Grace = filepath.Join(dir, "known"), time.Duration(cmp.Or(config.Settings.ExportGrace, settings.ExportGrace))
	if n.board, err = board.Open(posts); err != nil {
		n.member.close()
		return nil, err
	}
	if n.member != nil && config.Lasting && config.Settings.ExportGrace == 0 {
		n.member.workers.Go(func() { n.member.followGrace(settings.ExportGrace, n.board.SetGrace) })
	}
	n.seats = seats.New(seats.Config{
		Conn: posts.Conn, Node: config.Name, Dir: filepath.Join(dir, "seats"), Lasting: config.Lasting, ReadOnly: config.ReadOnly, Log: config.Log,
	})
	return n, nil
}

// prepare gives the dossier to start with. Only a daemon changes it.
func prepare(ctx context.Context, config Config) (dossier, error) {
	h := homeIn(config.StateDir)
	d, err := h.load()
	switch {
	case err != nil:
		return d, err
	case d.isMember() && d.Node.Name != config.Name:
		return d, fmt.Errorf("this node is in its cluster as %s, not %s; to rename it, leave and join again", d.Node.Name, config.Name)
	case !config.Lasting && d.Departed == removed:
		return d, errors.New("this node has been removed from its cluster; join again, or let it run alone with: tend cluster leave")
	case !config.Lasting:
		return d, nil
	}
	before := d
	if d, err = enter(ctx, config); err != nil || !d.isMember() || before.isMember() {
		return d, err
	}
	// Only one that was a member already can start on a full disk.
	return d, h.save(d)
}

// Link gives what the language, the engine and the kinds use.
func (n *Node) Link() fleet.Link {
	return fleet.Link{Board: n.board, Roster: n.board.Roster(), Seats: n.seats}
}

// IsMember is false for a lone node.
func (n *Node) IsMember() bool { return n.member != nil }

// Outdated is closed if the node finds that it was removed before it started. The next Start deals with that.
func (n *Node) Outdated() <-chan struct{} {
	if n.member == nil {
		return nil
	}
	return n.member.outdated
}

// Close ends the node's part. It stays a member.
func (n *Node) Close() error {
	n.seats.Close()
	defer n.member.close()
	return n.board.Close()
}
