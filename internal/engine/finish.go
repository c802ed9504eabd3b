package engine

import (
	"errors"

	"tend/internal/engine/sched"
	"tend/internal/model/core"
	"tend/internal/model/report"
	"tend/resource"
)

// finish takes a job's results back into the driver.
func (e *Engine) finish(run *sched.Run, j *job) {
	results := make([]sched.Result, len(j.tasks))
	events := make([]*Event, len(j.tasks))
	for i, t := range j.tasks {
		if t.env.DryRun && errors.Is(t.err, resource.ErrMissing) && e.followsUnmadeChange(t.env.ID) {
			t.result.outcome = report.Pending
		}
		results[i] = e.verdict(t)
		cause := e.causeOf(t, run.Items[i].Cause)
		before := t.member.last.outcome
		notable := e.absorb(t, run.Items[i].Cause)
		e.followRepo(t.member, before)
		if testimony := e.testimony(t, run, cause); notable && e.config.OnEvent != nil {
			events[i] = &Event{Took: j.took, Lacking: results[i].Lacking, Cause: cause, Testimony: testimony}
		}
	}
	e.scheduler.Finish(run, results)
	e.storeMarks()

	review := false
	for i, t := range j.tasks {
		m := t.member
		if event := events[i]; event != nil {
			event.Resource = e.describe(m)
			e.config.OnEvent(*event)
		}
		if results[i].Withhold {
			m.unreleased++
			withheld := t.result.report(m.id)
			withheld.Withheld = true
			e.config.OnReport(withheld)
		}
		review = e.followUp(t, results[i]) || review
	}
	if review {
		e.reviewDepartures(nil)
	} else if e.unsettled || len(e.ending) > 0 {
		e.advanceUndo()
	}
}

func (e *Engine) followsUnmadeChange(id resource.ID) bool {
	for ancestor := range e.scheduler.Ancestors(id) {
		if m := e.members.Get(ancestor); m != nil && (isUnmade(m.last.outcome) || m.previewed && m.Hold != nil) {
			return true
		}
	}
	return false
}

// isUnmade reports whether an outcome may stand for changes that are only planned.
func isUnmade(outcome report.Outcome) bool {
	return outcome == report.Drifted || outcome == report.Pending || outcome == report.Unknown
}

// isCurrent reports whether the task ran the spec that its resource has now.
func (e *Engine) isCurrent(t *task) bool {
	return e.members.Get(t.member.id) == t.member && t.member.Spec == t.spec && t.member.turn == t.turn
}

// isVoid reports whether a run ended early for a reason that is no fault of its resource.
func (e *Engine) isVoid(t *task) bool {
	cutOff := t.err != nil && (t.member.turn != t.turn || t.election != "" && e.members.Get(t.env.ID) != t.member)
	return cutOff || t.overtaken || errors.Is(t.err, core.ErrSlow) || errors.Is(t.err, errDeposed) || errors.Is(t.err, errRolledBack) || errors.Is(t.err, errPaused)
}

func (e *Engine) verdict(t *task) sched.Result {
	if parked := errors.Is(t.err, errNeedsLock); parked || e.isVoid(t) {
		return sched.Result{Changed: t.touched, RefreshLeft: true, Parked: parked}
	}
	outcome := t.result.outcome
	return sched.Result{
		Changed:     t.touched || isUnmade(outcome) && e.config.DryRun && !t.spec.Common.Audit,
		Novel:       t.touched && t.member.last.changes.beginOtherwise(t.result.changes),
		Failed:      outcome == report.Failed,
		Lacking:     errors.Is(t.err, resource.ErrMissing),
		RefreshLeft: t.env.DryRun || t.withdrawing,
		Withhold:    t.duty == enforce && e.observed[t.env.ID] && e.isCurrent(t) && !t.member.isElection(),
	}
}

// absorb notes a task's result on its member, and reports whether it is news.
func (e *Engine) absorb(t *task, cause sched.Cause) bool {
	m := t.member
	if delete(e.interrupts, m.id); t.touched {
		e.journal.clock = max(e.journal.clock, t.entry.Order)
	}
	if m.running = false; e.members.Get(m.id) != nil {
		e.members.Get(m.id).running = false
	}
	if !e.isCurrent(t) {
		t.subscription.Close()
		t.found.subscription.Close()
	} else {
		m.adoptWatches(t)
		m.captured, m.undosSeen = m.captured || !t.capture, t.undosSeen
		m.succeeded = m.succeeded || t.err == nil && !t.env.DryRun
		if t.locate && t.err == nil {
			e.locate(m, t.realPaths)
		}
	}
	if e.isVoid(t) {
		return false
	}
	before := m.last
	if m.last = t.result.remember(); before.outcome == "" && e.declared(m.id) == m {
		e.ran++
	}
	switch t.result.outcome {
	case report.Kept:
		if (before.outcome == report.Repaired || before.outcome == report.Undone) && cause == sched.Noticed {
			// A repair's own write comes back as an event, which should not hide the repair.
			repair := before.recall()
			repair.spec, repair.outputs = t.result.spec, t.result.outputs
			m.last = repair.remember()
		}
		return before.outcome == report.Failed || before.outcome == report.Drifted
	case report.Repaired:
		m.repairs++
	case report.Failed:
		// A monitor fails at every poll, and what lacks something may wait for months.
		return !m.isMonitor() && !errors.Is(t.err, resource.ErrMissing) || before.recall().failure != t.result.failure
	case report.Drifted, report.Pending, report.Unknown:
		if errors.Is(t.err, errNeedsLock) {
			return false
		}
		return before.outcome != m.last.outcome || before.changes != m.last.changes
	}
	return true
}

// followUp does what a run calls for beyond its own result, and reports whether departures need another look.
func (e *Engine) followUp(t *task, result sched.Result) bool {
	m := t.member
	if t.duty == enforce {
		e.noteChange(t, result.Changed)
	}
	if t.lock != nil {
		e.finishLocked(t)
	}
	if t.touched && !t.withdrawing && !e.isDaemon() {
		e.recheckWithdrawn()
	}
	if m.alone != t.overtaken && e.members.Get(m.id) == m {
		m.alone = t.overtaken
		e.scheduler.Put(m.id, e.policy(m), false)
	}
	switch {
	case e.unfinished[m.id] == m:
		delete(e.unfinished, m.id)
		return true
	case e.members.Get(m.id) != m:
	case errors.Is(t.err, core.ErrSlow):
		m.slow = true
		e.scheduler.Put(m.id, e.policy(m), true)
	case t.overtaken, errors.Is(t.err, errDeposed), errors.Is(t.err, errRolledBack), errors.Is(t.err, errPaused):
		e.scheduler.Resume(m.id)
	case t.withdrawing && e.isCurrent(t):
		return e.finishWithdrawal(t)
	case t.duty == enforce && m.isElection():
		e.scheduler.Put(m.id, e.policy(m), false)
	case t.duty == undo:
		e.finishUndo(m)
	case t.duty == stop && !result.Failed:
		e.dismiss(m)
		return true
	}
	return false
}
