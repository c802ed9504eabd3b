package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"tend/internal/base/routine"
	"tend/internal/cluster/desk"
	"tend/internal/cluster/store"
)

// calmLookout is how many probes apart a voter with no sign of trouble looks for a later epoch.
const calmLookout = 30

// unlisted is said in place of "removed" by a node that a later epoch does not know.
const unlisted = "the cluster has been restored without this node, which joined after the backup or has been removed"

// isSuperseded reports whether the node's record, and its copy of the store, are from before a restore or a recovery.
func (d dossier) isSuperseded() bool { return d.Latest.Base > d.Epoch.Base }

func (m *member) positionAt(ctx context.Context, address string) (store.Position, error) {
	ctx, cancel := context.WithTimeout(ctx, m.conn.Timing().Probe())
	defer cancel()
	client, err := m.dial(address, m.conn.Timing())
	if err != nil {
		return store.Position{}, err
	}
	defer client.Close()
	return desk.Position.Ask(ctx, client.ActiveConnection(), struct{}{})
}

// furthest finds the latest copy of the store among the other nodes that answer.
func (m *member) furthest(ctx context.Context) (address string, best store.Position) {
	d, _ := m.current()
	others := slices.DeleteFunc(m.endpoints(d), func(address string) bool { return address == d.Address })
	positions := make([]store.Position, len(others))
	var asking sync.WaitGroup
	for i, other := range others {
		asking.Go(func() { positions[i], _ = m.positionAt(ctx, other) })
	}
	asking.Wait()
	for i, position := range positions {
		if cmp.Or(cmp.Compare(position.Epoch.Base, best.Epoch.Base), cmp.Compare(position.Revision, best.Revision)) > 0 {
			address, best = others[i], position
		}
	}
	return address, best
}

// lookOut stops a voter whose cluster has been refounded without it, since it could still form a quorum with others like it.
// Its copy goes only once the new cluster has shown the node its record.
func (m *member) lookOut() {
	if d, _ := m.current(); d.Node.RaftID == 0 || d.isSuperseded() {
		return
	}
	address, best := m.furthest(m.ctx)
	m.amend(func(d *dossier) {
		if best.Epoch.Base > d.Latest.Base {
			m.config.Log.Warn("the cluster has been restored or recovered, so this node gives up its copy of the store", "voter", address)
			d.Latest = best.Epoch
		}
	})
}

func (m *member) keepLookout() {
	for round := 1; routine.Sleep(m.ctx, m.conn.Timing().Probe()); round++ {
		d, _ := m.current()
		contact, _ := m.conn.Contact()
		if contact.Endpoint == "" || round%calmLookout == 0 || slices.ContainsFunc(d.Charter.Directory.Peers, func(peer store.Peer) bool { return peer.Down }) {
			m.lookOut()
		}
	}
}

// isDisowned reports whether an error proves that the node is no member. A voter of an earlier epoch has no say in that.
func (m *member) isDisowned(err error) bool {
	if !errors.Is(err, store.ErrRemoved) {
		return false
	}
	position, err := m.positionAt(m.ctx, store.Source(err))
	if d, _ := m.current(); err != nil || position.Epoch.Base < d.Latest.Base {
		return false
	}
	m.amend(func(d *dossier) { d.Latest = position.Epoch })
	return true
}
