package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"tend/internal/host/state"
	"tend/resource"
)

// keptJournals is how many rollouts a node can take back. One that changed nothing on it does not count.
const keptJournals = 8

var errRolledBack = errors.New("its revision is being rolled back")

// journal records what a rollout changes. A resource gets its entry just before
// it is applied, so a new spec that asks for what is there already costs nothing.
type journal struct {
	// open is the run that is being rolled out, or zero, and latest the last that was.
	open, latest int
	// sparing is the run that the last rollback began with, if that was a run of its own.
	sparing int
	// clock is the highest Order among the runs that have ended.
	clock int
	// Workers read these. rolledBack keeps the tasks of a run from changing anything more.
	rolledBack atomic.Int64
	gate       atomic.Pointer[Gate]
}

// turnJournal does what an update asks of the journal, before its Delta is swapped in.
func (e *Engine) turnJournal(update Update) {
	if update.RollBack != 0 {
		own := max(update.Begin, update.Commit)
		if e.journal.sparing = 0; own > update.RollBack {
			e.journal.sparing = update.RollBack
		}
		e.rollBack(update.RollBack, func(run int) bool { return run >= update.RollBack && (own <= update.RollBack || run < own) })
	}
	if update.Begin != 0 && update.Begin != e.journal.open {
		e.openJournal(update.Begin, update.RollBack)
	}
}

// openJournal drops the oldest journals, and those of higher runs: such a run was another
// environment's, or came before a restore. So the numbers give the order of those that are kept.
func (e *Engine) openJournal(run, rollBack int) {
	j, oldest := &e.journal, e.oldestKept(run)
	j.open, j.latest = run, run
	// A run that was taken back to wait for an override may come again.
	j.rolledBack.CompareAndSwap(int64(run), 0)
	e.updateRecords(func(r *state.Record) {
		r.Journals, _ = r.SplitJournals(func(entry state.Entry) bool { return oldest <= entry.Run && entry.Run <= run })
		if r.Shelved.Run != run && (rollBack == 0 || r.Shelved.Run < rollBack) {
			r.Shelved = state.Shelved{}
		}
		for _, entry := range r.Journals {
			j.clock = max(j.clock, entry.Order)
		}
	})
	e.config.Store.SweepJournals(run)
}

func (e *Engine) oldestKept(open int) int {
	runs := []int{open}
	for _, id := range e.config.Store.IDs() {
		for _, entry := range e.config.Store.Get(id).Journals {
			if entry.Run < open && !slices.Contains(runs, entry.Run) {
				runs = append(runs, entry.Run)
			}
		}
	}
	slices.Sort(runs)
	return runs[max(0, len(runs)-keptJournals)]
}

// Journaled has the resources that a RollBack of a run would undo.
func (e *Engine) Journaled(run int) map[resource.ID]bool {
	ids := map[resource.ID]bool{}
	for _, id := range e.config.Store.IDs() {
		if slices.ContainsFunc(e.config.Store.Get(id).Journals, func(entry state.Entry) bool { return entry.Run >= run && entry.Spared != run }) {
			ids[id] = true
		}
	}
	return ids
}

func (e *Engine) updateRecords(change func(*state.Record)) {
	for _, id := range e.config.Store.IDs() {
		e.config.Store.Update(id, change)
	}
}

// shelve keeps a way back that the rollout gives up, and hands it back once it is wanted again.
func (j *journal) shelve(r *state.Record, wanted bool) {
	switch has := len(r.Undo.Prior) > 0; {
	case wanted && !has:
		r.Undo.Prior, r.Shelved = r.Shelved.Prior, state.Shelved{}
	case !wanted && has && j.open != 0:
		r.Shelved = state.Shelved{Run: j.open, Prior: r.Undo.Prior}
	}
}

// entryFor gives a member's entry as far as the driver knows it. It is zero if its changes are not journaled.
func (j *journal) entryFor(m *member) state.Entry {
	if j.open == 0 || m.broughtBy != j.open || m.duty != enforce || !m.Spec.Kind.Undoable || m.phase != active {
		return state.Entry{}
	}
	return state.Entry{Run: j.open, Order: j.clock + 1}
}

// writeJournal records what the task's plan is about to change. The job syncs it.
func (t *task) writeJournal(ctx context.Context) (goesOn bool, err error) {
	if t.entry.Run == 0 {
		return true, nil
	}
	store, entry := t.engine.config.Store, t.entry
	isOpen := func(other state.Entry) bool { return other.Run == t.entry.Run }
	if earlier, _ := store.Get(t.env.ID).SplitJournals(isOpen); earlier != nil {
		entry = earlier[0]
		entry.Spared = 0
	}
	env := t.env
	env.UndoDir, env.Internal.Imminent = store.JournalDir(entry.Run, env.ID), true
	if entry.Prior, err = t.decoded.(resource.Undoer).Capture(ctx, &env, entry.Prior); err != nil {
		return false, fmt.Errorf("cannot save what is there for a rollback: %w", err)
	}
	entry.Notify = union(entry.Notify, t.targets)
	store.Update(env.ID, func(r *state.Record) {
		// The store's lock puts this either before a rollback gathers the entries, or after it has said so.
		if goesOn = t.engine.journal.rolledBack.Load() != int64(entry.Run); goesOn {
			_, r.Journals = r.SplitJournals(isOpen)
			r.Journals = append(r.Journals, entry)
		}
	})
	if !goesOn {
		return false, errRolledBack
	}
	return true, nil
}

// admit readies the tasks whose checks have found changes, and gives those that may make them.
func (j *job) admit(ctx context.Context, tasks []*task) []*task {
	tasks = j.each(ctx, j.passGate(ctx, tasks), (*task).extendPrior)
	return j.each(ctx, tasks, (*task).writeJournal)
}
