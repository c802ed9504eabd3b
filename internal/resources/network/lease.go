package network

import (
	"cmp"
	"errors"
	"log/slog"
	"net/netip"
	"sync"
	"time"

	"tend/internal/host/netlink/netwatch"
	"tend/internal/host/netlink/rtnl"
	"tend/internal/model/schema"
	"tend/resource"
)

// renewals is how often an address is renewed within its lifetime.
const renewals = 4

// allowance says how long an address may live.
type allowance struct {
	// lifetime is the declared one, or zero.
	lifetime time.Duration
	// tenure is nil for an address that depends on no seat.
	tenure func() time.Duration
}

func (s *addressSpec) allowance() allowance { return allowance{s.lifetime(), s.tenure} }

// grant gives the lifetime for a renewal that is made now, or zero if there must be none.
// An address on a seat lives for as long as that is proven, rounded up to the kernel's whole seconds.
func (t allowance) grant() time.Duration {
	if t.tenure == nil {
		return t.lifetime
	}
	left := t.tenure()
	if left > longestLifetime {
		// A lone node's seat has no end.
		return cmp.Or(t.lifetime, shortestLifetime)
	}
	return min((left + time.Second - 1).Truncate(time.Second), cmp.Or(t.lifetime, longestLifetime))
}

func (t allowance) interval() time.Duration { return max(t.grant(), time.Second) / renewals }

// leases renews floating addresses. It does so beside the scheduler, so that a
// renewal is no repair, and goes on while the resource is blocked or the workers are busy.
type leases struct {
	kernel    *netwatch.Mirror
	announcer *announcer

	// mu is held through a renewal, so none follows a release.
	mu   sync.Mutex
	held map[resource.ID]*lease
}

type terms struct {
	link     string
	cidr     netip.Prefix
	lifetime time.Duration
	// seated is set for an address with `while`.
	seated bool
}

type lease struct {
	terms
	allowance allowance
	log       *slog.Logger
	timer     *time.Timer
	// announces has the next renewal repeat the announcement, in case the first was lost.
	announces bool
}

func (a *addressStep) terms() terms {
	if a.spec.State == absent {
		return terms{}
	}
	return terms{a.spec.Interface, a.want.CIDR, a.spec.lifetime(), a.spec.tenure != nil}
}

// review ends a lease that the spec no longer calls for, and takes over an address that is already there.
func (l *leases) review(a *addressStep) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if current := l.held[a.env.ID]; current != nil && current.terms == a.terms() {
		current.allowance = a.spec.allowance() // It may be another election's now.
		return
	}
	l.end(a.env.ID)
	if a.have != nil && len(a.changes()) == 0 {
		l.begin(a, 0)
	}
}

// hold starts the lease of an address that has just been given its full lifetime.
func (l *leases) hold(a *addressStep) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.end(a.env.ID)
	l.begin(a, a.spec.allowance().interval())
}

func (l *leases) release(id resource.ID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.end(id)
}

func (l *leases) begin(a *addressStep, firstRenewal time.Duration) {
	if a.spec.State == absent || !a.spec.floats() || !a.env.Daemon || a.env.DryRun {
		return
	}
	if l.held == nil {
		l.held = map[resource.ID]*lease{}
	}
	id, fresh := a.env.ID, &lease{terms: a.terms(), allowance: a.spec.allowance(), log: a.env.Log, announces: a.spec.Announce && a.takes()}
	fresh.timer = time.AfterFunc(firstRenewal, func() { l.tick(id, fresh) })
	l.held[id] = fresh
}

func (l *leases) end(id resource.ID) {
	if current := l.held[id]; current != nil {
		current.timer.Stop()
		delete(l.held, id)
	}
}

func (l *leases) tick(id resource.ID, due *lease) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.held[id] != due {
		return
	}
	if err := schema.Guard(func() error { return l.renew(due) }); err != nil && !errors.Is(err, rtnl.ErrNoLink) {
		due.log.Warn("cannot renew the address", "error", err)
	}
	due.timer.Reset(due.allowance.interval())
}

// renew does not bring back an address that has gone. That is a repair, and for the engine to decide on.
func (l *leases) renew(due *lease) error {
	link, err := l.kernel.Link(due.link)
	if err != nil {
		return err
	}
	have, err := find(l.kernel, link.Index, due.cidr)
	if have == nil || have.Lifetime == 0 {
		return err
	}
	// Nothing comes between this and the kernel, since the process may be frozen at any point.
	lifetime := due.allowance.grant()
	if lifetime == 0 {
		return nil
	}
	if err = l.kernel.Change(rtnl.PutAddress(renewed(*have, lifetime))); err == nil && due.announces {
		due.announces = false
		l.announcer.announce(due.log, link, due.cidr.Addr())
	}
	return err
}
