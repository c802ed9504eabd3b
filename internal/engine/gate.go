package engine

import (
	"context"

	"tend/internal/model/report"
	"tend/resource"
)

// Gate is shown changes that checks have found, before they are made. Its error fails them all, with the host untouched.
// Workers call it.
type Gate func(ctx context.Context, planned []report.Resource) error

// Guard has gate, which may be nil, judge what the Updates after it lead to: the first run
// of a spec, refreshes, undos and purges. Repairs of drift, withdrawals and reverts go past it.
func (e *Engine) Guard(gate Gate) { e.post(func() { e.journal.gate.Store(&gate) }) }

func (t *task) isGated() bool {
	return !t.reverts && !t.withdrawing && (t.env.First || t.env.Refresh || t.duty == undo || t.spec.Relations.Purges)
}

// passGate gives the tasks that may go on.
func (j *job) passGate(ctx context.Context, tasks []*task) []*task {
	gate := j.engine.journal.gate.Load()
	if gate == nil || *gate == nil {
		return tasks
	}
	var planned []report.Resource
	for _, t := range tasks {
		if t.isGated() {
			planned = append(planned, t.planned())
		}
	}
	if planned == nil {
		return tasks
	}
	err := (*gate)(ctx, planned)
	return j.each(ctx, tasks, func(t *task, _ context.Context) (bool, error) {
		if err != nil && t.isGated() {
			return false, resource.Untouched(err)
		}
		return true, nil
	})
}

// planned describes a task's changes as a dry run would, without their diffs.
func (t *task) planned() report.Resource {
	entry := report.Resource{ID: t.env.ID, Outcome: report.Drifted, Leaving: t.duty == undo}
	for _, change := range t.redactor().changes(t.plan.Changes) {
		entry.Changes = append(entry.Changes, report.Change{Field: change.Field, From: change.From, To: change.To})
	}
	return entry
}
