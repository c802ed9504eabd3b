package sched

import "slices"

// lock limits how many of the nodes that name it run at once.
type lock struct {
	name string
	// counts has each holder's own limit; the strictest applies.
	counts  []int
	waiters []*node
}

func (l *lock) admits(limit int) bool {
	return len(l.counts) < limit && (len(l.counts) == 0 || len(l.counts) < slices.Min(l.counts))
}

// acquire takes the node's lock, or else leaves the node waiting for it and gives nil.
func (s *Scheduler) acquire(n *node) *lock {
	task := n.Value.task
	l := s.locks[task.Lock]
	if l == nil {
		l = &lock{name: task.Lock}
		s.locks[task.Lock] = l
	}
	if l.admits(task.LockCount) {
		l.counts = append(l.counts, task.LockCount)
		return l
	}
	if len(l.waiters) == 0 {
		s.contended = append(s.contended, l)
	}
	n.Value.queued = true
	l.waiters = append(l.waiters, n)
	return nil
}

func (s *Scheduler) unlock(l *lock, limit int) {
	i := slices.Index(l.counts, limit)
	l.counts = slices.Delete(l.counts, i, i+1)
	s.dropIfFree(l)
}

func (s *Scheduler) dropIfFree(l *lock) {
	if len(l.counts)+len(l.waiters) == 0 {
		delete(s.locks, l.name)
	}
}

// wakeLockWaiters requeues one waiter of each lock that has room, so that a long queue is not stirred up at each release.
func (s *Scheduler) wakeLockWaiters() {
	if len(s.candidates) > 0 {
		return
	}
	s.contended = slices.DeleteFunc(s.contended, func(l *lock) bool {
		for len(l.waiters) > 0 {
			n := l.waiters[0]
			stillWaits := n.Value.ready() && n.Value.task.Lock == l.name
			if stillWaits && (!l.admits(n.Value.task.LockCount) || s.laneOf(n).busy()) {
				return false
			}
			l.waiters[0], l.waiters = nil, l.waiters[1:]
			n.Value.queued = false
			if s.reconsider(n); stillWaits {
				break
			}
		}
		s.dropIfFree(l)
		return len(l.waiters) == 0
	})
}

// busy reports whether a new ticket would have to wait its turn.
func (l *lane) busy() bool { return len(l.tickets) >= l.free }
