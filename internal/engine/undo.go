package engine

import (
	"maps"
	"slices"

	"tend/internal/engine/sched"
	"tend/internal/host/state"
	"tend/internal/model/desired"
	"tend/internal/model/report"
	"tend/internal/model/schema"
	"tend/resource"
)

// undoBarrier is a node of the scheduler's that keeps resources waiting until each undo has been tried.
var undoBarrier = resource.ID{Kind: "undo:barrier"}

// undoQueue runs undos in the reverse of the graph's order: all of one depth at once, the deepest first.
type undoQueue struct {
	// undoable has the members whose way back is kept in their records.
	undoable map[resource.ID]struct{}
	// unordered lists those whose records may lack their place in the graph.
	unordered []resource.ID

	// undoing has every undo that has not yet succeeded.
	undoing map[resource.ID]queuedUndo
	// levels has those that have not started, by depth, and untried those on their first attempt.
	levels  map[int][]resource.ID
	untried map[resource.ID]struct{}
	// ending has those that are undone, or give up their paths, once their last run or their stop has ended. The others wait for them.
	ending map[resource.ID]struct{}
	// gated lists the members that wait for the undos.
	gated  []resource.ID
	waived waivedClaims
	// undone reports on the last round of undos.
	undone map[resource.ID]report.Resource
}

type queuedUndo struct {
	state.Undo
	paths []string
}

func newUndoQueue() undoQueue {
	return undoQueue{
		undoable: map[resource.ID]struct{}{},
		undoing:  map[resource.ID]queuedUndo{},
		levels:   map[int][]resource.ID{},
		untried:  map[resource.ID]struct{}{},
		ending:   map[resource.ID]struct{}{},
		undone:   map[resource.ID]report.Resource{},
	}
}

// neighbours lists the nodes at the ends of the edges that an update adds or takes away. It must be called before any node is removed.
func (e *Engine) neighbours(update Update) (ends edgeEnds) {
	if !e.updated {
		return edgeEnds{all: true}
	}
	note := func(from, to resource.ID) {
		ends.from, ends.to = append(ends.from, from), append(ends.to, to)
		// What passes through a component's start or end changes the refreshes of all before it.
		if m := e.members.Get(from); m != nil && !m.isResource() {
			ends.all = true
		}
	}
	for _, link := range slices.Concat(update.Unlinked, update.Linked) {
		note(link.From, link.To)
	}
	for _, id := range update.Removed {
		for from, to := range e.scheduler.Edges(id) {
			note(from, to)
		}
	}
	return ends
}

type edgeEnds struct {
	from, to []resource.ID
	all      bool
}

// recordUndoOrder stores the depth and refresh edges of the members that may be undone or withdrawn,
// since both are gone once they have left. While a hold may hide edges, it only adds to what is stored.
func (e *Engine) recordUndoOrder(changed edgeEnds, held bool) {
	var ids []resource.ID
	if changed.all || e.held && !held {
		ids = make([]resource.ID, 0, e.members.Len())
		for m := range e.members.All() {
			ids = append(ids, m.id)
		}
	} else {
		ids = slices.Concat(e.unordered, changed.from, e.scheduler.Descendants(changed.to))
	}
	e.unordered = nil
	ids = slices.DeleteFunc(ids, func(id resource.ID) bool {
		_, undoable := e.undoable[id]
		m := e.members.Get(id)
		return m == nil || m.duty != enforce || !undoable && (m.election == nil || !m.Spec.Known())
	})
	for i, depth := range e.scheduler.Depths(ids) {
		notify := e.scheduler.FinalTargets(ids[i])
		e.config.Store.Update(ids[i], func(r *state.Record) {
			if held {
				depth, notify = max(depth, r.Undo.Depth), union(notify, r.Undo.Notify)
			}
			r.Undo.Depth, r.Undo.Notify = depth, notify
		})
	}
}

func (e *Engine) queueUndo(id resource.ID, record state.Undo, paths []string) {
	if len(e.undoing) == 0 && e.isDaemon() {
		clear(e.undone)
	}
	e.undoing[id] = queuedUndo{record, paths}
	e.levels[record.Depth] = append(e.levels[record.Depth], id)
	// Many undos that refresh one service should restart it once.
	e.gate(record.Notify)
}

