package engine

import (
	"tend/internal/host/state"
	"tend/internal/model/desired"
	"tend/internal/model/value"
	"tend/resource"
)

// Update is a change to what the engine enforces.
type Update struct {
	desired.Delta
	// Cause says what brought the Delta, such as "start", "reload" or "input". Events tell it.
	Cause string
	// Incomplete suspends undo and purge: the program may have resources that are not known.
	Incomplete bool
	// Held is set while any statement is held, so that edges may be missing.
	Held bool
	// Revealed is set when a hold has ended, so that the new edges may be ones that it hid.
	Revealed bool
	// Doubtful has the removals that are now due wait for Confirm, however few.
	Doubtful bool
	// Approved has the removals that are now due go ahead, however many: they were in a plan.
	Approved bool
	// Excused lists those of the removed that need no confirmation either.
	Excused []resource.ID
	// Begin names the run whose revision the Delta swaps in, and opens its journal. If that is open already, as after a
	// restart, it goes on. Commit closes it. RollBack, with a Delta that leads to the program before a run, undoes the journals
	// of that run and of later ones, short of a later one that Begin or Commit names. Each may be repeated.
	Begin, Commit, RollBack int
	// Spare, if set, replaces the paths that are kept from purges although no resource claims them.
	Spare []string
	// Observe starts the Reports of resources, and Ignore ends them. Recheck asks for a new one.
	Observe, Ignore, Recheck []resource.ID
	// Release answers withheld Reports, one for each. The Delta has all that followed from them.
	Release []resource.ID
}

// Update swaps a change in. Resources that it leaves alone are not disturbed.
func (e *Engine) Update(update Update) { e.post(func() { e.update(update) }) }

func (e *Engine) update(update Update) {
	e.turnJournal(update)
	e.excuse(update)
	for _, link := range update.Unlinked {
		e.scheduler.Unlink(link.From, link.To)
	}
	reordered := e.neighbours(update)
	for _, id := range update.Removed {
		e.scheduler.Remove(id)
		e.remove(e.members.Get(id))
	}
	if e.members.Len() == 0 {
		e.members.Expect(len(update.Put))
		e.scheduler.Expect(len(update.Put))
	}
	renewed, origin := make([]resource.ID, 0, len(update.Put)), new(update.Cause)
	for _, put := range update.Put {
		if e.put(put.Key, put.Value) {
			renewed, e.members.Get(put.Key).origin = append(renewed, put.Key), origin
		}
	}
	for _, link := range update.Linked {
		if link.Value.ReadsOnly && e.members.Get(link.From).isMonitor() {
			// The reader is held until there are outputs, which is all the order it needs.
			e.scheduler.Unlink(link.From, link.To)
		} else {
			e.scheduler.Link(link.From, link.To, link.Value.Refresh)
		}
	}
	e.noteRepoLinks(update)
	e.recordUndoOrder(reordered, update.Held)
	if update.Spare != nil {
		e.paths.add(update.Spare)
		e.paths.remove(e.spared)
		e.spared = update.Spare
	}
	// The holds of an earlier process are not known, so any may have ended.
	revealed := update.Revealed || !e.updated
	if !e.updated && e.config.Preview == nil {
		e.withdrawRecorded()
	}
	e.noteFollowers(renewed, update.Removed)
	e.updated, e.incomplete, e.held = true, update.Incomplete, update.Held
	e.doubtful = e.doubtful || update.Doubtful
	e.deliverLate(len(update.Linked) > 0, revealed)
	e.queueReverts(renewed)
	e.reviewDepartures(renewed)
	e.forgetTags()
	e.reviewUnmade(update)
	if update.Commit == e.journal.open {
		e.journal.open = 0
	}
	e.updateObservers(update)
}

