package preview

import (
	"maps"
	"slices"

	"tend/internal/daemon/program"
	"tend/internal/engine"
	"tend/internal/model/deploy"
	"tend/internal/model/report"
	"tend/resource"
)

// effects lists what a dry run of p did not simply keep, without what differs between nodes that would change alike.
func (v *previewer) effects(run report.Report, p *program.Program) []deploy.Effect {
	effects := []deploy.Effect{}
	for _, found := range run.Resources {
		if found.Outcome == report.Kept || found.Outcome == report.Undone || v.undoesForGood(found.ID, p) {
			continue
		}
		effect := deploy.Effect{Resource: report.Resource{
			ID: found.ID, Outcome: found.Outcome, Changes: slices.Clone(found.Changes), Error: found.Error, Leaving: found.Leaving, Refreshed: found.Refreshed,
		}}
		was := v.asked[found.ID]
		spec := was.spec
		if node, declared := p.Catalog.Published(found.ID); declared {
			if spec = node.Spec; node.Hold != nil {
				effect.Error = node.Hold.Message
			}
		}
		if found.Outcome == report.Pending && len(found.Changes) == 0 && !v.Trusted {
			effect.Outcome = report.Unknown
		}
		effect.Irreversible = spec != nil && engine.Irreversible(found.ID, spec, found.Leaving) || found.Leaving && was.purgeable
		v.secrecy.scrub(&effect.Resource)
		effects = append(effects, effect)
	}
	for _, id := range slices.SortedFunc(maps.Keys(v.Undone), resource.ID.Compare) {
		if was := v.asked[id].spec; v.undoesForGood(id, p) {
			undo := report.Resource{ID: id, Outcome: report.Undone, Changes: []report.Change{}, Leaving: true}
			effects = append(effects, deploy.Effect{Resource: undo, Irreversible: was != nil && engine.Irreversible(id, was, false)})
		}
	}
	for _, id := range heldStatements(p) {
		effects = append(effects, deploy.Effect{Resource: report.Resource{ID: id, Outcome: report.Unknown, Changes: []report.Change{}}})
	}
	return effects
}

// undoesForGood reports whether a journal undoes a resource that p does not declare. What that
// brings back is not shown, since it may be a secret that no program reads any more.
func (v *previewer) undoesForGood(id resource.ID, p *program.Program) bool {
	return v.Undone[id] && !p.Catalog.Declares(id) && p.Catalog.MayDeclare(id) == nil
}
