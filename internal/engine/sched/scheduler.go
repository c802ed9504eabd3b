// Package sched decides which resources run when. It is a pure state machine:
// events go in through its methods, and runs come out of Dispatch. It starts
// no goroutine and reads no clock.
//
// A resource runs when it is dirty, is not running, and all its ancestors have settled.
package sched

import (
	"time"

	"tend/internal/base/graph"
	"tend/internal/base/keyed"
	"tend/resource"
)

// Time is the time since some fixed start. It must be positive, and never go back.
type Time = time.Duration

// Task is the policy for one node.
type Task struct {
	// Relay marks a node that only passes order and refreshes on.
	Relay bool
	// Blank marks a node that has nothing to run yet.
	Blank       bool
	Refreshable bool
	// Undo marks a resource's last run. One that keeps coming and going is paced like one that flaps.
	Undo bool
	// Hold keeps the node's descendants waiting.
	Hold Hold
	// Yields marks a node whose hold or failure keeps nobody waiting.
	Yields bool
	// Paused keeps a node from running, even when it is dirty.
	Paused bool
	// Urgent has a node run whatever its ancestors, its lock and the other lanes are doing.
	Urgent bool

	Slow      bool
	Batch     resource.Batch
	Lock      string
	LockCount int

	// Retries is negative for no limit.
	Retries  int
	Debounce time.Duration
	// Poll is an exact interval between checks. Resync is the longest one, spread to even the load.
	Poll, Resync time.Duration
	// Monitor keeps a node to its Poll, which neither a failure nor an unsettled
	// ancestor delays. It also runs after each change to a predecessor.
	Monitor bool
}

// Hold tells whether a node is held, and why.
type Hold uint8

// The sorts of hold.
const (
	NotHeld Hold = iota
	HeldPending
	HeldFailed
)

// Limits caps the runs that go on at once.
type Limits struct{ Quick, Slow, Urgent int }

// Scheduler is the state machine. It is not safe for concurrent use.
type Scheduler struct {
	// The value of an edge tells whether it refreshes.
	graph graph.Graph[resource.ID, state, bool]
	now   Time
	tasks map[Task]*Task
	// alone and batched count the nodes that have been given a slot.
	alone, batched int

	// Counts of the nodes in each condition.
	unsettled, blocking, delayed, retrying, failing, unreleased, monitors int
	// unpropagated lists the nodes whose descendants may not know of their last change.
	unpropagated []*node
	candidates   []*node

	lanes     [2]lane
	express   lane
	urgent    []*node
	groups    map[string]*group
	locks     map[string]*lock
	contended []*lock
	timers    timerHeap
	flights   keyed.Set[resource.ID, *flight]

	// promised counts the running nodes that may yet refresh each ID.
	promised map[resource.ID]int
	marks    []Mark
	// relayed remembers each relay's final targets, until an edge changes.
	relayed map[*node][]resource.ID
	undos   undoHistory
}

type (
	node = graph.Node[resource.ID, state, bool]
	edge = graph.Edge[resource.ID, state, bool]
)

// state is kept for every resource, so its fields are narrow, and in an order that leaves few gaps.
type state struct {
	// task is shared with other nodes, and never changes.
	task *Task
	pacing
	// generation counts the node's specs, so that the result of an outdated run is known.
	generation int32
	// waits counts the predecessors that are blocking: unsettled, or themselves waiting.
	waits      int32
	refreshOut int32
	// slot is its place among the resyncSlots.
	slot uint8

	// cause is why the node is dirty, or zero.
	cause                                 Cause
	running, unreleased, refresh, removed bool
	// noticed records an event that came during a run.
	noticed bool
	// parked is set from a Result with Parked until the next run.
	parked bool

	counted conditions

	unpropagated, queued, rushed bool
}

// Cause tells why a node runs. A later constant outranks an earlier one.
type Cause uint8

// The causes of a run.
const (
	Noticed Cause = iota + 1
	Due
	Asked
)

// New makes a Scheduler with an empty graph.
func New(limits Limits) *Scheduler {
	return &Scheduler{
		now:      1,
		lanes:    [2]lane{{free: limits.Quick}, {free: limits.Slow}},
		express:  lane{free: limits.Urgent},
		tasks:    map[Task]*Task{},
		groups:   map[string]*group{},
		locks:    map[string]*lock{},
		undos:    undoHistory{flaps: map[resource.ID]flaps{}},
		promised: map[resource.ID]int{},
	}
}

// Expect makes room in an empty scheduler for this many nodes.
func (s *Scheduler) Expect(nodes int) { s.graph.Expect(nodes) }

