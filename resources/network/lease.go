package network

import (
	"errors"
	"log/slog"
	"net/netip"
	"sync"
	"time"

	"tend/engine/resource"
	"tend/internal/netlink/netwatch"
	"tend/internal/netlink/rtnl"
)

// renewals is how often an address is renewed within its lifetime.
const renewals = 4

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
}

type lease struct {
	terms
	log   *slog.Logger
	timer *time.Timer
	// announces has the next renewal repeat the announcement, in case the first was lost.
	announces bool
}

func (a *addressStep) terms() terms {
	if a.spec.State == absent {
		return terms{}
	}
	return terms{a.spec.Interface, a.want.CIDR, a.want.Lifetime}
}

// review ends a lease that the spec no longer calls for, and takes over an address that is already there.
func (l *leases) review(a *addressStep) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if current := l.held[a.env.ID]; current != nil && current.terms == a.terms() {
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
	l.begin(a, a.want.Lifetime/renewals)
}

func (l *leases) release(id resource.ID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.end(id)
}

func (l *leases) begin(a *addressStep, firstRenewal time.Duration) {
	if a.terms().lifetime == 0 || !a.env.Daemon || a.env.DryRun {
		return
	}
	if l.held == nil {
		l.held = map[resource.ID]*lease{}
	}
	id, fresh := a.env.ID, &lease{terms: a.terms(), log: a.env.Log, announces: a.spec.Announce && a.takes()}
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
	if err := l.renew(due); err != nil && !errors.Is(err, rtnl.ErrNoLink) {
		due.log.Warn("cannot renew the address", "error", err)
	}
	due.timer.Reset(due.lifetime / renewals)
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
	if due.announces {
		due.announces = false
		l.announcer.announce(due.log, link, due.cidr.Addr())
	}
	return l.kernel.Change(rtnl.PutAddress(renewed(*have, due.lifetime)))
}
