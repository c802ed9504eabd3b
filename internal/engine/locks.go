package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"tend/internal/engine/sched"
	"tend/internal/model/fleet"
	"tend/internal/model/report"
	"tend/resource"
)

const (
	// unusedPatience is how long a lock is kept for a resource that cannot start, as when an ancestor has failed since it asked.
	unusedPatience = 5 * time.Second
	// outagePatience is how long a single pass waits for a cluster that is out of touch.
	outagePatience = 5 * time.Second
)

var errNeedsLock = errors.New("needs a cluster-wide lock")

// clusterLock is a lock that spans the cluster.
//
// A run that finds something to change, and lacks the lock, ends there and is parked. The node then
// queues. Once it has made a change, it keeps the lock until the lock's resources and all probes after them are right.
type clusterLock struct {
	name    string
	members map[*member]struct{}
	state   fleet.LockState
	// asked is set from Lock until Unlock, and used once the host may have changed under the lock.
	asked, used bool
	grantedAt   sched.Time
	// inTouchAt is when the cluster was last not known to be out of touch.
	inTouchAt sched.Time
	// obstacle is what keeps a used lock from being given up.
	obstacle resource.ID
}

func (e *Engine) lockNamed(name string) *clusterLock {
	if e.locks[name] == nil {
		e.locks[name] = &clusterLock{name: name, members: map[*member]struct{}{}, inTouchAt: e.now()}
	}
	return e.locks[name]
}

// joinLock follows a change of a member's spec. One that is parked stays so, and keeps its place in the queue.
func (e *Engine) joinLock(m *member) {
	m.leaveLock()
	if m.Spec.Known() && m.Spec.Common.Lock.Cluster {
		m.lock = e.lockNamed(m.Spec.Common.Lock.Name)
		m.lock.members[m] = struct{}{}
	}
}

func (m *member) leaveLock() {
	if m.lock != nil {
		delete(m.lock.members, m)
		m.lock = nil
	}
}

func (e *Engine) reviewLocks(news bool) {
	if news {
		e.hearOfLocks()
	}
	for name, l := range e.locks {
		switch waiter := l.waiter(); {
		case l.state.Held && !e.isDoneWith(l):
		case l.state.Held || l.asked && waiter == nil:
			e.unlock(l)
		case !l.asked && waiter != nil:
			l.asked = true
			e.seats.Lock(name, waiter.Spec.Common.Lock.Count)
			e.hearOfLocks()
		case len(l.members) == 0:
			delete(e.locks, name)
		}
	}
}

func (e *Engine) hearOfLocks() {
	var states map[string]fleet.LockState
	states, e.locksKnown = e.seats.Locks()
	for name := range states {
		e.lockNamed(name)
	}
	for name, l := range e.locks {
		was := l.state
		if l.state = states[name]; e.locksKnown && !was.Unreachable {
			l.inTouchAt = e.now()
		}
		switch {
		case l.state.Held && !was.Held:
			e.takeLock(l)
		case was.Held && !l.state.Held:
			l.asked, l.used = false, false
		case len(l.state.Holders) > 0 && len(was.Holders) == 0 && !l.state.Held:
			e.config.Log.Info("waiting for a lock", "lock", name, "holders", strings.Join(l.state.Holders, ","))
		}
	}
}

func (e *Engine) takeLock(l *clusterLock) {
	// One that was not asked for is an earlier process's, which may have left the host unhealthy.
	l.used, l.asked, l.grantedAt = !l.asked, true, e.now()
	e.config.Log.Info("holding a lock", "lock", l.name)
	for m := range l.members {
		if m.parked {
			e.scheduler.Resume(m.id)
		}
	}
}

func (e *Engine) unlock(l *clusterLock) {
	if l.state.Held {
		e.config.Log.Info("released a lock", "lock", l.name)
	}
	e.seats.Unlock(l.name)
	l.state, l.asked, l.used = fleet.LockState{}, false, false
	for m := range l.members {
		m.parked = false
	}
}

// waiter gives the parked member with the strictest count, or nil.
func (l *clusterLock) waiter() (waiter *member) {
	for m := range l.members {
		if m.parked && (waiter == nil || m.Spec.Common.Lock.Count < waiter.Spec.Common.Lock.Count) {
			waiter = m
		}
	}
	return waiter
}

func (e *Engine) isDoneWith(l *clusterLock) bool {
	l.obstacle = resource.ID{}
	busy, running := false, false
	for m := range l.members {
		status := e.scheduler.Status(m.id)
		if running = running || status.Running; status.Waiting || m.parked || l.used && (m.last.outcome == report.Failed || m.faulted) {
			busy, l.obstacle = true, m.id
		}
	}
	switch {
	case !l.used:
		return !running && (!busy || e.reached(l.grantedAt+unusedPatience))
	case busy || len(l.members) == 0 && e.held:
		return false
	}
	for _, probe := range e.probesAfter(l) {
		if !probe.succeeded || probe.last.outcome == report.Failed {
			l.obstacle = probe.id
			return false
		}
	}
	return true
}

func (e *Engine) probesAfter(l *clusterLock) (probes []*member) {
	var ids []resource.ID
	for m := range l.members {
		ids = append(ids, m.id)
	}
	slices.SortFunc(ids, resource.ID.Compare)
	for _, id := range e.scheduler.Descendants(ids) {
		if m := e.members.Get(id); m != nil && m.isMonitor() && !m.isElection() {
			probes = append(probes, m)
		}
	}
	return probes
}

// finishLocked follows a run that may have needed a cluster-wide lock.
func (e *Engine) finishLocked(t *task) {
	l, m := t.lock, t.member
	if m.parked = errors.Is(t.err, errNeedsLock); m.parked && l.state.Held {
		e.scheduler.Resume(m.id)
	}
	if t.touched && l.state.Held {
		// An earlier pass says nothing now, and neither does one that tolerates a failure.
		l.used = true
		for _, probe := range e.probesAfter(l) {
			e.startOver(probe)
		}
	}
}

// awaitsLock keeps a single pass going while it waits for its turn, or may hold a lock from the last pass and not know it yet.
func (e *Engine) awaitsLock() bool {
	for _, l := range e.locks {
		if !e.locksKnown || l.state.Unreachable {
			if !e.reached(l.inTouchAt + outagePatience) {
				return true
			}
		} else if l.asked && !l.state.Held {
			return true
		}
	}
	return false
}

// dropUnusedLocks is for the end of the process. A lock that has been used outlasts it.
func (e *Engine) dropUnusedLocks() {
	for _, l := range e.locks {
		if l.asked && !l.used {
			e.seats.Unlock(l.name)
		}
	}
}

func (l *clusterLock) describe(m *member) string {
	waits := fmt.Sprintf("waits for the lock %q", l.name)
	switch state := l.state; {
	case state.Held && l.obstacle != (resource.ID{}):
		return fmt.Sprintf("holds the lock %q until %s is right", l.name, l.obstacle)
	case !m.parked:
		return ""
	case state.Unreachable:
		return waits + ": out of touch with the cluster"
	case len(state.Holders) == 0:
		return waits
	case state.Ahead == 0:
		return waits + ", held by " + strings.Join(state.Holders, ", ")
	default:
		return fmt.Sprintf("%s, held by %s, behind %s", waits, strings.Join(state.Holders, ", "), report.Plural(state.Ahead, "other node"))
	}
}
