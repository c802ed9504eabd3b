package engine

import (
	"slices"
	"strings"

	"tend/internal/host/state"
	"tend/internal/model/report"
	"tend/resource"
)

const (
	// revertSuffix gives a revert a node of its own, since its resource may still be in the graph.
	revertSuffix = ":revert"
	// revertLevel puts every revert ahead of the ordinary undos.
	revertLevel = 1 << 30
)

func revertOf(id resource.ID) resource.ID {
	return resource.ID{Kind: id.Kind + revertSuffix, Name: id.Name}
}

// subjectOf undoes revertOf. Any other ID comes back as it is.
func subjectOf(id resource.ID) (subject resource.ID, isRevert bool) {
	id.Kind, isRevert = strings.CutSuffix(id.Kind, revertSuffix)
	return id, isRevert
}

// reverts turns the entries of a journal into undos.
type reverts struct {
	// owed has those that are not queued yet, each with whether its resource still has the spec that the run brought.
	owed map[resource.ID]bool
	// unsettled is set from when reverts are queued until the runs that they must follow have ended.
	unsettled bool
}

// rollBack makes the entries of some runs owed. Their resources need not be declared, now or ever again.
func (e *Engine) rollBack(first int, undoes func(run int) bool) {
	j := &e.journal
	wasOpen := undoes(j.open)
	if wasOpen {
		j.open = 0
	}
	if undoes(j.latest) {
		j.rolledBack.Store(int64(j.latest))
	}
	for _, id := range e.config.Store.IDs() {
		e.config.Store.Update(id, func(r *state.Record) {
			var entries []state.Entry
			if entries, r.Journals = r.SplitJournals(func(entry state.Entry) bool { return undoes(entry.Run) && entry.Spared != first }); entries == nil {
				return
			}
			if r.Revert.Run != 0 {
				// One that still fails leads to a state from before any later run.
				oldest := append(slices.Clip(r.Owed), r.Revert)[0].Run
				r.Owed = append(slices.DeleteFunc(entries, func(entry state.Entry) bool { return entry.Run >= oldest }), r.Owed...)
				return
			}
			m := e.members.Get(id)
			r.Revert, r.Owed = popEntry(entries)
			e.owed[id] = m != nil && (undoes(m.broughtBy) || !wasOpen && e.updated)
		})
	}
}

// popEntry gives a zero entry if there is none.
func popEntry(entries []state.Entry) (last state.Entry, rest []state.Entry) {
	if len(entries) == 0 {
		return last, nil
	}
	return entries[len(entries)-1], entries[:len(entries)-1]
}

// queueReverts follows a swap. A resource that has kept its spec is left as it is. While a
// statement is held that is not final, since the hold may be all that keeps the spec.
func (e *Engine) queueReverts(renewed []resource.ID) {
	if len(e.owed) == 0 {
		return
	}
	for _, id := range renewed {
		if e.owed[id] {
			e.owed[id] = false
		}
	}
	for id, unchanged := range e.owed {
		kind, m := e.config.Kinds.Kind(id.Kind), e.declared(id)
		switch stays := unchanged && m != nil && m.Hold == nil; {
		case stays && e.held:
			continue
		case stays && e.journal.sparing != 0:
			e.spareRevert(id)
		case stays, kind == nil || !kind.Undoable:
			e.dropRevert(id)
		case m != nil && m.election != nil:
			// What was there on a leader must not come back on a standby.
			e.dropRevert(id)
		case unchanged && m != nil:
			m.revoked = true
			e.scheduler.Put(id, e.policy(m), false)
			fallthrough
		default:
			e.queueRevert(id)
		}
		delete(e.owed, id)
	}
}

// spareRevert is for a node that skipped a revision, and so has that one's changes in a later journal.
func (e *Engine) spareRevert(id resource.ID) {
	e.config.Store.Update(id, func(r *state.Record) {
		entries := append(slices.Clone(r.Owed), r.Revert)
		for i := range entries {
			entries[i].Spared = e.journal.sparing
		}
		r.Journals, r.Revert, r.Owed = slices.Concat(r.Journals, entries), state.Entry{}, nil
		slices.SortFunc(r.Journals, func(a, b state.Entry) int { return a.Run - b.Run })
	})
}

func (e *Engine) queueRevert(id resource.ID) {
	record := e.config.Store.Get(id).Revert
	e.queueUndo(revertOf(id), state.Undo{Depth: revertLevel + record.Order, Notify: e.undoTargets(revertOf(id))}, nil)
	e.gate([]resource.ID{id})
	e.unsettled = true
	if run, found := e.interrupts[id]; found {
		run.cancel(errRolledBack)
	}
}

// mayRevert is false while a resource that is to be reverted still runs, or one that has left is yet to be stopped.
func (e *Engine) mayRevert() bool {
	if !e.unsettled {
		return true
	}
	isSubject := func(id resource.ID) bool {
		_, queued := e.undoing[revertOf(id)]
		return queued
	}
	for id := range e.unfinished {
		if isSubject(id) {
			return false
		}
	}
	for m := range e.members.All() {
		leaving := m.duty == stop || m.duty == withdraw && m.Spec.Known()
		if leaving && m.last.outcome == "" || m.running && isSubject(m.id) {
			return false
		}
	}
	e.unsettled = false
	return true
}

// finishRevert tries one that failed again only while it would not fight a resource of the program.
func (e *Engine) finishRevert(m *member) {
	id, _ := subjectOf(m.id)
	declared, done := e.declared(id) != nil, m.last.outcome != report.Failed
	switch {
	case !done && !declared:
		return
	case done && len(e.config.Store.Get(id).Owed) > 0:
		// Each run saved only what it changed, so the oldest entry alone would not do.
		delete(e.undoing, m.id)
		e.dismiss(m)
		e.config.Store.Update(id, func(r *state.Record) { r.Revert, r.Owed = popEntry(r.Owed) })
		e.queueRevert(id)
		return
	case !done:
		e.config.Log.Warn("not rolled back; what the program does not state stays as the revision left it", "resource", id)
	case !declared:
		e.undone[id] = e.describe(m)
	}
	e.endRevert(m)
	e.scheduler.Recheck(id)
}

// yieldRevert is for a resource that is declared again while its failed revert is being retried.
func (e *Engine) yieldRevert(id resource.ID) {
	switch m := e.members.Get(revertOf(id)); {
	case m == nil || m.last.outcome == "":
	case m.running:
		e.untried[m.id] = struct{}{}
	default:
		e.endRevert(m)
	}
}

func (e *Engine) endRevert(m *member) {
	id, _ := subjectOf(m.id)
	delete(e.undoing, m.id)
	e.dismiss(m)
	e.dropRevert(id)
}

func (e *Engine) dropRevert(id resource.ID) {
	e.config.Store.Update(id, func(r *state.Record) { r.Revert, r.Owed = state.Entry{}, nil })
	_, waits := e.departed[id]
	if _, undoing := e.undoing[id]; !waits && !undoing && e.members.Get(id) == nil {
		e.forget(id, nil)
	}
	e.config.Store.SweepJournals(e.journal.open)
}
