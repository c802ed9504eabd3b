package engine

import (
	"time"

	"tend/internal/engine/sched"
	"tend/internal/host/watch"
	"tend/internal/model/report"
)

// Event is a run that is worth telling: a repair, a failure, new drift, or recovery.
type Event struct {
	report.Resource
	Took time.Duration
	// Lacking is set for a failure that only waits for something that is missing.
	Lacking bool
	// Cause says why it ran. For a new spec, that is the Cause of its Update.
	Cause string
	// Testimony is set for the drift of a file, and tells who was seen to change it.
	Testimony *watch.Testimony
}

// causeOf must be asked before the task's result is absorbed.
func (e *Engine) causeOf(t *task, scheduled sched.Cause) string {
	switch m := t.member; {
	case t.reverts:
		return "rollback"
	case t.withdrawing:
		return "election"
	case t.duty != enforce:
		return "removal"
	case m.last.spec != t.spec:
		return *m.origin
	case t.refresh && t.spec.Kind.Refreshable && (scheduled == sched.Asked || m.last.outcome != report.Failed):
		return "refresh"
	case scheduled == sched.Noticed:
		return "drift"
	case scheduled == sched.Asked && m.election != nil && t.env.First:
		return "election"
	case scheduled == sched.Asked || m.last.outcome == report.Pending:
		return "recheck"
	case isUnmade(m.last.outcome) && !t.env.DryRun:
		return "resume"
	case m.last.outcome == report.Failed && !m.isMonitor():
		return "retry"
	case t.spec.Common.Poll > 0 || t.spec.Scheduling.Poll > 0:
		return "poll"
	}
	return "resync"
}

// testimony closes the account of who has touched the task's files since its last run.
func (e *Engine) testimony(t *task, run *sched.Run, cause string) *watch.Testimony {
	subscription, began := t.member.subscription, e.start.Add(run.At-1)
	switch {
	case !e.isCurrent(t) || e.isVoid(t) || t.result.outcome == report.Pending:
		return nil
	case len(t.changes) == 0 || t.duty != enforce || t.withdrawing || t.subscribe && cause != "start":
		// What differs from a new spec is nobody's doing.
		subscription.Acquit(began)
		return nil
	}
	return subscription.Testify(began, t.touched)
}
