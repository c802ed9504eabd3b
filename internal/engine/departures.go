package engine

import (
	"cmp"
	"maps"
	"slices"

	"tend/internal/host/state"
	"tend/internal/model/desired"
	"tend/resource"
)

// freeRemovals is how many resources may always be undone or purged at once, whatever their share.
const freeRemovals = 5

// departures deals with resources that have left the program.
//
// One first waits, with its paths still spared by purges, until the program is
// complete and the removal is not held back. Then it is undone or forgotten.
type departures struct {
	// departed has those that wait, with the paths they keep in the index.
	departed map[resource.ID][]string
	// unfinished has those whose last run is still under way, and may yet record something.
	unfinished map[resource.ID]*member

	// excused has those that need no confirmation. While approving, all that leave are.
	excused   map[resource.ID]bool
	approving bool

	incomplete, doubtful bool
	heldBack             int

	purges
	undoQueue
	scaffolding scaffolding
}

// loadRecords counts every stored resource as departed until a program declares it.
func (e *Engine) loadRecords() {
	e.departed, e.unfinished = map[resource.ID][]string{}, map[resource.ID]*member{}
	e.purges, e.undoQueue, e.unheard = newPurges(), newUndoQueue(), map[resource.ID]struct{}{}
	e.excused, e.owed = map[resource.ID]bool{}, map[resource.ID]bool{}
	e.scaffolding.store, e.scaffolding.paths, e.scaffolding.stale = e.config.Store, map[string]bool{}, true
	for _, id := range e.config.Store.IDs() {
		if id.Kind == scaffoldingKind {
			e.scaffolding.paths[id.Name] = true
			continue
		}
		record := e.config.Store.Get(id)
		if record.Revert.Run != 0 && e.config.Preview == nil {
			e.owed[id] = false
		}
		if e.await(id, record.Paths); record.Changed {
			e.unheard[id] = struct{}{}
		}
	}
}

func (e *Engine) await(id resource.ID, paths []string) {
	e.departed[id] = paths
	e.paths.add(paths)
}

// excuse notes which of an update's removals the guard has no say in. An approval
// lasts until the program is complete, since a hold may keep what it will remove.
func (e *Engine) excuse(update Update) {
	approved := update.Approved || update.Begin != 0 || update.RollBack != 0
	e.approving = approved || e.approving && e.incomplete
	for _, id := range update.Removed {
		e.excused[id] = e.approving
	}
	for _, id := range update.Excused {
		if _, removed := e.excused[id]; removed {
			e.excused[id] = true
		}
	}
	if approved && !e.updated {
		for id := range e.departed {
			e.excused[id] = true
		}
	}
}

func (e *Engine) depart(m *member) {
	e.await(m.id, m.paths())
	if m.running {
		e.unfinished[m.id] = m
	}
	if el := m.election; el != nil {
		e.cutOff(m)
		e.unbind(m)
		if !m.Spec.Common.Audit {
			e.withdrawDeparted(m.id, m.Spec, state.While{Election: el.id.Name, Withdraws: m.withdraws})
			return
		}
	}
	if m.isResource() && m.needsStop() {
		e.assign(&member{id: m.id, Node: desired.Node{Spec: m.Spec}, duty: stop, started: true})
	}
}

// assign gives a departed resource a place in the scheduler, for a last duty.
func (e *Engine) assign(m *member) {
	e.members.Put(m)
	e.scheduler.Put(m.id, e.policy(m), true)
}

func (e *Engine) dismiss(m *member) {
	e.members.Delete(m.id)
	e.scheduler.Remove(m.id)
}

// cancelDeparture is for a resource that is declared again.
func (e *Engine) cancelDeparture(id resource.ID) {
	if paths, waits := e.departed[id]; waits {
		e.paths.remove(paths)
		delete(e.departed, id)
	}
	delete(e.unfinished, id)
	delete(e.excused, id)
	e.cancelUndo(id)
}

// Confirm lets a held-back removal go ahead, and gives the number of its resources.
func (e *Engine) Confirm() (released int) {
	e.ask(func() {
		if released = e.heldBack; released > 0 {
			e.heldBack = 0
			e.releaseAll()
			e.advanceUndo()
		}
	})
	return released
}

// reviewDepartures lets the departed go, if nothing stands in the way. What is renewed runs after their undo.
func (e *Engine) reviewDepartures(renewed []resource.ID) {
	e.setMayPurge(!e.incomplete)
	if e.mustWait() {
		e.releaseSuperseded(renewed)
		e.releaseExcused()
	} else {
		e.releaseAll()
	}
	e.gate(renewed)
	e.advanceUndo()
}

func (e *Engine) releaseAll() {
	e.doubtful = false
	for _, id := range slices.SortedFunc(maps.Keys(e.departed), resource.ID.Compare) {
		e.release(id)
	}
}

// releaseExcused is for when it is only the others that wait, for a confirmation.
func (e *Engine) releaseExcused() {
	if e.heldBack == 0 {
		return
	}
	for _, id := range slices.SortedFunc(maps.Keys(e.excused), resource.ID.Compare) {
		if e.excused[id] {
			e.release(id)
		}
	}
}