// gate has members wait for the undos that are queued.
func (e *Engine) gate(ids []resource.ID) {
	if !e.isUndoing() {
		return
	}
	e.scheduler.Put(undoBarrier, sched.Task{Relay: true, Hold: sched.HeldPending}, false)
	for _, id := range ids {
		if m := e.members.Get(id); m != nil && m.duty == enforce {
			e.scheduler.Link(undoBarrier, id, false)
			e.gated = append(e.gated, id)
		}
	}
}

func (e *Engine) isUndoing() bool { return len(e.levels)+len(e.untried) > 0 || e.awaitsEnding() }

// awaitsEnding does not wait for a stop that has failed, or is paused.
func (e *Engine) awaitsEnding() bool {
	for id := range e.ending {
		m := e.members.Get(id)
		if e.unfinished[id] != nil || m != nil && m.duty == stop && m.last.outcome == "" && !e.isPaused(m) {
			return true
		}
		delete(e.ending, id)
	}
	return false
}

// advanceUndo starts the next level once each undo of the last has been tried. One that failed is retried on its own.
func (e *Engine) advanceUndo() {
	for len(e.untried) == 0 && len(e.levels) > 0 && e.mayRevert() && !e.awaitsEnding() {
		deepest := slices.Max(slices.Collect(maps.Keys(e.levels)))
		if e.withdrawsBeyond(deepest) {
			return
		}
		e.waived = e.waiveClaims(deepest >= revertLevel)
		for _, id := range e.levels[deepest] {
			if _, wanted := e.undoing[id]; wanted && e.members.Get(id) == nil {
				e.untried[id] = struct{}{}
				subject, _ := subjectOf(id)
				e.assign(&member{id: id, Node: desired.Node{Spec: namedSpec(e.config.Kinds.Kind(subject.Kind), id.Name)}, duty: undo})
			}
		}
		delete(e.levels, deepest)
	}
	if !e.isUndoing() {
		e.scheduler.Remove(undoBarrier)
		e.gated, e.waived = nil, nil
		e.pruneScaffolding()
	}
}

// withdrawsBeyond reports whether a resource with `while` that has left the program, and may lie in what is undone at a depth, is yet to be tried.
func (e *Engine) withdrawsBeyond(depth int) bool {
	for _, el := range e.elections {
		for m := range el.dependants {
			if m.duty == withdraw && !m.tried && e.phaseFor(m) == withdrawn && e.config.Store.Get(m.id).Undo.Depth > depth {
				return true
			}
		}
	}
	return false
}

func namedSpec(kind *schema.Kind, name string) *desired.Spec {
	var scheduling resource.Scheduling
	// A kind that panics here is run with the defaults.
	_ = schema.Guard(func() error {
		_, scheduling = schema.Traits(kind.Named(name))
		return nil
	})
	return &desired.Spec{Traits: &desired.Traits{Kind: kind, Common: new(schema.DefaultCommon()), Scheduling: scheduling}}
}

// undoTargets gives what an undo or a withdrawal refreshes: the resources that it last notified, and that may still exist.
func (e *Engine) undoTargets(id resource.ID) []resource.ID {
	id, isRevert := subjectOf(id)
	record := e.config.Store.Get(id)
	targets := slices.Clone(record.Undo.Notify)
	if isRevert {
		// The resource itself may find nothing left to change, and so tell nobody.
		targets = union(record.Revert.Notify, e.scheduler.FinalTargets(id))
	}
	return slices.DeleteFunc(targets, func(target resource.ID) bool { return e.declared(target) == nil })
}

func (e *Engine) finishUndo(m *member) {
	delete(e.untried, m.id)
	lost := e.config.Store.Get(m.id).Undo.Lost
	if _, isRevert := subjectOf(m.id); isRevert {
		e.finishRevert(m)
	} else if outcome := m.last.outcome; outcome == report.Undone || lost || e.config.DryRun && (outcome == report.Drifted || outcome == report.Unknown) {
		if !lost || !e.isDaemon() {
			e.undone[m.id] = e.describe(m)
		}
		paths := e.undoing[m.id].paths
		delete(e.undoing, m.id)
		e.dismiss(m)
		e.undosEnded.Add(1)
		e.forget(m.id, paths)
	}
	e.advanceUndo()
}

func (e *Engine) cancelUndo(id resource.ID) {
	if queued, ok := e.undoing[id]; ok {
		e.paths.remove(queued.paths)
		delete(e.undoing, id)
		delete(e.untried, id)
	}
	delete(e.undone, id)
}
