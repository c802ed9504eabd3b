package cluster

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync"

	"go.etcd.io/etcd/api/v3/mvccpb"

	"tend/internal/base/routine"
	"tend/internal/cluster/exchange"
	"tend/internal/cluster/store"
	"tend/internal/model/fleet"
)

// Relay gives the way between voters and nodes, or nil where there are no voters.
func (n *Node) Relay() fleet.Relay {
	if n.member == nil {
		return nil
	}
	if d, _ := n.member.current(); d.External.given() {
		return nil
	}
	return relay{n.member}
}

type relay struct{ *member }

// ringKey is written to have a node dial a voter. With no voter, it is the prefix of the node's rings.
func ringKey(node, voter string) string {
	return store.Own{Class: fleet.Confided, Subject: "ring", Node: node, Name: voter}.Key()
}

// ring takes the key away at once. A watch sees it all the same.
func (m *member) ring(ctx context.Context, node string) error {
	key := ringKey(node, m.conn.Node())
	err := m.conn.Do(ctx, func(ctx context.Context, session *store.Session) error {
		_, err := session.Client.Put(ctx, key, "{}")
		if err == nil {
			_, err = session.Client.Delete(ctx, key)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("this voter cannot call it: %w", err)
	}
	return nil
}

func (r relay) Ask(ctx context.Context, node string, question []byte) io.ReadCloser {
	return r.exchange.Ask(ctx, node, question)
}

func (r relay) Answer(ctx context.Context, answer fleet.Answerer) {
	var attending sync.WaitGroup
	defer attending.Wait()
	r.conn.Follow(ctx, ringKey(r.conn.Node(), ""), func(update store.Update) {
		for _, event := range update.Events {
			if ring, ok := store.ParseOwn(string(event.Kv.Key)); ok && event.Type == mvccpb.Event_PUT {
				attending.Go(func() { r.callBack(ctx, ring.Name, answer) })
			}
		}
	})
}

// callBack dials only where the directory has the voter, and hangs up once it no longer does.
func (r relay) callBack(ctx context.Context, voter string, answer fleet.Answerer) {
	address, changed := r.addressOf(voter)
	if address == "" {
		return
	}
	client, err := r.dial(address, r.conn.Timing())
	if err != nil {
		r.config.Log.Warn("cannot call a voter back", "voter", voter, "error", err)
		return
	}
	defer client.Close()
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	go func() {
		defer hangUp()
		for now := address; now == address && routine.Doze(ctx, renewalCheck, changed); {
			now, changed = r.addressOf(voter)
		}
	}()
	exchange.Attend(ctx, client.ActiveConnection(), r.conn.Timing(), answer)
}

func (r relay) addressOf(voter string) (address string, changed <-chan struct{}) {
	d, changed := r.current()
	peers := d.Charter.Directory.Peers
	if i := slices.IndexFunc(peers, func(peer store.Peer) bool { return peer.Name == voter }); i >= 0 {
		address = peers[i].Address
	}
	return address, changed
}

// Life gives the one in the node's present sign of life, or "" before the first. changed is closed when there is another.
func (n *Node) Life() (life string, changed <-chan struct{}) {
	m := n.member
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.life, m.reborn
}

func (m *member) noteLife(life string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	close(m.reborn)
	m.life, m.reborn = life, make(chan struct{})
}
