package engine

import (
	"slices"

	"tend/internal/model/core/inner"
	"tend/internal/model/desired"
	"tend/resource"
)

// waivedClaims counts, for each path, the claims that need not keep an undo from putting it back. It never changes.
type waivedClaims map[string]int32

// waiveClaims is for the undos that are about to start. A resource that waits for them, and has yet to save
// what it will replace, loses nothing by them. A rollback puts back all that its run changed, whoever comes or goes with it.
func (e *Engine) waiveClaims(reverts bool) waivedClaims {
	waived := waivedClaims{}
	waive := func(paths []string) {
		for _, at := range paths {
			waived[at]++
		}
	}
	slices.SortFunc(e.gated, resource.ID.Compare)
	e.gated = slices.Compact(e.gated)
	for _, id := range e.gated {
		m := e.declared(id)
		if m == nil || m.started || m.Hold != nil || m.election != nil || e.isPaused(m) {
			continue
		}
		if reverts || e.takesOver(m) && len(e.config.Store.Get(id).Undo.Prior) == 0 && ownsContent(m.Spec) {
			waive(m.Spec.Paths())
		}
	}
	if reverts {
		for _, queued := range e.undoing {
			waive(queued.paths)
		}
	}
	return waived
}

func ownsContent(spec *desired.Spec) bool {
	return slices.ContainsFunc(spec.Owns(), func(claim resource.Claim) bool { return claim.Class == inner.ContentClass })
}

// equipUndo tells an undo which paths are others', and what others' undos have left for it.
func (e *Engine) equipUndo(t *task) {
	if t.env.Internal.Scaffolding = &e.scaffolding; t.reverts {
		t.env.Internal.Scaffolding = standingScaffolding{&e.scaffolding}
	}
	waived, own := e.waived, e.undoing[t.member.id].paths
	t.env.Internal.Claims = func(at string) bool {
		harmless := waived[at]
		if slices.Contains(own, at) {
			harmless++
		}
		if harmless > 0 {
			return t.paths.index.lookup(at).claims > harmless
		}
		return t.paths.claims(at)
	}
}