// releaseSuperseded lets those go whose place a renewed resource takes. They
// cannot come back, and an undo after the new owner has run would wreck its work.
// Another program's stays if what it put back would be overwritten with no copy.
func (e *Engine) releaseSuperseded(renewed []resource.ID) {
	if len(renewed) == 0 {
		return
	}
	lastOwners := map[resource.Claim]resource.ID{}
	for id := range e.departed {
		for _, claim := range e.config.Store.Get(id).Undo.Owns {
			lastOwners[claim] = id
		}
	}
	for _, id := range renewed {
		if m := e.members.Get(id); m.Spec.Known() {
			for _, claim := range m.Spec.Owns() {
				if last := lastOwners[claim]; e.otherProgram(last) == "" || e.takesOver(m) {
					e.release(last)
				}
			}
		}
	}
}

func (e *Engine) release(id resource.ID) {
	paths, waits := e.departed[id]
	if !waits {
		return
	}
	if e.unfinished[id] != nil || e.members.Get(id) != nil {
		if e.canUndo(id, e.config.Store.Get(id)) || e.unfinished[id] == nil && len(paths) > 0 {
			e.ending[id] = struct{}{}
		}
		return
	}
	if e.postponesRemoval(id) {
		return
	}
	delete(e.departed, id)
	delete(e.excused, id)
	if record := e.config.Store.Get(id); e.canUndo(id, record) {
		e.queueUndo(id, record.Undo, paths)
	} else {
		if record.Undo.Armed && record.Undo.Lost {
			e.config.Log.Warn("left as it is, since its way back was lost", "resource", id)
		}
		e.forget(id, paths)
	}
}

func (e *Engine) mustWait() bool {
	wasHeldBack := e.heldBack
	if e.heldBack = 0; e.incomplete {
		return true
	}
	removals, doubtful := 0, e.doubtful
	for id := range e.departed {
		if m := e.unfinished[id]; m != nil && m.isResource() && (e.isPurgeable(m) || m.Spec.Common.Undo()) {
			// Letting the others go first would split a mass removal into small ones.
			return true
		}
		if m := e.members.Get(id); m != nil && m.duty == withdraw && !m.withdraws {
			continue // Its withdrawal is its undo, and waits for nothing.
		}
		if !e.excused[id] && e.removesSomething(id) {
			removals++
			doubtful = doubtful || e.otherProgram(id) != ""
			// The purge may have come with the same edit, in which case they are not stored yet.
			e.config.Store.Update(id, func(r *state.Record) { r.Paths = e.departed[id] })
		}
	}
	many := removals > freeRemovals && removals*100 > e.config.RemovalLimit*(removals+e.resources)
	if e.config.Audit || !many && (!doubtful || removals == 0 || e.config.RemovalLimit == 100) {
		return false
	}
	if e.heldBack = removals; removals != wasHeldBack && e.isDaemon() {
		e.config.Log.Warn("removal held back; to go ahead, run: tend confirm", "resources", removals)
	}
	// A plan shows what would follow a confirmation.
	return !e.config.DryRun
}

// removesSomething reports whether letting a departed resource go leads to an undo or a purge.
func (e *Engine) removesSomething(id resource.ID) bool {
	return e.canUndo(id, e.config.Store.Get(id)) || e.anyPurged(e.departed[id])
}

// otherProgram names the program whose work the undo of a departed resource would take back, unless that is the running one.
func (e *Engine) otherProgram(id resource.ID) string {
	undo := e.config.Store.Get(id).Undo
	if !undo.IsDue() || !e.isOthers(undo) {
		return ""
	}
	return cmp.Or(undo.Program, "a deploy")
}

// isOthers reports whether a way back was saved by another program than the running one. A deployed one owns them all.
func (e *Engine) isOthers(undo state.Undo) bool {
	return len(undo.Prior) > 0 && e.config.Program != "" && undo.Program != e.config.Program
}

// takesOver reports whether a member would keep the way back of another program.
func (e *Engine) takesOver(m *member) bool {
	_, undoable := e.undoable[m.id]
	return undoable && !m.Spec.Common.Audit && !e.config.Audit
}

func (e *Engine) canUndo(id resource.ID, record state.Record) bool {
	kind := e.config.Kinds.Kind(id.Kind)
	return record.Undo.IsDue() && kind != nil && kind.Undoable
}

// forget drops all trace of a departed resource that no rollback needs, and lets a purge have its paths.
func (e *Engine) forget(id resource.ID, paths []string) {
	e.config.Store.Update(id, func(r *state.Record) {
		kept := state.Record{Journals: r.Journals, Revert: r.Revert, Owed: r.Owed, Shelved: r.Shelved}
		if r.Revert.Run != 0 {
			kept.Memo, kept.SecretMemo = r.Memo, r.SecretMemo
		}
		*r = kept
	})
	delete(e.unheard, id)
	e.scaffolding.stale = true
	e.paths.remove(paths)
	for _, at := range paths {
		for _, purger := range e.purgersAbove(at) {
			e.scheduler.Recheck(purger)
		}
	}
}
