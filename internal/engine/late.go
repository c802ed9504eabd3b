package engine

import (
	"slices"

	"tend/internal/host/state"
	"tend/resource"
)

// lateRefreshes delivers the refreshes whose edges appear after the change.
// While a statement is held, it may hide a subscriber; so each change made
// meanwhile is remembered, with who has heard of it, until nothing is held.
type lateRefreshes struct {
	held    bool
	unheard map[resource.ID]struct{}
}

// noteChange follows a run that recorded a change in advance, or made one while something came to be held.
func (e *Engine) noteChange(t *task, changed bool) {
	id := t.env.ID
	_, known := e.unheard[id]
	switch {
	case changed && e.held && e.members.Get(id) == t.member:
		e.unheard[id] = struct{}{}
		e.recordChange(id, true, e.scheduler.FinalTargets(id))
	case t.mayHaveListeners && !known:
		e.recordChange(id, false, nil)
	}
}

func (e *Engine) recordChange(id resource.ID, changed bool, heard []resource.ID) {
	e.config.Store.Update(id, func(r *state.Record) { r.Changed, r.Heard = changed, heard })
}

// deliverLate follows a change to the graph. Edges that no hold revealed are new, and owe nothing.
func (e *Engine) deliverLate(linked, revealed bool) {
	if e.held && !linked {
		return
	}
	for id := range e.unheard {
		heard, targets := e.config.Store.Get(id).Heard, e.scheduler.FinalTargets(id)
		for _, target := range targets {
			if _, found := slices.BinarySearchFunc(heard, target, resource.ID.Compare); revealed && !found {
				e.scheduler.Refresh(target)
			}
		}
		// The refreshes must reach the store before the record that would make up for them leaves it.
		e.storeMarks()
		if e.held {
			e.recordChange(id, true, union(heard, targets))
		} else {
			e.recordChange(id, false, nil)
			delete(e.unheard, id)
		}
	}
}

// union gives the IDs of both lists, in order.
func union(a, b []resource.ID) []resource.ID {
	return slices.Compact(slices.SortedFunc(slices.Values(slices.Concat(a, b)), resource.ID.Compare))
}
