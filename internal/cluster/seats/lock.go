package seats

import (
	"slices"

	"tend/internal/cluster/store"
	"tend/internal/model/fleet"
)

// lock is this node's part in one. A waiter's key hangs on its lease. A holder's has
// none: if the change took the node down with it, the others must not follow.
type lock struct {
	wanted bool
	// count is zero for a lock that was found held.
	count int
	// spent is the creation of a ticket that has been given up, and may not have gone yet.
	spent int64
	state fleet.LockState
}

// Lock implements fleet.Seats.
func (s *Seats) Lock(name string, count int) {
	s.change(func() {
		if s.locks[name] == nil {
			s.locks[name] = &lock{}
		}
		s.locks[name].wanted, s.locks[name].count = true, count
	})
}

// Unlock implements fleet.Seats.
func (s *Seats) Unlock(name string) {
	s.change(func() {
		if !s.lockKeys.known && s.lockKeys.following {
			// Nothing has been written yet, and a hold from an earlier process is still to be found.
			delete(s.locks, name)
		} else if l := s.locks[name]; l != nil {
			mine, _ := s.lockKeys.queues[name].find(s.lockKey(name))
			l.wanted, l.spent = false, mine.created
		}
	})
}

// Locks implements fleet.Seats.
func (s *Seats) Locks() (states map[string]fleet.LockState, known bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	states = map[string]fleet.LockState{}
	for name, l := range s.locks {
		if l.wanted {
			states[name] = l.state
		}
	}
	return states, s.lockKeys.known || !s.lockKeys.following
}

func (s *Seats) lockKey(name string) string {
	return store.Own{Class: lockClass, Subject: name, Node: s.config.Node}.Key()
}

func (s *Seats) owesUnlock() bool {
	for _, l := range s.locks {
		if !l.wanted {
			return true
		}
	}
	return false
}

func (s *Seats) reviewLocks(r *round) {
	if s.lockKeys.known && !s.locksAnnounced {
		s.locksAnnounced, r.news = true, true
	}
	for name, q := range s.lockKeys.queues {
		if s.locks[name] != nil {
			continue
		}
		if mine, found := q.find(s.lockKey(name)); found {
			s.locks[name] = &lock{wanted: mine.lease == 0}
		}
	}
	for name, l := range s.locks {
		state := fleet.LockState{Held: l.wanted}
		if !s.isLone() && !s.config.ReadOnly {
			state = s.queueFor(r, name, l)
		} else if !l.wanted {
			delete(s.locks, name)
		}
		was := l.state
		l.state = state
		r.news = r.news || state.Held != was.Held || state.Ahead != was.Ahead || state.Unreachable != was.Unreachable || !slices.Equal(state.Holders, was.Holders)
	}
}

// queueFor brings this node's ticket in line with what it wants, and says where that leaves it.
func (s *Seats) queueFor(r *round, name string, l *lock) (state fleet.LockState) {
	keys := s.lockKeys
	q := keys.queues[name]
	mine, queued := q.find(s.lockKey(name))
	for _, t := range q {
		switch {
		case t.key == mine.key:
		case t.lease == 0:
			state.Holders = append(state.Holders, t.node)
		case !queued || t.created < mine.created:
			state.Ahead++
		}
	}
	switch {
	case queued && (!l.wanted || mine.created == l.spent):
		l.spent = mine.created
		s.remove(keys, mine)
	case queued && mine.lease == 0:
		state.Held = true
	case !l.wanted || l.count == 0:
		if l.wanted = false; !keys.writing[mine.key] {
			delete(s.locks, name)
		}
	case !s.lease.isProven(r, keys):
		r.needsLease, state.Unreachable = true, !s.inContact()
		r.reached(r.now + s.pace.calm)
	case mine.lease != s.lease.id || mine.Room != l.count:
		r.needsLease = true
		s.put(keys, mine, claim{Room: l.count}, s.lease.id)
	default:
		if r.needsLease = true; q.front().has(mine) {
			s.put(keys, mine, mine.claim, 0)
		}
	}
	return state
}
