package engine

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"tend/internal/engine/sched"
	"tend/internal/host/state"
	"tend/internal/host/watch"
	"tend/internal/model/core/inner"
	"tend/internal/model/desired"
	"tend/internal/model/report"
	"tend/internal/model/schema"
	"tend/resource"
)

// task is one resource's part in a job.
type task struct {
	engine *Engine
	// member is only a handle here; its fields belong to the driver.
	member *member
	spec   *desired.Spec
	duty   duty
	env    resource.Env
	// targets are refreshed if the resource changes.
	targets                    []resource.ID
	subscribe, capture, locate bool
	refresh, justCaptured      bool
	// undosSeen is how many undos had ended when its way back was last captured in full.
	undosSeen uint32
	// mayHaveListeners is set while held statements may hide refresh edges. Those in heard are known.
	mayHaveListeners bool
	heard            []resource.ID
	paths            pathView
	turn             int32
	// election is the one that it depends on. While withdrawing, it plans the resource's absence.
	election               string
	withdrawing, withdraws bool
	// lock is a handle, like member. It is set if changes need a cluster-wide lock.
	lock      *clusterLock
	lacksLock bool
	// handle is what pauses know it by, if it is pausable. admitted is set once the brake has let it through.
	handle             handle
	pausable, admitted bool
	// entry is set if a rollout journals its changes, and reverts if it takes such changes back.
	entry   state.Entry
	reverts bool
	// obstacle, if set, fails it at once, and lack if it has changes to make.
	obstacle, lack error
	// overtaken is set once it has been taken from a job that has stalled.
	overtaken bool

	// These are from its record, as it was when the run began.
	prior          resource.Prior
	storedMemo     []byte
	storedSecretly bool

	decoded      resource.Spec
	subscription *watch.Subscription
	found        foundWatches
	realPaths    []string
	plan         resource.Plan
	// changes are those of the first check, and of later ones that were applied.
	changes  []resource.Change
	attempts int
	// touched is set once the host may have changed.
	touched bool
	err     error
	// result has an outcome before conclude only if a preview has foreseen it, in place of a check.
	result result
}

// prepare turns a run into a job. It is the driver's last look at the members before the worker starts.
func (e *Engine) prepare(run *sched.Run) *job {
	j := &job{engine: e, flight: run, tasks: make([]*task, len(run.Items))}
	for i, item := range run.Items {
		m := e.members.Get(item.ID)
		if m.behind = nil; !e.isPaused(m) {
			m.behind = e.unmadeAncestor(m)
		}
		t := e.newTask(m, m.duty)
		t.refresh, t.targets, t.env.Internal.Noticed = item.Refresh, item.Targets, item.Cause == sched.Noticed
		t.env.Refresh = item.Refresh && m.Spec.Kind.Refreshable && !t.withdrawing
		if m.duty == undo || m.duty == withdraw {
			t.targets = e.undoTargets(m.id)
			e.scheduler.Promise(m.id, t.targets)
		} else if e.held && m.duty == enforce {
			t.mayHaveListeners, t.heard = true, e.scheduler.FinalTargets(m.id)
		}
		if m.onlyChecked = e.isPaused(m) || m.behind != nil; m.onlyChecked {
			m.parked = false
		}
		m.running, m.started = true, m.started || !t.env.DryRun || m.isElection()
		j.tasks[i], j.timeout, j.slow = t, max(j.timeout, timeoutOf(m.Spec)), j.slow || m.isSlow()
	}
	return j
}

func timeoutOf(spec *desired.Spec) time.Duration {
	switch {
	case spec.Common.Timeout > 0:
		return spec.Common.Timeout
	case spec.Scheduling.Timeout > 0:
		return spec.Scheduling.Timeout
	}
	return defaultTimeout
}

