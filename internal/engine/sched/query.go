package sched

import (
	"iter"
	"slices"
	"time"

	"tend/resource"
)

// Status is what the scheduler knows of a node.
type Status struct {
	// Waiting is set while the node has a run ahead of it or under way.
	Waiting  bool
	Running  bool
	Flapping bool
	Failures int
	// RetryIn is zero when no retry is planned.
	RetryIn time.Duration
}

// Status describes a node.
func (s *Scheduler) Status(id resource.ID) Status {
	n := s.graph.Node(id)
	if n == nil {
		return Status{}
	}
	st := &n.Value
	status := Status{Waiting: st.cause != 0 || st.running, Running: st.running, Flapping: st.flaps.isFlapping(s.now), Failures: int(st.failures)}
	if st.counted.retrying {
		status.RetryIn = st.dueAt - s.now
	}
	return status
}

// Running counts the nodes whose runs are under way.
func (s *Scheduler) Running() int { return s.flights.Len() }

// UnderWay yields those nodes, of which some may have been removed since.
func (s *Scheduler) UnderWay() iter.Seq[resource.ID] {
	return func(yield func(resource.ID) bool) {
		for f := range s.flights.All() {
			if !yield(f.ID) {
				return
			}
		}
	}
}

// Idle reports, after Dispatch, that nothing more will run without an event, a poll or a retry.
func (s *Scheduler) Idle() bool { return s.flights.Len()+s.delayed+s.unreleased == 0 }

// Retrying reports whether a failed node will be tried again.
func (s *Scheduler) Retrying() bool { return s.retrying > 0 }

// Converged reports, after Dispatch, that every node has run with success and none is held.
func (s *Scheduler) Converged() bool { return s.Idle() && s.unsettled == 0 }

// Blockers maps each descendant of a failure, or of a hold that a failure caused, to one such ancestor.
func (s *Scheduler) Blockers() map[resource.ID]resource.ID {
	blockers := map[resource.ID]resource.ID{}
	for _, root := range s.graph.Nodes() {
		if root.Value.task.Yields || root.Value.failures == 0 && root.Value.task.Hold != HeldFailed {
			continue
		}
		for queue := []*node{root}; len(queue) > 0; queue = queue[1:] {
			for _, e := range queue[0].Out() {
				if _, seen := blockers[e.To.Key]; !seen {
					blockers[e.To.Key] = root.Key
					queue = append(queue, e.To)
				}
			}
		}
	}
	return blockers
}

// Ancestors yields the nodes that must settle before id runs, nearest first.
func (s *Scheduler) Ancestors(id resource.ID) iter.Seq[resource.ID] {
	return func(yield func(resource.ID) bool) {
		if n := s.graph.Node(id); n != nil {
			for ancestor := range n.Ancestors() {
				if !yield(ancestor.Key) {
					return
				}
			}
		}
	}
}

// Edges yields both ends of each edge that a node has.
func (s *Scheduler) Edges(id resource.ID) iter.Seq2[resource.ID, resource.ID] {
	return func(yield func(from, to resource.ID) bool) {
		if n := s.graph.Node(id); n != nil {
			for _, e := range slices.Concat(n.In(), n.Out()) {
				if !yield(e.From.Key, e.To.Key) {
					return
				}
			}
		}
	}
}

// Descendants lists ids and all the nodes that come after them, each once.
func (s *Scheduler) Descendants(ids []resource.ID) []resource.ID {
	var found []resource.ID
	seen := map[*node]bool{nil: true}
	var visit func(*node)
	visit = func(n *node) {
		if !seen[n] {
			seen[n], found = true, append(found, n.Key)
			for _, e := range n.Out() {
				visit(e.To)
			}
		}
	}
	for _, id := range ids {
		visit(s.graph.Node(id))
	}
	return found
}

// Depths gives, for each of ids, the length of the longest path that ends there.
func (s *Scheduler) Depths(ids []resource.ID) []int {
	known := map[*node]int{}
	var depthOf func(*node) int
	depthOf = func(n *node) int {
		depth, seen := known[n]
		if !seen && len(n.In()) > 0 {
			for _, e := range n.In() {
				depth = max(depth, depthOf(e.From)+1)
			}
			known[n] = depth
		}
		return depth
	}
	depths := make([]int, len(ids))
	for i, id := range ids {
		depths[i] = depthOf(s.graph.Node(id))
	}
	return depths
}

// FinalTargets lists, in order, the nodes that a change to id refreshes in
// the end, past any relays. The caller must not change the list.
func (s *Scheduler) FinalTargets(id resource.ID) []resource.ID {
	if n := s.graph.Node(id); n != nil {
		return s.finalTargets(n)
	}
	return nil
}

func (s *Scheduler) finalTargets(n *node) []resource.ID {
	if known, ok := s.relayed[n]; ok || n.Value.refreshOut == 0 {
		return known
	}
	var targets []resource.ID
	for _, e := range n.Out() {
		if task := e.To.Value.task; e.Value && task.Relay {
			targets = append(targets, s.finalTargets(e.To)...)
		} else if e.Value && task.Refreshable {
			targets = append(targets, e.To.Key)
		}
	}
	slices.SortFunc(targets, resource.ID.Compare)
	if targets = slices.Compact(targets); n.Value.task.Relay {
		if s.relayed == nil {
			s.relayed = map[*node][]resource.ID{}
		}
		s.relayed[n] = targets
	}
	return targets
}
