package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"tend/internal/host/state"
	"tend/internal/model/core"
	"tend/internal/model/desired"
	"tend/internal/model/report"
	"tend/resource"
)

// Withdrawals go in the reverse of the graph's order for this long, and then all at once.
const (
	// orderWhileSeated applies while no other node can take over.
	orderWhileSeated = 10 * time.Second
	orderOnceDeposed = 100 * time.Millisecond
)

var errDeposed = errors.New("this node no longer leads")

// phase is what leadership asks of a member with `while`. Any other member is always active.
type phase uint8

const (
	active phase = iota
	// suspended waits for the election, for an earlier leader's traces to go, or for its turn to be withdrawn.
	suspended
	withdrawn
)

// dependence ties a member to an election.
type dependence struct {
	election *election
	phase    phase
	// withdraws is set when the kind has its own way to withdraw the spec, and clear when it is undone.
	withdraws bool
	// tried and gone are set once a run in the withdrawn phase has ended, and has succeeded.
	tried, gone bool
}

func (m *member) isGone() bool { return m.phase == withdrawn && (m.gone || m.Spec.Common.Audit) }

func (m *member) hasTriedToGo() bool { return m.phase == withdrawn && m.tried }

// whileOf says which election a spec depends on. For one that is not known, the record does.
func (e *Engine) whileOf(id resource.ID, spec *desired.Spec) (while state.While) {
	if !spec.Known() {
		return e.config.Store.Get(id).While
	}
	if while.Election = spec.Common.While; while.Election != "" {
		decoded, _ := spec.Kind.Decode(id.Name, spec.Fields) // The catalog has decoded it before.
		withdrawer, ok := decoded.(core.Withdrawer)
		while.Withdraws = ok && withdrawer.Withdraws()
	}
	return while
}

// bind ties a member to the election that it names, if any. The next review gives it its phase.
func (e *Engine) bind(m *member, while state.While) {
	m.withdraws, m.tried, m.gone = while.Withdraws, false, false
	if m.election != nil && m.election.id.Name == while.Election {
		return
	}
	e.unbind(m)
	if while.Election != "" {
		m.election, m.phase = e.electionNamed(while.Election), suspended
		m.election.dependants[m], m.election.stale = struct{}{}, true
		e.cutOff(m)
	}
}

func (e *Engine) unbind(m *member) {
	if m.election != nil {
		delete(m.election.dependants, m)
		m.election.stale = true
		m.election, m.phase = nil, active
	}
}

func (e *Engine) cutOff(m *member) {
	if run := e.interrupts[m.id]; run.member == m {
		run.cancel(errDeposed)
	}
}

// withdrawDeparted is for a resource with `while` that is not declared. Whatever its on_remove, it must not outlast the seat.
func (e *Engine) withdrawDeparted(id resource.ID, spec *desired.Spec, while state.While) {
	m := &member{id: id, Node: desired.Node{Spec: spec}, duty: withdraw, started: true}
	e.bind(m, while)
	e.assign(m)
}

// withdrawRecorded finds those that an earlier process left behind.
func (e *Engine) withdrawRecorded() {
	for id := range e.departed {
		kind, while := e.config.Kinds.Kind(id.Kind), e.config.Store.Get(id).While
		if while.Election != "" && kind != nil && kind.Withdrawable && e.members.Get(id) == nil {
			e.withdrawDeparted(id, namedSpec(kind, id.Name), while)
		}
	}
}

func (e *Engine) phaseFor(m *member) phase {
	el := m.election
	switch {
	case m.duty == withdraw && (m.Spec.Known() || !e.incomplete):
		return withdrawn
	case !el.decided:
		return suspended
	case !el.standing.Leading:
		return withdrawn
	case m.duty == withdraw:
		// A held statement may still declare it.
		return suspended
	case m.phase != active && e.isBeingRead(el):
		// Its fields may still have the term of a standby.
		return suspended
	case m.Spec.Kind.Lingers && !el.standing.Clear:
		return suspended
	}
	return active
}

// align gives each dependant of an election its phase.
func (e *Engine) align(el *election) {
	var due []*member
	underWay := false
	for m := range el.dependants {
		switch wanted := e.phaseFor(m); {
		case wanted != withdrawn:
			e.setPhase(m, wanted)
		case m.phase != withdrawn:
			due = append(due, m)
		case !m.tried:
			underWay = true
		}
	}
	if len(due) > 0 {
		due = e.withdrawInOrder(el, due, underWay)
	}
	if el.stale = len(due) > 0; !el.stale {
		el.orderEnds = 0
	}
}

