package engine

import (
	"maps"

	"tend/internal/host/state"
	"tend/internal/model/report"
	"tend/resource"
)

// arrears is what a member has yet to get done. A pause of one with arrears must not let what
// comes after it go ahead, as it does where the host has merely drifted from what was once right.
type arrears struct {
	// unproven is set from a change of its spec until that has been found right.
	unproven bool
	// faulted is set while the last attempt to change it has failed.
	faulted bool
	// recorded is what the store has of those.
	recorded state.Arrears
	// behind is the paused ancestor that kept its last run from changing anything.
	behind *member
}

// unmadeAncestor gives a paused resource with arrears that a member comes after, or nil.
func (e *Engine) unmadeAncestor(m *member) *member {
	if len(e.unmade) > 0 && m.isPausable() {
		for ancestor := range e.scheduler.Ancestors(m.id) {
			if _, found := e.unmade[ancestor]; found {
				return e.members.Get(ancestor)
			}
		}
	}
	return nil
}

// noteArrears follows a job, before anything else is dispatched.
func (e *Engine) noteArrears(j *job) {
	cleared := false
	for _, t := range j.tasks {
		m, outcome := t.member, t.result.outcome
		if t.duty != enforce || !e.isCurrent(t) || e.isVoid(t) || outcome == report.Pending && !t.env.DryRun {
			continue
		}
		if outcome == report.Kept || outcome == report.Repaired {
			m.unproven, m.faulted = false, false
		} else if !t.env.DryRun {
			m.faulted = outcome == report.Failed
		}
		_, was := e.unmade[m.id]
		if m.onlyChecked && m.behind == nil && isUnmade(outcome) && !m.Spec.Common.Audit && !m.Collected && (m.unproven || m.faulted || t.env.Refresh) {
			e.unmade[m.id] = struct{}{}
		} else if was {
			delete(e.unmade, m.id)
			cleared = true
		}
		e.recordArrears(m)
	}
	if cleared {
		e.catchUp()
	}
}

// recordArrears keeps a restart from letting a paused resource's dependants go ahead.
func (e *Engine) recordArrears(m *member) {
	present := state.Arrears{Failed: m.faulted, Unproven: m.unproven && (m.onlyChecked || m.recorded.Unproven)}
	if present != m.recorded {
		m.recorded = present
		e.config.Store.Update(m.id, func(r *state.Record) { r.Arrears = present })
	}
}

// recall takes up what a member that has just been added was left owing.
func (e *Engine) recall(m *member) {
	record := e.config.Store.Get(m.id)
	m.recorded, m.faulted, m.unproven = record.Arrears, record.Arrears.Failed, m.unproven || record.Arrears.Unproven
	if record.Refresh {
		e.scheduler.Refresh(m.id)
	}
}

// reviewUnmade follows an update, which may have taken such a resource away, or an edge from it.
func (e *Engine) reviewUnmade(update Update) {
	if len(e.unmade) > 0 && len(update.Removed)+len(update.Unlinked) > 0 {
		maps.DeleteFunc(e.unmade, func(id resource.ID, _ struct{}) bool { return e.declared(id) == nil })
		e.catchUp()
	}
}

func (e *Engine) catchUp() {
	for m := range e.members.All() {
		if m.behind != nil {
			e.scheduler.Resume(m.id)
		}
	}
}
