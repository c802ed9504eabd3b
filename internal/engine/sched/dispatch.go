package sched

import (
	"slices"

	"tend/resource"
)

// parallelBatches caps the runs of one batch key, since each may hold many descriptors.
const parallelBatches = 4

// Run is work for one worker: a node, or several of one batch.
type Run struct {
	Items []Item
	// At is when it was dispatched. No event that came before is left for a later run.
	At Time

	lane  *lane
	group *group
}

// Item is one node's part in a Run.
type Item struct {
	ID      resource.ID
	Cause   Cause
	Refresh bool
	// Targets must have their refresh on disk before the node changes anything.
	Targets []resource.ID
}

// flight is a node's run while it is under way. It outlasts the node's removal.
type flight struct {
	Item
	node       *node
	generation int32
	lock       *lock
	lockCount  int
}

func (f *flight) IndexKey() resource.ID { return f.ID }

// lane is a queue of work with workers of its own.
type lane struct {
	free    int
	tickets []ticket
}

// ticket is a turn in a lane, for a node or for a group.
type ticket struct {
	node  *node
	group *group
}

// group is the nodes that share a batch key.
type group struct {
	batch resource.Batch
	lane  *lane
	size  int
	// members is kept only for a batch that runs whole.
	members  []*node
	ready    []*node
	runs     int
	ticketed bool
}

// Dispatch gives the runs that can start now. Call it after each round of events.
func (s *Scheduler) Dispatch() []*Run {
	var runs []*Run
	for {
		s.propagate()
		s.wakeLockWaiters()
		if len(s.candidates) > 0 {
			s.queueCandidates()
			continue
		}
		started := len(runs)
		runs = s.rush(runs)
		for i := range s.lanes {
			runs = s.drain(&s.lanes[i], runs)
		}
		if len(runs) == started {
			return runs
		}
	}
}

func (s *Scheduler) queueCandidates() {
	candidates := s.candidates
	s.candidates = nil
	for _, n := range candidates {
		st := &n.Value
		switch {
		case !st.ready():
			st.queued = false
		case st.task.Relay:
			st.queued = false
			s.relay(n)
		case st.task.Batch.Key != "":
			g := s.groups[st.task.Batch.Key]
			g.ready = append(g.ready, n)
			g.takeTicket()
		default:
			l := s.laneOf(n)
			l.tickets = append(l.tickets, ticket{node: n})
		}
	}
}

func (s *Scheduler) laneOf(n *node) *lane { return &s.lanes[count(n.Value.task.Slow)] }

func (s *Scheduler) drain(l *lane, runs []*Run) []*Run {
	for l.free > 0 && len(l.tickets) > 0 {
		next := l.tickets[0]
		l.tickets[0], l.tickets = ticket{}, l.tickets[1:]
		run := &Run{At: s.now, lane: l, group: next.group}
		if next.group == nil {
			s.board(run, next.node)
		} else {
			s.boardGroup(run, next.group)
		}
		if len(run.Items) > 0 {
			l.free--
			runs = append(runs, run)
		}
	}
	return runs
}

func (s *Scheduler) boardGroup(run *Run, g *group) {
	// An urgent run may have taken the group's turn.
	if g.ticketed = false; !g.hasRoom() {
		return
	}
	for len(g.ready) > 0 && (g.batch.Limit == 0 || len(run.Items) < g.batch.Limit) {
		n := g.ready[0]
		g.ready[0], g.ready = nil, g.ready[1:]
		s.board(run, n)
	}
	if len(g.ready) == 0 {
		// The array may have room for every node.
		g.ready = nil
	}
	g.runs += count(len(run.Items) > 0)
	g.takeTicket()
}

// board starts a node that was queued, if it is still as ready as it was then.
func (s *Scheduler) board(run *Run, n *node) {
	st := &n.Value
	st.queued = false
	switch {
	case !st.ready():
	case s.groups[st.task.Batch.Key] != run.group || run.group == nil && s.laneOf(n) != run.lane:
		s.reconsider(n)
	case st.task.Lock == "":
		s.start(run, n, nil)
	default:
		if held := s.acquire(n); held != nil {
			s.start(run, n, held)
		}
	}
}

func (s *Scheduler) start(run *Run, n *node, held *lock) {
	st := &n.Value
	item := Item{ID: n.Key, Cause: st.cause, Refresh: st.refresh, Targets: refreshTargets(n)}
	for _, target := range item.Targets {
		s.promised[target]++
	}
	s.flights.Put(&flight{Item: item, node: n, generation: st.generation, lock: held, lockCount: st.task.LockCount})
	st.cause, st.refresh, st.running, st.parked = 0, false, true, false
	st.dueAt, st.deferred, st.overdue = 0, false, false
	s.account(n)
	run.Items = append(run.Items, item)
}

func (g *group) hasRoom() bool { return g.runs == 0 || g.batch.Limit > 0 && g.runs < parallelBatches }

func (g *group) takeTicket() {
	if !g.ticketed && len(g.ready) > 0 && g.hasRoom() {
		g.ticketed = true
		g.lane.tickets = append(g.lane.tickets, ticket{group: g})
	}
}

func (s *Scheduler) joinGroup(n *node) {
	batch := n.Value.task.Batch
	if batch.Key == "" {
		return
	}
	g := s.groups[batch.Key]
	if g == nil {
		g = &group{batch: batch, lane: s.laneOf(n)}
		s.groups[batch.Key] = g
	}
	if n.Value.task.Slow {
		g.lane = s.laneOf(n)
	}
	if g.size++; batch.Whole {
		g.members = append(g.members, n)
	}
}

func (s *Scheduler) leaveGroup(n *node) {
	if g := s.groups[n.Value.task.Batch.Key]; g != nil {
		g.size--
		g.members = slices.DeleteFunc(g.members, func(member *node) bool { return member == n })
		s.dropIfUnused(g)
	}
}

func (s *Scheduler) dropIfUnused(g *group) {
	if g.size == 0 && g.runs == 0 && s.groups[g.batch.Key] == g {
		delete(s.groups, g.batch.Key)
	}
}