// Advance moves the clock, and fires the timers that are due.
func (s *Scheduler) Advance(now Time) {
	s.now = max(s.now, now)
	for len(s.timers) > 0 && s.timers[0].Value.wakeAt <= s.now {
		s.fire(s.timers[0])
	}
}

// Put adds a node or replaces its task. A node that is new or renewed has to run.
func (s *Scheduler) Put(id resource.ID, task Task, renewed bool) {
	n, added := s.graph.Add(id)
	st := &n.Value
	if added {
		st.slot, st.running = s.nextSlot(task), s.flights.Get(id) != nil
	} else {
		s.leaveGroup(n)
	}
	if task.Urgent {
		task.Debounce, st.notBefore = 0, 0
	}
	st.task = s.shared(task)
	s.joinGroup(n)
	if added || renewed {
		st.generation++
		st.failures, st.dueAt, st.quietUntil, st.deferred, st.overdue = 0, 0, 0, false, false
		if task.Monitor {
			st.dueAt = s.now + task.Poll
		}
		if !task.Relay {
			s.dirty(n, Asked)
		}
		if task.Undo {
			s.delayUndo(n)
		}
	}
	s.account(n)
}

// shared gives one copy for equal tasks. Most programs have only a few different ones.
func (s *Scheduler) shared(task Task) *Task {
	const mostRemembered = 256
	known := s.tasks[task]
	if known == nil {
		if len(s.tasks) == mostRemembered {
			clear(s.tasks)
		}
		known = new(task)
		s.tasks[task] = known
	}
	return known
}

// Remove takes a node out, with its edges. A run that is under way must still be finished.
func (s *Scheduler) Remove(id resource.ID) {
	n := s.graph.Node(id)
	if n == nil {
		return
	}
	for len(n.Out()) > 0 {
		s.unlink(n.Out()[len(n.Out())-1])
	}
	for len(n.In()) > 0 {
		s.unlink(n.In()[len(n.In())-1])
	}
	s.leaveGroup(n)
	if n.Value.counted.blocking {
		s.blocking--
	}
	counted, timerIndex := n.Value.counted, n.Value.timerIndex
	counted.blocking = false
	n.Value = state{task: s.shared(Task{}), removed: true, counted: counted, pacing: pacing{timerIndex: timerIndex}}
	s.account(n)
	s.graph.Remove(n)
}

// Link orders two nodes, or changes whether their edge refreshes. It must not close a cycle.
func (s *Scheduler) Link(from, to resource.ID, refresh bool) {
	e, added := s.graph.Link(s.graph.Node(from), s.graph.Node(to))
	e.From.Value.refreshOut += int32(count(refresh) - count(e.Value))
	e.Value, s.relayed = refresh, nil
	if added && e.From.Value.counted.blocking {
		s.addWaits(e.To, 1)
	}
}

// Unlink removes an edge, if it is there.
func (s *Scheduler) Unlink(from, to resource.ID) {
	if e := s.graph.Edge(s.graph.Node(from), s.graph.Node(to)); e != nil {
		s.unlink(e)
	}
}

func (s *Scheduler) unlink(e *edge) {
	e.From.Value.refreshOut -= int32(count(e.Value))
	if e.From.Value.counted.blocking {
		s.addWaits(e.To, -1)
	}
	s.graph.Unlink(e)
	s.relayed = nil
}

// Notice says that something may have happened to a node on the host.
func (s *Scheduler) Notice(id resource.ID) {
	n := s.graph.Node(id)
	if n == nil {
		return
	}
	affected := []*node{n}
	if st := &n.Value; st.task.Batch.Whole && st.cause == 0 && !st.noticed {
		affected = s.groups[st.task.Batch.Key].members
	}
	for _, member := range affected {
		s.notice(member)
		s.account(member)
	}
}

// Recheck has a node run again, with no regard to backoff.
func (s *Scheduler) Recheck(id resource.ID) {
	if n := s.graph.Node(id); n != nil {
		s.dirty(n, Asked)
		s.account(n)
	}
}

// Resume has a parked node run again, with no debounce.
func (s *Scheduler) Resume(id resource.ID) {
	if n := s.graph.Node(id); n != nil {
		s.dirty(n, Due)
		s.account(n)
	}
}

// Release lets the descendants of a node go on after a Result with Withhold.
func (s *Scheduler) Release(id resource.ID) {
	if n := s.graph.Node(id); n != nil {
		n.Value.unreleased = false
		s.account(n)
	}
}

func (s *Scheduler) dirty(n *node, cause Cause) {
	st := &n.Value
	if st.task.Blank {
		return
	}
	st.cause = max(st.cause, cause)
	if cause != Due {
		s.debounce(st)
	}
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}
