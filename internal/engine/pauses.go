package engine

import (
	"maps"
	"slices"

	"tend/internal/model/pause"
	"tend/internal/model/report"
	"tend/resource"
)

// pausing leaves the host as it is where an operator has said so. A paused resource is checked
// as if it were audited. What has left the program is neither stopped, undone nor purged.
type pausing struct {
	brake brake
	// formerTags has those of the resources that have left the program, and are not done with.
	formerTags map[resource.ID][]string
	// unmade has the paused resources with arrears.
	unmade map[resource.ID]struct{}
	// postponed has the undos and reverts whose turn came during a pause.
	postponed map[resource.ID]struct{}
}

// Pause replaces the pauses in force. Once it returns, no change that they cover begins.
// What is no longer covered, and was checked meanwhile, runs at once.
func (e *Engine) Pause(pauses pause.Set) {
	e.ask(func() {
		before := e.brake.pauses
		e.brake.mu.Lock()
		e.brake.pauses = pauses
		e.brake.mu.Unlock()

		var resumed []resource.ID
		for m := range e.members.All() {
			paused := e.isPaused(m)
			if paused == (m.isPausable() && e.handleOf(m.id).isPausedBy(before)) {
				continue
			}
			e.scheduler.Put(m.id, e.policy(m), false)
			if !paused && m.duty != enforce {
				e.scheduler.Resume(m.id)
			} else if m.parked || !paused && m.onlyChecked {
				// One that is parked gives up its place in the queue for its lock.
				m.parked, resumed = false, append(resumed, m.id)
				e.scheduler.Resume(m.id)
			}
		}
		if e.updated {
			e.requeuePostponed()
			e.reviewDepartures(resumed)
		}
	})
}

// Covered counts the resources that a pause of target would cover.
func (e *Engine) Covered(target pause.Target) (count int) {
	e.ask(func() {
		for m := range e.members.All() {
			if m.isResource() && e.handleOf(m.id).isCoveredBy(target) {
				count++
			}
		}
	})
	return count
}

func (e *Engine) handleOf(id resource.ID) handle {
	id, _ = subjectOf(id)
	if m := e.declared(id); m != nil && m.Spec.Known() {
		return handle{id: id, tags: m.Spec.Common.Tags}
	}
	tags, known := e.formerTags[id]
	return handle{id: id, tags: tags, anyTag: !known && e.declared(id) == nil}
}

func (e *Engine) covers(id resource.ID) bool {
	return len(e.brake.pauses) > 0 && e.handleOf(id).isPausedBy(e.brake.pauses)
}

// isPausable is false for what only watches, and for a withdrawal, which nothing may stand in the way of.
func (m *member) isPausable() bool { return m.isResource() && !m.isMonitor() && m.phase != withdrawn }

func (e *Engine) isPaused(m *member) bool { return m.isPausable() && e.covers(m.id) }

// postponesRemoval is asked when a departed resource is free to go. It will need no confirmation after the pause.
func (e *Engine) postponesRemoval(id resource.ID) bool {
	if !e.covers(id) || !e.removesSomething(id) {
		return false
	}
	e.excused[id] = true
	return true
}

// postponeUndos takes paused undos out of their turn, which the other undos and resources wait for.
func (e *Engine) postponeUndos() {
	for moved := len(e.brake.pauses) > 0; moved; {
		moved = false
		for id := range e.untried {
			if m := e.members.Get(id); m != nil && !m.running && e.isPaused(m) {
				delete(e.untried, id)
				e.dismiss(m)
				e.postponed[id], moved = struct{}{}, true
			}
		}
		if moved {
			e.advanceUndo()
		}
	}
}

func (e *Engine) requeuePostponed() {
	for _, id := range slices.SortedFunc(maps.Keys(e.postponed), resource.ID.Compare) {
		if e.covers(id) {
			continue
		}
		delete(e.postponed, id)
		if queued, wanted := e.undoing[id]; wanted {
			subject, isRevert := subjectOf(id)
			e.queueUndo(id, queued.Undo, queued.paths)
			e.gate([]resource.ID{subject})
			e.unsettled = e.unsettled || isRevert
		}
	}
}

func (e *Engine) forgetTags() {
	maps.DeleteFunc(e.formerTags, func(id resource.ID, _ []string) bool {
		_, waits := e.departed[id]
		_, undoing := e.undoing[id]
		_, reverting := e.undoing[revertOf(id)]
		return !waits && !undoing && !reverting
	})
}

// reviewCandidacy keeps a paused node from winning a seat that it would do nothing with. It keeps one that it has.
func (e *Engine) reviewCandidacy(el *election) {
	if abstains := e.config.HasPeers && !el.standing.Leading && e.covers(el.id); abstains != el.abstains {
		el.abstains = abstains
		e.scheduler.Resume(el.id)
	}
}

// describePostponed is for the entry of a resource that has left the program.
func describePostponed(entry *report.Resource) {
	entry.Outcome, entry.Paused, entry.Error = report.Drifted, true, "its removal waits for the end of the pause"
}
