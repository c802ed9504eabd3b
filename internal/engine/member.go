package engine

import (
	"tend/internal/engine/sched"
	"tend/internal/host/watch"
	"tend/internal/model/desired"
	"tend/internal/model/value"
	"tend/resource"
)

// member is a node of the graph, or a resource on its way out of it. There is one for every resource, so it is kept small.
type member struct {
	id resource.ID
	desired.Node

	subscription *watch.Subscription
	// discovered is nil while its runs have found nothing of the sort, as most never do.
	discovered *discoveries
	last       lastResult
	// broughtBy is the run whose rollout was open when the spec came, or zero.
	broughtBy int
	// origin is the Cause of the Update that brought the spec.
	origin *string
	lock   *clusterLock
	arrears
	dependence

	repairs, unreleased int32
	// turn counts how often the member has started over with the same spec.
	turn int32
	// undosSeen is as in task.
	undosSeen uint32
	duty      duty
	// Each of these is set once it has been done for the present spec.
	subscribed, captured, succeeded, located bool
	// slow is set once a check of the present spec has given core.ErrSlow.
	slow bool
	// alone is set for a run after its batch has stalled, since more of that may.
	alone bool
	// started is set once any run has begun; running while one is under way.
	started, running bool
	// previewed is set in a preview, where it has no part in elections or cluster-wide locks.
	previewed bool
	// onlyChecked is set if a pause kept its last run from changing anything.
	onlyChecked bool
	// noticed is guarded by Engine.mu.
	noticed bool
	// revoked is set while only a hold keeps a spec that has been rolled back.
	revoked bool
	// parked is set while it has changes to make, and waits for its lock.
	parked bool
}

func (m *member) IndexKey() resource.ID { return m.id }

// discoveries is what runs have found out beyond the spec.
type discoveries struct {
	watches foundWatches
	// realPaths has the other names that links give its paths.
	realPaths []string
}

func (m *member) found() foundWatches {
	if m.discovered == nil {
		return foundWatches{}
	}
	return m.discovered.watches
}

func (m *member) realPaths() []string {
	if m.discovered == nil {
		return nil
	}
	return m.discovered.realPaths
}

func (m *member) discover(watches foundWatches, realPaths []string) {
	if m.discovered = nil; watches.subscription != nil || realPaths != nil {
		m.discovered = &discoveries{watches, realPaths}
	}
}

// duty is what a member's runs are for.
type duty uint8

const (
	enforce duty = iota
	stop
	undo
	withdraw
)

func (m *member) isSlow() bool { return m.slow || m.Spec.Scheduling.Slow }

func (m *member) isResource() bool { return m.Spec != nil }

func (m *member) hasRun() bool { return m.duty == enforce && m.last.outcome != "" }

func (m *member) isMonitor() bool { return m.isResource() && m.Spec.Kind.Monitor }

func (m *member) needsStop() bool { return m.started && m.duty != undo && m.Spec.Kind.Stoppable }

// declared gives the member that enforces id, or nil.
func (e *Engine) declared(id resource.ID) *member {
	if m := e.members.Get(id); m != nil && m.duty == enforce {
		return m
	}
	return nil
}

// policy tells the scheduler how to treat a member.
func (e *Engine) policy(m *member) sched.Task {
	task := e.usualPolicy(m)
	switch {
	case m.previewed && task.Hold == sched.HeldPending && !e.config.Preview.Trusted:
		// Every secret is such a hold, and what comes after it still deserves a plan.
		task.Hold, task.Blank = sched.NotHeld, m.isResource()
	case m.phase == withdrawn:
		// Nothing may stand in the way of a withdrawal.
		task.Urgent, task.Hold, task.Blank = true, sched.NotHeld, false
		if e.isDaemon() {
			task.Retries = -1
		}
	case m.phase == suspended, m.revoked:
		task.Paused = true
	case m.duty != enforce && e.isPaused(m):
		// It has no check to make meanwhile, and must not keep the node from converging.
		task.Paused, task.Blank = true, true
	case m.isElection():
		// What comes before an election only delays its first run: a leader must always be able to leave.
		task.Urgent = m.started
	}
	return task
}

func (e *Engine) usualPolicy(m *member) sched.Task {
	task := sched.Task{Yields: m.Collected}
	if m.Hold != nil {
		if task.Hold = sched.HeldFailed; m.Hold.Reason == value.Pending {
			task.Hold = sched.HeldPending
		}
	}
	if !m.isResource() {
		// A component's start has too many members to ask whether any can be refreshed.
		_, isEnd := desired.Instance(m.id)
		task.Relay, task.Refreshable = true, !isEnd
		return task
	}
	common, scheduling := m.Spec.Common, m.Spec.Scheduling
	_, isRevert := subjectOf(m.id)
	task.Slow, task.Undo = m.isSlow(), m.duty == undo && !isRevert
	// A batch has one deadline, so a resource with its own runs alone where it may, as does one that proved slow.
	if m.duty != stop && (common.Timeout == 0 && !m.slow && !m.alone || scheduling.Batch.Limit == 0) {
		task.Batch = scheduling.Batch
	}
	switch {
	case common.Retry != nil && !e.config.DryRun:
		task.Retries = *common.Retry
	case e.isDaemon():
		task.Retries = -1
	}
	if m.duty != enforce {
		return task
	}
	task.Blank, task.Refreshable = !m.Spec.Known(), m.Spec.Kind.Refreshable
	if task.Lock, task.LockCount = common.Lock.Name, common.Lock.Count; common.Lock.Cluster {
		task.LockCount = 1
	}
	if task.Lock == "" && scheduling.Lock != "" {
		task.Lock, task.LockCount = scheduling.Lock, 1
	}
	if e.isDaemon() {
		task.Debounce, task.Resync = common.Debounce, e.config.Resync
		if task.Poll = common.Poll; task.Poll == 0 {
			task.Poll = scheduling.Poll
		}
		task.Monitor = m.isMonitor() && task.Poll > 0 && !task.Blank
	}
	return task
}
