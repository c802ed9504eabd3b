package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"tend/internal/engine/sched"
	"tend/internal/host/state"
	"tend/internal/model/report"
	"tend/internal/model/schema"
	"tend/resource"
)

// quickAttempts is how often a quick resource is applied in one run. Whoever
// changed it may change it again before the check that follows the apply.
// An undo has as many, since one beside it may have emptied a folder that it made.
const quickAttempts = 3

// job is a worker's share: one resource, or a batch. It touches nothing that the driver owns.
type job struct {
	engine  *Engine
	tasks   []*task
	timeout time.Duration
	took    time.Duration
	slow    bool
	// flight is only a handle here.
	flight *sched.Run
	vigil
}

func (j *job) run(ctx context.Context) {
	began := time.Now()
	ctx, cancel := context.WithTimeoutCause(ctx, j.timeout, fmt.Errorf("timed out after %s", j.timeout))
	defer cancel()
	if j.flight != nil {
		defer j.keepVigil(ctx)()
	}

	wrong := j.each(ctx, j.tasks, (*task).begin)
	for {
		wrong = j.each(ctx, wrong, (*task).check)
		if wrong = j.admit(ctx, wrong); len(wrong) == 0 {
			break
		}
		if err := j.recordIntent(wrong); err != nil {
			// A full disk must stop only what has to be recorded, and never keep a resource on a node that does not lead.
			wrong = j.each(ctx, wrong, func(t *task, _ context.Context) (bool, error) {
				if t.withdrawing || !t.needsIntent() || j.engine.config.Store.IsSaved(append(slices.Clip(t.targets), t.env.ID)...) {
					return true, nil
				}
				return false, err
			})
		}
		wrong = j.apply(ctx, wrong)
	}
	j.took = time.Since(began)
	folders := realFolders{}
	for _, t := range j.tasks {
		t.leave()
		if t.conclude(); t.locate && t.err == nil {
			t.realPaths = folders.otherNames(t.spec)
		}
	}
}

// each takes a step for some tasks, and gives those that go on to the next.
func (j *job) each(ctx context.Context, tasks []*task, step func(*task, context.Context) (bool, error)) []*task {
	var next []*task
	for i, t := range tasks {
		if t.overtaken {
			continue
		}
		goesOn := false
		t.err = j.call(ctx, tasks[i:i+1], false, func() (err error) {
			goesOn, err = step(t, ctx)
			return err
		})
		if goesOn && t.err == nil {
			next = append(next, t)
		}
	}
	return slices.DeleteFunc(next, (*task).isOvertaken)
}

func (t *task) isOvertaken() bool { return t.overtaken }

// needsIntent leaves out the listeners that a hold may hide: with those, one hold and a full disk would stop every repair.
func (t *task) needsIntent() bool {
	return len(t.targets) > 0 || t.duty == enforce && t.env.UndoDir != "" || t.election != "" && !t.withdrawing || t.entry.Run != 0
}

// recordIntent puts on disk what a crash during the apply must not lose: the refreshes it causes, the way back,
// and what its check has remembered, such as that the file is about to hold a secret.
func (j *job) recordIntent(tasks []*task) error {
	store, mustSync := j.engine.config.Store, false
	for _, t := range tasks {
		mustSync = t.storeMemo() || mustSync || t.mayHaveListeners || t.needsIntent()
		if t.mayHaveListeners {
			j.engine.recordChange(t.env.ID, true, t.heard)
		}
		for _, target := range t.targets {
			store.Update(target, func(r *state.Record) { r.Refresh = true })
		}
	}
	if !mustSync {
		return nil
	}
	return store.Sync()
}

// apply carries out the tasks' plans, and gives those that are to be checked again.
func (j *job) apply(ctx context.Context, tasks []*task) []*task {
	var joint, attempted []*task
	for i, t := range tasks {
		if t.overtaken {
			continue
		}
		switch t.err = t.passBrake(ctx); {
		case t.err != nil:
		case t.isDeposed():
			t.err = errDeposed
		case t.plan.Attempt != nil:
			j.attempt(ctx, t)
			attempted = append(attempted, t)
		case t.plan.Step != nil && (len(tasks) > 1 || t.plan.Apply == nil):
			joint = append(joint, t)
		default:
			t.applied(j.call(ctx, tasks[i:i+1], true, func() error { return t.plan.Apply(ctx) }))
		}
	}
	if joint = slices.DeleteFunc(joint, (*task).isOvertaken); len(joint) > 0 {
		j.applyJointly(ctx, joint)
	}
	return slices.DeleteFunc(tasks, func(t *task) bool { return t.err != nil || slices.Contains(attempted, t) })
}

func (j *job) applyJointly(ctx context.Context, tasks []*task) {
	slices.SortStableFunc(tasks, func(a, b *task) int { return a.spec.Ordinal - b.spec.Ordinal })
	steps := make([]resource.Step, len(tasks))
	for i, t := range tasks {
		steps[i] = t.plan.Step
	}
	var failures []error
	err := j.call(ctx, tasks, true, func() error {
		if failures = steps[0].ApplyAll(ctx, steps); len(failures) != len(steps) {
			return fmt.Errorf("the kind gave %d results for %d steps", len(failures), len(steps))
		}
		return nil
	})
	for i, t := range tasks {
		if err != nil {
			t.applied(err)
		} else {
			t.applied(explain(ctx, failures[i]))
		}
	}
}

// guard confines a kind's panic to its resource.
func guard(ctx context.Context, call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = schema.Panicked(fmt.Sprint(cause))
		}
	}()
	if ctx.Err() != nil {
		return resource.Untouched(explain(ctx, ctx.Err()))
	}
	return explain(ctx, call())
}

// explain says why a run was cut off.
func explain(ctx context.Context, err error) error {
	if err == nil || ctx.Err() == nil {
		return err
	}
	cause := context.Cause(ctx)
	switch {
	case err.Error() == ctx.Err().Error():
		return cause
	case strings.Contains(err.Error(), cause.Error()):
		return err
	}
	return fmt.Errorf("%w: %w", cause, err)
}

func stillWrong(changes []resource.Change) error {
	texts := make([]string, len(changes))
	for i, change := range changes {
		texts[i] = report.Change{Field: change.Field, From: change.From, To: change.To}.String()
	}
	return fmt.Errorf("still wrong after it was applied: %s", strings.Join(texts, ", "))
}
