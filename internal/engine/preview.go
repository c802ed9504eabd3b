package engine

import (
	"log/slog"

	"tend/internal/model/core"
	"tend/internal/model/desired"
	"tend/internal/model/fleet"
	"tend/internal/model/report"
	"tend/internal/model/schema"
	"tend/internal/model/value"
	"tend/resource"
)

// Preview plans another program beside a live engine. It checks only what differs
// from the running one or would be refreshed, and takes the live outcome for the rest.
type Preview struct {
	// Trusted lets any resource be checked. Without it, only one that is core.Innocuous and Confined is.
	Trusted bool
	// Confined reports whether a spec stays clear of the files that are not for an unapproved one to read.
	// Like Same, it is called from any goroutine.
	Confined func(*desired.Spec) bool
	// Same reports whether a spec asks for what the running one does.
	Same func(running, fresh *desired.Spec) bool

	live map[resource.ID]result
	// leads has the elections that the live engine knows.
	leads map[string]bool
}

// Beside gives the Config for a preview of what e enforces now. The preview shares no state with e, and has no way to the cluster.
func (e *Engine) Beside(preview Preview) Config {
	config := Config{Kinds: e.config.Kinds, Log: slog.New(slog.DiscardHandler), DryRun: true, Preview: &preview, Jobs: e.config.Jobs, RemovalLimit: 100}
	e.ask(func() {
		config.Store = e.config.Store.Fork()
		preview.live, preview.leads = make(map[resource.ID]result, e.members.Len()), map[string]bool{}
		for m := range e.members.All() {
			if m.duty == enforce && m.Hold == nil && m.Spec.Known() && m.last.spec == m.Spec {
				preview.live[m.id] = m.last.recall()
			}
		}
		for name, el := range e.elections {
			preview.leads[name] = el.standing.Leading
			if last, ran := preview.live[el.id]; ran {
				last.outputs = schema.Encode(el.standing)
				preview.live[el.id] = last
			}
		}
	})
	return config
}

// foresee gives the result that takes the place of a task's check. It has no outcome if the check is to be made.
func (p *Preview) foresee(t *task) result {
	unknown := result{outcome: report.Unknown}
	live, same := p.live[t.env.ID]
	if !p.Trusted && live.outputs.IsSecret() {
		live.outputs = value.Unknownf(value.Pending, "the outputs of %s are secret", t.env.ID).Value()
	}
	same = same && t.duty == enforce && p.Same(live.spec, t.spec)
	innocuous, tells := t.decoded.(core.Innocuous)
	mayCheck := t.env.ID.Kind != fleet.ElectionKind && (p.Trusted || tells && innocuous.Innocuous() && p.Confined(t.spec))
	election := t.spec.Common.While
	leads, known := p.leads[election]
	switch {
	case election != "" && !known:
		return unknown
	case election != "" && !leads:
		return result{outcome: report.Kept, outputs: live.outputs}
	case same && !t.env.Refresh && (!t.spec.Relations.Purges || !mayCheck) && live.outcome != report.Pending:
		if live.outcome == report.Repaired || live.outcome == report.Undone {
			return result{outcome: report.Kept, outputs: live.outputs}
		}
		return live
	case mayCheck:
		return result{}
	}
	return unknown
}

// Irreversible reports whether a rollback may fail to take back what a spec changes, or with undoing, what its undo does.
func Irreversible(id resource.ID, spec *desired.Spec, undoing bool) bool {
	kind := spec.Kind
	if spec.Common.Audit {
		return false
	}
	if !kind.Undoable {
		// What only watches leaves nothing behind, and what is kept running is stopped.
		return !undoing && !kind.Monitor && !kind.Stoppable
	}
	decoded := kind.Named(id.Name)
	if spec.Known() {
		decoded, _ = kind.Decode(id.Name, spec.Fields) // The catalog has decoded it before.
	}
	destructive, ok := decoded.(core.Destructive)
	return ok && destructive.Destroys(undoing)
}
