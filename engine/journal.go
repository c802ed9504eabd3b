package engine

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"tend/engine/resource"
	"tend/internal/state"
)

var errRolledBack = errors.New("its revision is being rolled back")

// journal records what a rollout changes. A resource gets its entry just before
// it is applied, so a new spec that asks for what is there already costs nothing.
type journal struct {
	// open is the run that is being rolled out, or zero.
	open int
	// clock is the highest Order among the runs that have ended.
	clock int
	// rolledBack is the last run that was. Workers read it.
	rolledBack atomic.Int64
}

// turnJournal does what an update asks of the journal, before its Delta is swapped in.
func (e *Engine) turnJournal(update Update) {
	j := &e.journal
	if update.RollBack != 0 {
		e.rollBack(update.RollBack)
	}
	if update.Begin != 0 && update.Begin != j.open {
		j.open = update.Begin
		e.updateRecords(func(r *state.Record) {
			if r.Journal.Run != j.open {
				r.Journal = state.Entry{}
			}
			if r.Shelved.Run != j.open && r.Shelved.Run != update.RollBack {
				r.Shelved = state.Shelved{}
			}
			j.clock = max(j.clock, r.Journal.Order)
		})
		e.config.Store.SweepJournals(j.open)
	}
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
	if earlier := store.Get(t.env.ID).Journal; earlier.Run == entry.Run {
		entry = earlier
	}
	env := t.env
	env.UndoDir, env.Imminent = store.JournalDir(entry.Run, env.ID), true
	if entry.Prior, err = t.decoded.(resource.Undoer).Capture(ctx, &env, entry.Prior); err != nil {
		return false, fmt.Errorf("cannot save what is there for a rollback: %w", err)
	}
	entry.Notify = union(entry.Notify, t.targets)
	store.Update(env.ID, func(r *state.Record) {
		// The store's lock puts this either before a rollback gathers the entries, or after it has said so.
		if goesOn = t.engine.journal.rolledBack.Load() != int64(entry.Run); goesOn {
			r.Journal = entry
		}
	})
	if !goesOn {
		return false, errRolledBack
	}
	return true, nil
}

// admit readies the tasks whose checks have found changes, and gives those that may make them.
func (j *job) admit(ctx context.Context, tasks []*task) []*task {
	return j.each(ctx, tasks, (*task).writeJournal)
}
