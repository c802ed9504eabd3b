package engine

import (
	"slices"

	"tend/internal/engine/sched"
	"tend/internal/model/desired"
	"tend/internal/model/pause"
	"tend/internal/model/report"
	"tend/internal/model/value"
	"tend/resource"
)

// Goal is a condition to wait for.
type Goal uint8

const (
	// Finished means that nothing is left to run or to retry.
	Finished Goal = iota
	// Converged means that every resource is as it should be, or audited or paused, and that no removal waits.
	Converged
	// Resigned means that the node leads no election, and has tried to withdraw all that depends on one.
	Resigned
	// Idle means that nothing is left to run, other than retries and polls.
	Idle
)

type waiter struct {
	goal    Goal
	reached chan struct{}
}

// When gives a channel that is closed once a goal is reached, after all earlier
// Updates. It takes the place of the last call for that goal.
func (e *Engine) When(goal Goal) <-chan struct{} {
	reached := make(chan struct{})
	e.post(func() {
		e.waiters = slices.DeleteFunc(e.waiters, func(w waiter) bool { return w.goal == goal })
		e.waiters = append(e.waiters, waiter{goal, reached})
	})
	return reached
}

func (e *Engine) wakeWaiters() {
	e.waiters = slices.DeleteFunc(e.waiters, func(w waiter) bool {
		reached := e.hasReached(w.goal)
		if reached {
			close(w.reached)
		}
		return reached
	})
}

func (e *Engine) hasReached(goal Goal) bool {
	switch goal {
	case Finished:
		return e.updated && e.scheduler.Idle() && !e.scheduler.Retrying() && !e.awaitsLock()
	case Idle:
		return e.updated && e.scheduler.Idle() && !e.awaitsLock()
	case Resigned:
		return e.hasResigned()
	}
	return e.updated && e.scheduler.Converged() && !e.incomplete && e.heldBack == 0
}

// Progress tells how far the engine has come.
type Progress struct {
	Done, Total int
	// Running lists the resources whose runs are under way.
	Running []resource.ID
}

// Progress counts the resources that have run. It is asked often, so its cost follows only the runs under way.
func (e *Engine) Progress() (progress Progress) {
	e.ask(func() {
		progress.Done, progress.Total = e.ran, e.resources
		for id := range e.scheduler.UnderWay() {
			if m := e.members.Get(id); m != nil && m.running {
				subject, _ := subjectOf(id)
				if progress.Running = append(progress.Running, subject); m.hasRun() {
					progress.Done--
				}
			}
		}
	})
	slices.SortFunc(progress.Running, resource.ID.Compare)
	return progress
}

// Snapshot reports on every resource, by kind and name.
func (e *Engine) Snapshot() report.Report {
	var resources []report.Resource
	var heldBack int
	var converged bool
	var pauses pause.Set
	var stalls []string
	e.ask(func() {
		if !e.stopping {
			e.advance()
		}
		resources = append(e.describeMembers(), e.describeDeparted()...)
		heldBack, converged, pauses = e.heldBack, e.hasReached(Converged), e.brake.pauses
		stalls = e.stallWarnings()
	})
	slices.SortFunc(resources, func(a, b report.Resource) int { return a.Compare(b.ID) })
	snapshot := report.New(resources)
	snapshot.HeldBack, snapshot.Converged, snapshot.Pauses, snapshot.Audit = heldBack, converged, pauses, e.config.Audit
	snapshot.Warnings = append(e.config.Store.Warnings(), stalls...)
	return snapshot
}

func (e *Engine) describeMembers() []report.Resource {
	blockers := e.scheduler.Blockers()
	resources := make([]report.Resource, 0, e.members.Len())
	for m := range e.members.All() {
		if entry, listed := e.standing(m, blockers); listed {
			resources = append(resources, entry)
		}
	}
	return resources
}

