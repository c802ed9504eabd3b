package seats

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"tend/internal/cluster/etcdtest"
	"tend/internal/cluster/store"
	"tend/internal/model/fleet"
)

const vip = "vip"

// peer is one node's Seats.
type peer struct {
	*Seats
	t *testing.T
	// suspended is added to its clock.
	suspended atomic.Int64
}

func newPeer(t *testing.T, server *etcdtest.Server, name string, adjust ...func(*Config)) *peer {
	t.Helper()
	config := Config{Node: name, Dir: t.TempDir(), Lasting: true, Log: slog.New(slog.DiscardHandler)}
	if server != nil {
		config.Conn = server.Conn(name)
	}
	for _, change := range adjust {
		change(&config)
	}
	p := &peer{t: t}
	p.Seats = newWithClock(config, func() instant { return sinceBoot() + instant(p.suspended.Load()) })
	t.Cleanup(p.Close)
	return p
}

// die ends the peer with no word to the store.
func (p *peer) die() { p.shutDown() }

func (p *peer) await(what string, holds func() bool) {
	p.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.t.Fatalf("%s: not %s: %+v %+v", p.config.Node, what, p.Standing(vip), p.lockState())
		}
	}
}

// stand returns once the peer has its place in the queue.
func (p *peer) stand(seats int) *peer {
	p.t.Helper()
	p.Stand(vip, fleet.Candidacy{Seats: seats, Eligible: true})
	p.await("queued", func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		return p.elections[vip].queued && p.elections[vip].settled
	})
	return p
}

func (p *peer) awaitLeading() (standing fleet.Leadership) {
	p.t.Helper()
	p.await("leading", func() bool {
		standing = p.Standing(vip)
		return standing.Leading
	})
	return standing
}

func (p *peer) awaitLeaders(want ...string) {
	p.t.Helper()
	p.await(fmt.Sprint("led by ", want), func() bool {
		standing := p.Standing(vip)
		return slices.Equal(standing.Leaders, want) && standing.Leading == slices.Contains(want, p.config.Node)
	})
}

func clientOf(t *testing.T, server *etcdtest.Server) *clientv3.Client {
	t.Helper()
	client, err := etcdtest.Connect(server.Endpoint())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close() })
	return client
}

// plant writes another node's key, under a lease of that many seconds, or none.
func plant(t *testing.T, server *etcdtest.Server, key store.Own, value string, seconds int64) {
	t.Helper()
	client, lease := clientOf(t, server), clientv3.NoLease
	if seconds > 0 {
		granted, err := client.Grant(context.Background(), seconds)
		if err != nil {
			t.Fatal(err)
		}
		lease = granted.ID
	}
	if _, err := client.Put(context.Background(), key.Key(), value, clientv3.WithLease(lease)); err != nil {
		t.Fatal(err)
	}
}