// withdrawInOrder starts the withdrawals whose turn has come, and gives the rest.
func (e *Engine) withdrawInOrder(el *election, due []*member, underWay bool) []*member {
	patience := orderOnceDeposed
	if el.standing.Left > 0 || !e.isDaemon() {
		patience = orderWhileSeated
	}
	if ends := e.now() + patience; el.orderEnds == 0 || ends < el.orderEnds {
		el.orderEnds = ends
	}
	depthOf := func(m *member) int { return e.config.Store.Get(m.id).Undo.Depth }
	deepest, late := 0, e.reached(el.orderEnds)
	for _, m := range due {
		deepest = max(deepest, depthOf(m))
	}
	return slices.DeleteFunc(due, func(m *member) bool {
		if !late && (underWay || depthOf(m) < deepest) {
			e.setPhase(m, suspended)
			return false
		}
		e.setPhase(m, withdrawn)
		return true
	})
}

func (e *Engine) setPhase(m *member, phase phase) {
	if m.phase == phase {
		return
	}
	if m.phase == active {
		e.cutOff(m)
	}
	m.phase, m.tried, m.gone, m.captured = phase, false, false, false
	e.startOver(m)
}

// startOver has a member run as if it were new. A run that is under way no longer counts.
func (e *Engine) startOver(m *member) {
	m.turn++
	m.subscribed, m.succeeded, m.parked = false, false, false
	e.scheduler.Put(m.id, e.policy(m), true)
}

// finishWithdrawal follows a run in the withdrawn phase, and reports whether departures need another look.
func (e *Engine) finishWithdrawal(t *task) bool {
	m := t.member
	if m.tried, m.gone = true, t.err == nil; m.duty != withdraw || !m.gone || m.last.outcome == report.Drifted {
		// An undo may have waited for this attempt.
		return m.duty == withdraw && len(e.levels) > 0
	}
	if m.last.outcome == report.Undone {
		e.undone[m.id] = e.describe(m)
	}
	e.config.Store.Update(m.id, func(r *state.Record) { r.While = state.While{} })
	e.unbind(m)
	e.dismiss(m)
	return true
}

// recheckWithdrawn makes up for the lack of events in a single pass, where a package may start its service after that was withdrawn.
func (e *Engine) recheckWithdrawn() {
	for _, el := range e.elections {
		for m := range el.dependants {
			if m.phase == withdrawn {
				e.scheduler.Notice(m.id)
			}
		}
	}
}

// planWithdrawal takes the place of a check.
func (t *task) planWithdrawal(ctx context.Context) (plan resource.Plan, err error) {
	prior := t.prior
	withdrawer, withdraws := t.decoded.(core.Withdrawer)
	if withdraws = withdraws && t.withdraws; withdraws {
		plan, err = withdrawer.Withdraw(ctx, &t.env)
	} else if undoer, ok := t.spec.Kind.Named(t.env.ID.Name).(resource.Undoer); ok && len(prior) > 0 {
		plan, err = undoer.Undo(ctx, &t.env, prior)
	}
	if err != nil || len(plan.Changes) > 0 || t.env.DryRun {
		return plan, err
	}
	if !withdraws {
		// The next win captures what is there then.
		t.engine.config.Store.Update(t.env.ID, func(r *state.Record) { r.Undo.Prior = nil })
	}
	if stopper, ok := t.decoded.(resource.Stopper); ok {
		err = stopper.Stop(ctx, &t.env)
	}
	return plan, err
}

// isDeposed asks at the last moment before a change, since the process may have been frozen since the run began.
func (t *task) isDeposed() bool {
	return t.election != "" && !t.withdrawing && !t.engine.seats.Standing(t.election).Leading
}

func (m *member) describeDependence(entry *report.Resource) {
	switch el := m.election; {
	case m.duty != enforce:
	case m.phase == withdrawn:
		entry.Standby, entry.Note = true, "standby: this node does not lead "+el.id.String()
	case m.phase == suspended && el.standing.Leading:
		entry.Note = "waits until it is sure to have left the last leader"
	case m.phase == suspended:
		entry.Note = "waits for " + el.id.String()
	}
}
