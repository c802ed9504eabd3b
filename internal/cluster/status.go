package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"tend/internal/base/routine"
	"tend/internal/cluster/store"
	"tend/internal/model/fleet"
)

// Footing says how the node stands with its cluster, without asking it. It is nil for a lone node.
func (n *Node) Footing() *fleet.Footing {
	m := n.member
	if m == nil {
		return nil
	}
	d, _ := m.current()
	contact, _ := m.conn.Contact()
	f := &fleet.Footing{
		Role: d.Node.Role, External: d.External.given(), Departed: string(d.Departed),
		Connected: contact.Endpoint != "" && d.Departed == "", KnownAt: n.board.KnownAt(),
	}
	if f.Connected {
		f.Endpoint = contact.Endpoint
	} else if !f.KnownAt.IsZero() {
		f.StaleFor = time.Since(f.KnownAt).Round(time.Millisecond).Seconds()
	}
	if f.Warnings = m.saver.Warnings(); d.Departed != "" {
		return f
	}
	if contact.Err != nil {
		f.Error = contact.Err.Error()
	}
	if f.External {
		return f
	}
	for _, peer := range d.Charter.Directory.Voters() {
		if f.Voters++; !peer.Down && !d.isMoving(peer) && (peer.Name != d.Node.Name || m.isServing()) {
			f.VotersAlive++
		}
	}
	f.Snapshot, f.Rotation = m.lastSnapshot(), d.Charter.Rotation.Phase
	f.Warnings = append(f.Warnings, m.warnings(d, f)...)
	return f
}

// isServing is false until the node's own member has caught up. The others take a while to call it down, and an upgrade goes by the count.
func (m *member) isServing() bool {
	server := m.server.Load()
	return server != nil && routine.IsClosed(server.Etcd().ReadyNotify())
}

// isMoving reports whether a peer is this node, at an address that it has left. Two voters that both move meanwhile lose each other.
func (d dossier) isMoving(peer store.Peer) bool {
	return peer.Name == d.Node.Name && peer.Address != d.Address
}

func (m *member) warnings(d dossier, f *fleet.Footing) (warnings []string) {
	if slices.ContainsFunc(d.Charter.Directory.Peers, d.isMoving) {
		warnings = append(warnings, "raft has yet to hear of this voter's new address; move no other until it has")
	}
	switch {
	case f.Voters < 3:
		warnings = append(warnings, "too few voters to fail over: that takes three, so three nodes that have --listen and may vote")
	case f.Connected && 2*(f.VotersAlive-1) <= f.Voters:
		warnings = append(warnings, fmt.Sprintf("too few voters to fail over: %d of %d are alive, and losing one more loses the quorum", f.VotersAlive, f.Voters))
	}
	if contact, _ := m.conn.Contact(); !f.Connected && !errors.Is(contact.Err, store.ErrNewer) {
		warnings = append(warnings, "to see which voters answer, run: tend cluster members; if most are gone for good, run on one that is left: tend cluster recover")
	}
	if expires := m.credentials.Holder().Expires; time.Now().After(expires) {
		warnings = append(warnings, "this node's certificate expired at "+expires.Format(time.RFC3339)+"; check the clock, or restart with --join and a new token")
	}
	if f.Role != fleet.Client && usesProxy(d.Charter.Directory.Peers) {
		warnings = append(warnings, "HTTPS_PROXY applies to raft's connections; list the voters in NO_PROXY")
	}
	// gRPC passes on only the text of a failed handshake.
	if strings.Contains(f.Error, "unknown authority") || strings.Contains(f.Error, "unknown certificate authority") {
		warnings = append(warnings, "the cluster's CA may have been replaced while this node was away; restart it with --join and a new token")
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.snapshotErr != nil {
		warnings = append(warnings, m.snapshotErr.Error())
	}
	if m.voterErr != nil {
		warnings = append(warnings, "cannot serve as a "+string(f.Role)+": "+m.voterErr.Error())
	}
	return warnings
}

// usesProxy is about etcd's transport between voters, which cannot be told to ignore the environment.
func usesProxy(peers []store.Peer) bool {
	return slices.ContainsFunc(peers, func(peer store.Peer) bool {
		proxy, _ := http.ProxyFromEnvironment(&http.Request{URL: new(store.RaftURL(peer.Address))})
		return proxy != nil
	})
}

// AwaitContact waits until the cluster knows that the daemon is alive, but only as long after the start as a healthy cluster needs.
func (n *Node) AwaitContact(ctx context.Context) {
	if m := n.member; m != nil {
		routine.Doze(ctx, time.Until(m.began.Add(2*m.conn.Timing().Request())), m.shown)
	}
}
