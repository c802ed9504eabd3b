package seats

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"tend/internal/cluster/etcdtest"
	"tend/internal/model/fleet"
)

const restart = "restart"

func (p *peer) lockState() fleet.LockState {
	states, _ := p.Locks()
	return states[restart]
}

func (p *peer) awaitHeld() {
	p.t.Helper()
	p.await("holding", func() bool { return p.lockState().Held })
}

// queue returns once the peer waits in the store.
func (p *peer) queue(ahead int, holders ...string) {
	p.t.Helper()
	p.Lock(restart, 1)
	p.await(fmt.Sprint("behind ", holders), func() bool {
		state := p.lockState()
		p.mu.Lock()
		defer p.mu.Unlock()
		_, queued := p.lockKeys.queues[restart].find(p.lockKey(restart))
		return queued && !state.Held && state.Ahead == ahead && slices.Equal(state.Holders, holders)
	})
}

func TestALockGoesInTheOrderOfAsking(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t)
	a, b, c := newPeer(t, server, "a"), newPeer(t, server, "b"), newPeer(t, server, "c")
	a.Lock(restart, 1)
	a.awaitHeld()
	c.queue(0, "a")
	b.queue(1, "a")
	a.Unlock(restart)
	a.queue(1, "c")
	c.Unlock(restart)
	b.awaitHeld()
}

func TestAHoldOutlastsItsProcessAndAWaitDoesNot(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t)
	a, b, c := newPeer(t, server, "a"), newPeer(t, server, "b"), newPeer(t, server, "c")
	a.Lock(restart, 1)
	a.awaitHeld()
	b.queue(0, "a")
	c.queue(1, "a")
	a.Close()
	b.die()
	c.queue(0, "a")

	server.Stop()
	a = newPeer(t, server, "a")
	a.Lock(restart, 1)
	a.Unlock(restart) // It does not know yet what it holds.
	server.Resume()
	a.awaitHeld()
	server.Stop()
	a.Unlock(restart)
	c.await("out of touch", func() bool { return c.lockState().Unreachable })
	server.Resume()
	c.awaitHeld()
}

func TestNoMoreThanCountHoldALock(t *testing.T) {
	t.Parallel()
	const nodes, count, rounds = 6, 2, 5
	server := etcdtest.Start(t)
	var inside atomic.Int32
	var all sync.WaitGroup
	for i := range nodes {
		p := newPeer(t, server, fmt.Sprint("n", i))
		all.Go(func() {
			for range rounds {
				p.Lock(restart, count)
				p.waitFor(t.Context(), func() bool { return p.locks[restart].state.Held })
				if now := inside.Add(1); now > count {
					t.Errorf("%d nodes hold the lock", now)
				}
				time.Sleep(5 * time.Millisecond) // The work that the lock is for.
				inside.Add(-1)
				p.Unlock(restart)
			}
		})
	}
	all.Wait()
}