// put adds or changes a member, and reports whether it has a new spec.
func (e *Engine) put(id resource.ID, node desired.Node) (renewed bool) {
	if m := e.declared(id); m != nil && m.isResource() != (node.Spec != nil) {
		// A plugin's kind has become a component of the same name, or the reverse. Only the edges carry over.
		e.remove(m)
		e.forget(id, nil)
	}
	m := e.members.Get(id)
	added := m == nil || m.duty != enforce
	if added {
		stillRuns := e.unfinished[id] != nil
		e.yieldRevert(id)
		if e.cancelDeparture(id); m != nil {
			e.unbind(m)
		}
		m = &member{id: id, running: m != nil && m.running || stillRuns, started: m != nil && m.needsStop()}
		m.previewed = e.config.Preview != nil
		e.members.Put(m)
		if node.Spec != nil {
			e.resources++
		}
	}
	old := m.Spec
	e.dropPurger(m)
	if m.Node = node; added {
		e.recallPaths(m)
	}
	e.addPurger(m)
	if renewed = node.Spec != old; renewed {
		m.subscribed, m.captured, m.succeeded, m.located, m.slow = false, false, false, false, false
		m.broughtBy, m.unproven = e.journal.open, e.updated || e.journal.open != 0
		e.paths.add(node.Spec.Paths())
		e.paths.remove(old.Paths())
		e.wanted.replace(old, node.Spec)
		e.secrets.replace(old, node.Spec)
		if !m.previewed {
			e.bind(m, e.whileOf(id, node.Spec))
			e.joinLock(m)
		}
	}
	if m.isElection() {
		e.electionNamed(id.Name)
	}
	m.revoked = m.revoked && !renewed && node.Hold != nil
	e.scheduler.Put(id, e.policy(m), renewed)
	if m.Spec.Known() {
		e.recordIntent(m)
	}
	if added {
		e.recall(m)
	}
	return renewed
}

func (e *Engine) remove(m *member) {
	m.unwatch()
	e.members.Delete(m.id)
	delete(e.undoable, m.id)
	m.leaveLock()
	if m.isResource() {
		e.resources--
	}
	if m.hasRun() {
		e.ran--
	}
	if m.Spec.Known() {
		e.formerTags[m.id] = m.Spec.Common.Tags
	}
	e.dropPurger(m)
	delete(e.linked, m)
	e.depart(m)
	e.paths.remove(m.Spec.Paths())
	e.wanted.replace(m.Spec, nil)
	e.secrets.replace(m.Spec, nil)
}

// recordIntent stores what would be needed if the resource left the program while no engine ran.
func (e *Engine) recordIntent(m *member) {
	common := m.Spec.Common
	wantsUndo := (common.Undo() || m.election != nil && !m.withdraws) && m.Spec.Kind.Undoable
	if _, known := e.undoable[m.id]; !known && (wantsUndo || m.election != nil) {
		e.unordered = append(e.unordered, m.id)
	}
	if delete(e.undoable, m.id); wantsUndo {
		e.undoable[m.id] = struct{}{}
	}
	e.config.Store.Update(m.id, func(r *state.Record) {
		borrowed := e.isOthers(r.Undo) && !e.takesOver(m)
		if r.Paths = nil; wantsUndo || borrowed || e.isPurgeable(m) || m.isPurger() && m.realPaths() != nil {
			r.Paths = m.paths()
		}
		switch e.journal.shelve(r, wantsUndo || borrowed); {
		case borrowed: // Only the program that saved a way back gives it up.
		case wantsUndo:
			_, afterLoss := e.departed[state.Loss()]
			r.Undo.Lost = m.election == nil && len(r.Undo.Prior) == 0 && (r.Undo.Lost || afterLoss && !r.Undo.Armed)
			r.Undo.Armed, r.Undo.Program, r.Undo.Owns = !common.Audit, e.config.Program, m.Spec.Owns()
		case m.election != nil:
			r.Undo = state.Undo{Depth: r.Undo.Depth, Notify: r.Undo.Notify}
		default:
			r.Undo = state.Undo{}
		}
		if r.While = (state.While{}); !common.Audit {
			r.While = state.While{Election: common.While, Withdraws: m.withdraws}
		}
	})
}

func (e *Engine) updateObservers(update Update) {
	for _, id := range update.Ignore {
		delete(e.observed, id)
	}
	rechecked := make(map[resource.ID]bool, len(update.Recheck))
	for _, id := range update.Recheck {
		if rechecked[id] = true; !e.scheduler.Status(id).Waiting {
			e.scheduler.Notice(id)
		}
	}
	for _, id := range update.Observe {
		e.observed[id] = true
		if m := e.members.Get(id); m != nil && m.isElection() {
			e.electionNamed(id.Name).told = value.Null()
		} else if m != nil && m.last.outcome != "" && !rechecked[id] && !e.scheduler.Status(id).Waiting {
			e.config.OnReport(m.last.recall().report(id))
		}
	}
	for _, id := range update.Release {
		if m := e.members.Get(id); m != nil && m.unreleased > 0 {
			if m.unreleased--; m.unreleased == 0 {
				e.scheduler.Release(id)
			}
		}
	}
}