func (e *Engine) newTask(m *member, duty duty) *task {
	audited := e.config.DryRun || e.config.Audit || m.Spec.Common.Audit
	dryRun := audited || duty == enforce && (e.isPaused(m) || m.behind != nil || m.isElection() && e.electionNamed(m.id.Name).abstains)
	_, undoable := e.undoable[m.id]
	id, isRevert := subjectOf(m.id)
	t := &task{
		engine: e, member: m, spec: m.Spec, duty: duty, turn: m.turn, undosSeen: m.undosSeen, entry: e.journal.entryFor(m), reverts: isRevert,
		withdrawing: m.phase == withdrawn && duty != stop, withdraws: m.withdraws,
		subscribe: duty == enforce && e.isDaemon() && !m.subscribed && m.Spec.Known(),
		capture:   duty == enforce && undoable && !audited && !m.captured && (m.phase == active || m.withdraws),
		locate:    duty == enforce && !m.located && m.Spec.Known(),
		env: resource.Env{
			ID: id, First: !m.succeeded, DryRun: dryRun, Daemon: e.isDaemon(),
			Internal: inner.Env{
				Preview: e.config.Preview != nil, Collected: m.Collected,
				MayPurge: e.mayPurge, Quick: !m.isSlow() && m.phase == active, Wants: e.wanted.has,
			},
		},
	}
	t.obstacle, t.lack = e.obstacle(m), e.lackingRepo(m)
	t.paths.index, t.handle, t.pausable = e.paths, e.handleOf(m.id), m.isPausable()
	t.env.Internal.Manages, t.env.Internal.Claims = t.paths.manages, t.paths.claims
	if duty == enforce && e.isDaemon() {
		if t.env.OnWatch = t.watchFound; !t.subscribe {
			t.found = m.found()
		}
	}
	if undoable || duty == undo || t.withdrawing && !t.withdraws {
		t.env.UndoDir = e.config.Store.UndoDir(m.id)
	}
	if duty == undo {
		e.equipUndo(t)
	}
	if m.election != nil {
		// The function may be kept, so it must not keep the task alive.
		seats, name := e.seats, m.election.id.Name
		t.election, t.env.Internal.Tenure = name, func() time.Duration { return seats.Standing(name).Left }
	}
	if m.lock != nil && !dryRun && !t.withdrawing {
		t.lock, t.lacksLock = m.lock, !m.lock.state.Held
	}
	return t
}

// begin readies the task, and reports whether it has a check to make.
func (t *task) begin(ctx context.Context) (_ bool, err error) {
	config, id := &t.engine.config, t.env.ID
	record := config.Store.Get(id)
	t.prior, t.storedMemo, t.storedSecretly = record.Undo.Prior, record.Memo, record.SecretMemo
	if t.reverts {
		t.prior, t.env.UndoDir = record.Revert.Prior, config.Store.JournalDir(record.Revert.Run, id)
	}
	t.env.Log, t.env.StateDir = config.Log.With("resource", id), config.Store.KindDir(id.Kind)
	t.env.Memo, t.env.SecretMemo, t.env.Secrets = record.Memo, record.SecretMemo, secretFields(t.spec.Fields)
	if t.obstacle != nil {
		return false, t.obstacle
	}
	if !t.spec.Known() {
		t.decoded = t.spec.Kind.Named(id.Name)
	} else if t.decoded, err = t.spec.Kind.Decode(id.Name, t.spec.Fields); err != nil {
		return false, err
	}
	if t.duty == stop {
		if err := t.passBrake(ctx); err != nil {
			return false, err
		}
		return false, t.decoded.(resource.Stopper).Stop(ctx, &t.env)
	}
	if t.env.Internal.Preview {
		if t.result = config.Preview.foresee(t); t.result.outcome != "" {
			return false, nil
		}
	}
	if watched, ok := t.decoded.(resource.Watched); ok && t.subscribe {
		t.subscription = t.listen(watched.Watches())
	}
	if t.capture = t.capture && !record.Undo.Lost; t.capture && !t.env.DryRun {
		err = t.capturePrior(ctx)
	}
	if err != nil && t.withdrawing {
		t.env.Log.Warn("withdrawn with no way back", "error", t.redactor().text(err.Error()))
		return true, nil
	}
	return true, err
}