// standing gives a member's entry in a report, if it has one.
func (e *Engine) standing(m *member, blockers map[resource.ID]resource.ID) (entry report.Resource, listed bool) {
	if !m.isResource() || m.duty == stop && m.last.outcome == "" && !e.isPaused(m) {
		return entry, false
	}
	status := e.scheduler.Status(m.id)
	entry = e.describeAt(m, status)
	blocker, isBlocked := blockers[m.id]
	switch {
	case m.duty != enforce && entry.Paused:
		describePostponed(&entry)
	case m.Hold != nil && entry.Outcome != report.Failed:
		entry.Outcome, entry.Changes, entry.Error = report.Held, nil, m.Hold.String()
		if m.Hold.Reason == value.Pending && e.config.DryRun {
			entry.Outcome = report.Pending
		}
	case m.phase == suspended:
		entry.Outcome, entry.Changes, entry.Error = report.Pending, nil, ""
	case isBlocked && status.Waiting && !status.Running && m.phase == active:
		instance, _ := desired.Instance(blocker)
		entry.Outcome, entry.Changes, entry.Error, entry.BlockedBy = report.Blocked, nil, "waits for "+instance.String(), instance
	case entry.Outcome == "" || status.Waiting && !m.succeeded && entry.Outcome != report.Failed && entry.Outcome != report.Drifted && entry.Outcome != report.Unknown:
		entry.Outcome, entry.Changes = report.Pending, nil
	}
	return entry, true
}

func (e *Engine) describe(m *member) report.Resource {
	return e.describeAt(m, e.scheduler.Status(m.id))
}

func (e *Engine) describeAt(m *member, status sched.Status) report.Resource {
	if e.stopping {
		status.RetryIn = 0
	}
	id, _ := subjectOf(m.id)
	last := m.last.recall()
	entry := report.Resource{
		ID: id, Outcome: last.outcome, Changes: last.changes, Error: last.failure, Tags: m.Spec.Common.Tags,
		Leaving: m.duty != enforce, Refreshed: last.refreshed, Flapping: status.Flapping, Paused: e.isPaused(m),
		Repairs: int(m.repairs), Failures: status.Failures, RetryIn: status.RetryIn.Seconds(),
	}
	switch el := e.elections[m.id.Name]; {
	case m.phase != active:
		m.describeDependence(&entry)
	case m.behind != nil && isUnmade(m.last.outcome):
		entry.Note, entry.BlockedBy = "waits for "+m.behind.id.String()+", which is paused", m.behind.id
	case m.last.outcome == report.Unknown && !m.previewed:
		entry.Note = "only running it would tell"
	case m.lock != nil:
		entry.Note = m.lock.describe(m)
	case m.isElection() && el != nil && el.decided:
		entry.Note = el.describe()
	}
	return entry
}

func (e *Engine) describeDeparted() []report.Resource {
	var resources []report.Resource
	for _, entry := range e.undone {
		resources = append(resources, entry)
	}
	for id := range e.undoing {
		if e.members.Get(id) == nil {
			subject, _ := subjectOf(id)
			entry := report.Resource{ID: subject, Outcome: report.Pending, Leaving: true}
			if e.covers(id) {
				describePostponed(&entry)
			}
			resources = append(resources, entry)
		}
	}
	for id := range e.departed {
		if e.members.Get(id) != nil || !e.removesSomething(id) {
			continue
		}
		entry := report.Resource{ID: id, Outcome: report.Pending, Leaving: true}
		switch other := e.otherProgram(id); {
		case e.heldBack > 0 && other != "":
			entry.Outcome, entry.Error = report.Held, "it comes from "+other+", so its undo waits for confirmation; a second program needs its own --state-dir"
		case e.heldBack > 0:
			entry.Outcome, entry.Error = report.Held, "its removal waits for confirmation"
		case e.incomplete && !e.config.DryRun:
			entry.Outcome, entry.Error = report.Held, "it is left as it is, since a held statement may still declare it"
		case e.covers(id):
			describePostponed(&entry)
		}
		resources = append(resources, entry)
	}
	return resources
}
