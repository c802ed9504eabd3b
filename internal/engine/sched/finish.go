package sched

import (
	"slices"

	"tend/resource"
)

// Result is how one item's run went.
type Result struct {
	// Changed is set when the host changed, or may have. It fires the node's refresh edges.
	Changed bool
	Failed  bool
	// Novel is set when the change is known to differ from that of the run before.
	Novel bool
	// Lacking is set when a failure was for lack of something whose arrival is an event.
	Lacking bool
	// RefreshLeft is set when a run that did not fail left its refresh undone, as an audit does.
	RefreshLeft bool
	// Withhold keeps the node's descendants waiting until Release.
	Withhold bool
	// Parked keeps them waiting until the node has run again, on Resume or on any other event.
	Parked bool
}

// Mark says whether a node's refresh must be on disk. Store marks in their order.
type Mark struct {
	ID      resource.ID
	Pending bool
}

// Marks gives the marks since the last call.
func (s *Scheduler) Marks() []Mark {
	marks := s.marks
	s.marks = nil
	return marks
}

// Finish ends a run, with one result for each of its items.
func (s *Scheduler) Finish(run *Run, results []Result) {
	run.lane.free++
	for i, item := range run.Items {
		s.land(s.flights.Get(item.ID), results[i])
	}
	if g := run.group; g != nil {
		g.runs--
		g.takeTicket()
		s.dropIfUnused(g)
	}
}

func (s *Scheduler) land(f *flight, result Result) {
	s.flights.Delete(f.ID)
	if f.lock != nil {
		s.unlock(f.lock, f.lockCount)
	}
	n := s.graph.Node(f.ID)
	if result.Changed {
		s.spreadChange(f, n)
	}
	for _, target := range f.Targets {
		if s.promised[target]--; s.promised[target] == 0 {
			delete(s.promised, target)
			s.unmark(target)
		}
	}
	if n == nil {
		return
	}
	st := &n.Value
	st.running = false
	st.unreleased = st.unreleased || result.Withhold
	if f.Refresh {
		st.refresh = st.refresh || result.Failed || result.RefreshLeft
		s.unmark(f.ID)
	}
	if n == f.node && st.generation == f.generation {
		st.parked = result.Parked
		s.pace(st, f.Cause, result)
		s.countUndo(n, result)
	}
	if st.noticed {
		st.noticed = false
		s.notice(n)
	}
	s.account(n)
}

// spreadChange refreshes the targets that the node had when it started, and those it has now.
func (s *Scheduler) spreadChange(f *flight, n *node) {
	for _, target := range f.Targets {
		s.Refresh(target)
	}
	if n == nil {
		return
	}
	for _, target := range refreshTargets(n) {
		s.Refresh(target)
	}
	if s.failing+s.monitors == 0 {
		return
	}
	// What was mended may be just what a failed successor lacked, and is news to a monitor.
	for _, e := range n.Out() {
		if next := &e.To.Value; next.task.Monitor || next.failures > 0 && next.dueAt != 0 {
			s.dirty(e.To, Due)
			s.account(e.To)
		}
	}
}

// Promise adds to a running node's targets some that it has no edge to, as an undo has none.
// Their marks stay until it has landed.
func (s *Scheduler) Promise(id resource.ID, targets []resource.ID) {
	f := s.flights.Get(id)
	f.Targets = slices.Concat(f.Targets, targets)
	for _, target := range targets {
		s.promised[target]++
	}
}

// Refresh asks a node to refresh. One that is not in the graph gets only its mark.
func (s *Scheduler) Refresh(id resource.ID) {
	n := s.graph.Node(id)
	if n == nil || !n.Value.refresh {
		s.marks = append(s.marks, Mark{id, true})
	}
	if n != nil {
		n.Value.refresh = true
		s.dirty(n, Asked)
		s.account(n)
	}
}

// unmark lets a node's refresh leave the disk, unless one is owed, under way or promised.
func (s *Scheduler) unmark(id resource.ID) {
	n, f := s.graph.Node(id), s.flights.Get(id)
	if n != nil && !n.Value.refresh && (f == nil || !f.Refresh) && s.promised[id] == 0 {
		s.marks = append(s.marks, Mark{id, false})
	}
}

func (s *Scheduler) relay(n *node) {
	st := &n.Value
	if st.refresh {
		for _, target := range refreshTargets(n) {
			s.Refresh(target)
		}
		st.refresh = false
		s.unmark(n.Key)
	}
	st.cause = 0
	s.account(n)
}

func refreshTargets(n *node) []resource.ID {
	if n.Value.refreshOut == 0 {
		return nil
	}
	var targets []resource.ID
	for _, e := range n.Out() {
		if carriesRefresh(e) {
			targets = append(targets, e.To.Key)
		}
	}
	return targets
}

// carriesRefresh is false for a refresh edge that leads to nothing refreshable, which spares a write to disk.
func carriesRefresh(e *edge) bool {
	to := &e.To.Value
	if !e.Value || to.task.Refreshable {
		return e.Value
	}
	if to.task.Relay && to.refreshOut > 0 {
		for _, next := range e.To.Out() {
			if carriesRefresh(next) {
				return true
			}
		}
	}
	return false
}