// check reports whether there is a plan to apply.
func (t *task) check(ctx context.Context) (_ bool, err error) {
	switch {
	case t.withdrawing:
		t.plan, err = t.planWithdrawal(ctx)
	case t.duty == undo:
		t.plan, err = t.decoded.(resource.Undoer).Undo(ctx, &t.env, t.prior)
	default:
		t.plan, err = t.decoded.Check(ctx, &t.env)
	}
	if t.attempts == 0 {
		t.changes = t.plan.Changes
	}
	switch {
	case err != nil || len(t.plan.Changes) == 0 && t.plan.Attempt == nil || t.env.DryRun:
		return false, err
	case t.attempts == quickAttempts || t.attempts > 0 && t.spec.Scheduling.Slow && t.duty != undo:
		return false, stillWrong(t.redactor().changes(t.plan.Changes))
	case t.plan.Apply == nil && t.plan.Step == nil && t.plan.Attempt == nil:
		return false, errors.New("internal error in this kind: its plan has changes, and no way to make them")
	case t.lack != nil:
		return false, t.lack
	case t.lacksLock && !t.plan.Revives:
		return false, errNeedsLock
	case t.attempts > 0:
		t.changes = slices.Concat(t.changes, t.plan.Changes)
	}
	return true, nil
}

func (t *task) applied(err error) {
	t.attempts++
	t.err, t.touched = err, t.touched || !errors.Is(err, resource.ErrUntouched)
	t.env.Refresh, t.env.First, t.env.Internal.Quick = false, false, false
}

// attempt takes a resource's own word for what it has changed.
func (j *job) attempt(ctx context.Context, t *task) {
	var made resource.Plan
	touched := t.touched
	t.applied(j.call(ctx, []*task{t}, true, func() (err error) {
		made, err = t.plan.Attempt(ctx)
		return err
	}))
	if t.plan = made; t.err == nil {
		t.changes, t.touched = made.Changes, touched || len(made.Changes) > 0
	}
}

// storeMemo reports whether there was anything new to store.
func (t *task) storeMemo() bool {
	secret := len(t.env.Memo) > 0 && (t.env.SecretMemo || len(t.env.Secrets) > 0)
	if t.env.DryRun || t.decoded == nil || bytes.Equal(t.env.Memo, t.storedMemo) && secret == t.storedSecretly {
		return false
	}
	t.storedMemo, t.storedSecretly = t.env.Memo, secret
	t.engine.config.Store.Update(t.env.ID, func(r *state.Record) { r.Memo, r.SecretMemo = t.env.Memo, secret })
	return true
}

// conclude stores the memo, and puts the result in words that hold no secret.
func (t *task) conclude() {
	if t.result.outcome != "" {
		t.result.spec = t.spec
		return
	}
	t.storeMemo()
	if t.duty == undo {
		t.losesWayBack(t.err)
	}
	redact := t.redactor()
	t.result = result{spec: t.spec, outcome: t.outcome(), outputs: schema.Encode(t.plan.Outputs)}
	t.result.refreshed = t.refresh && len(t.changes) > 0 && t.spec.Kind.Refreshable && !t.withdrawing && t.result.outcome != report.Pending
	for _, change := range redact.changes(t.changes) {
		t.result.changes = append(t.result.changes, report.Describe(change))
	}
	if t.result.outcome == report.Failed {
		t.result.failure = redact.text(t.err.Error())
	}
	if t.env.SecretMemo || len(t.env.Secrets) > 0 {
		t.result.outputs = t.result.outputs.Conceal()
	}
}

func (t *task) outcome() report.Outcome {
	switch {
	case errors.Is(t.err, errNeedsLock):
		return report.Pending
	case t.err != nil:
		return report.Failed
	case len(t.changes) > 0 && t.env.DryRun:
		return report.Drifted
	case t.plan.Attempt != nil && t.env.DryRun:
		return report.Unknown
	case t.duty == undo || t.withdrawing && len(t.changes) > 0:
		return report.Undone
	case len(t.changes) > 0:
		return report.Repaired
	}
	return report.Kept
}
