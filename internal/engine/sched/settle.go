package sched

import "slices"

// conditions says which of the Scheduler's counts include a node.
type conditions struct{ unsettled, blocking, delayed, retrying, failing, unreleased, monitor bool }

// account must follow every change to a node: it updates the counts, the timer and the work lists.
func (s *Scheduler) account(n *node) {
	st := &n.Value
	tally := func(total *int, counted *bool, now bool) {
		*total += count(now) - count(*counted)
		*counted = now
	}
	failing := st.failures > 0
	tally(&s.unsettled, &st.counted.unsettled, st.cause != 0 || st.running || st.unreleased || st.parked || failing || st.task.Hold != NotHeld)
	tally(&s.delayed, &st.counted.delayed, st.deferred || st.notBefore != 0)
	tally(&s.retrying, &st.counted.retrying, failing && st.dueAt != 0)
	tally(&s.failing, &st.counted.failing, failing)
	tally(&s.unreleased, &st.counted.unreleased, st.unreleased)
	tally(&s.monitors, &st.counted.monitor, st.task.Monitor)
	s.arm(n)
	s.reconsider(n)
}

func (s *Scheduler) addWaits(n *node, change int) {
	n.Value.waits += int32(change)
	s.reconsider(n)
}

func (s *Scheduler) reconsider(n *node) {
	st := &n.Value
	if st.blocks() != st.counted.blocking && !st.unpropagated {
		st.unpropagated = true
		s.unpropagated = append(s.unpropagated, n)
	}
	switch {
	case st.isUrgent() && !st.rushed:
		st.rushed = true
		s.urgent = append(s.urgent, n)
	case st.ready() && !st.queued:
		st.queued = true
		s.candidates = append(s.candidates, n)
	}
}

func (st *state) blocks() bool {
	return st.waits > 0 || st.counted.unsettled && (!st.task.Yields || st.cause != 0 || st.running || st.unreleased || st.parked)
}

func (st *state) mayRun() bool { return st.cause != 0 && !st.running && !st.task.Paused }

func (st *state) isUrgent() bool { return st.task.Urgent && st.mayRun() }

// ready can be trusted only after propagate.
func (st *state) ready() bool {
	return st.mayRun() && !st.task.Urgent && (st.waits == 0 || st.overdue) && st.notBefore == 0
}

// propagate makes every node's count of blocking predecessors true.
func (s *Scheduler) propagate() {
	if s.unsettled <= 1 && s.blocking == 0 {
		// A lone repair has nobody to keep waiting, so its cost does not grow with its descendants.
		s.unpropagated = slices.DeleteFunc(s.unpropagated, func(n *node) bool {
			n.Value.unpropagated = n.Value.blocks()
			return !n.Value.unpropagated
		})
		return
	}
	// With all who start to block going first, no node changes more than twice.
	for _, blocking := range [...]bool{true, false} {
		for i := 0; i < len(s.unpropagated); i++ {
			n := s.unpropagated[i]
			n.Value.unpropagated = false
			s.setBlocking(n, blocking)
		}
	}
	s.unpropagated = nil
}

func (s *Scheduler) setBlocking(n *node, blocking bool) {
	st := &n.Value
	if st.blocks() != blocking || st.counted.blocking == blocking {
		return
	}
	st.counted.blocking = blocking
	change := 2*count(blocking) - 1
	s.blocking += change
	for _, e := range n.Out() {
		s.addWaits(e.To, change)
	}
}
