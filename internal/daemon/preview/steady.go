package preview

import (
	"slices"

	"tend/internal/daemon/program"
	"tend/internal/lang"
	"tend/internal/model/deploy"
	"tend/internal/model/report"
	"tend/resource"
)

// steadySecrets has the resources that are unknown only because they use secrets, and use them as before.
// That is told from the two programs' text alone, so it is the same whatever the secrets are.
func (v *previewer) steadySecrets(edits []deploy.Edit, before, after *program.Program) map[resource.ID]bool {
	steady := map[resource.ID]bool{}
	var was, now *recipes
	for _, edit := range edits {
		if edit.Action != deploy.Unknown {
			continue
		}
		if was == nil {
			was, now = recipesOf(before, v.sources.before), recipesOf(after, v.sources.after)
		}
		if recipe := was.of(edit.ID); recipe != "" && recipe == now.of(edit.ID) {
			steady[edit.ID] = true
		}
	}
	return steady
}

type recipes struct {
	*program.Program
	book *lang.Recipes
	// holds counts each resource's held declarations and faults.
	holds map[resource.ID]int
}

func recipesOf(p *program.Program, folder *revisionFolder) *recipes {
	r := &recipes{Program: p, book: p.Compiled.Recipes(folder.identify), holds: map[resource.ID]int{}}
	for _, trouble := range p.Troubles() {
		r.holds[trouble.Resource]++
	}
	return r
}

// of is empty unless one declaration is all that holds the resource, and the program writes nothing that it reads.
func (r *recipes) of(id resource.ID) string {
	declared := r.Catalog.Declaration(id)
	if declared == nil || r.holds[id] != 1 || slices.ContainsFunc(declared.Reads, r.isManaged) {
		return ""
	}
	return r.book.Of(declared)
}

func (r *recipes) isManaged(path string) bool {
	writers, _ := r.Catalog.Writers(path)
	return len(writers) > 0
}

// withoutSteady drops the effects of steady resources, unless something that may change refreshes them.
func withoutSteady(effects []deploy.Effect, steady map[resource.ID]bool, p *program.Program) []deploy.Effect {
	graph, refreshed := p.Catalog.Graph(), map[resource.ID]bool{}
	var spread func(id resource.ID)
	spread = func(id resource.ID) {
		for _, edge := range graph.Node(id).Out() {
			if to := edge.To; edge.Value.Refresh && !refreshed[to.Key] {
				// A component's start and end pass refreshes on, and so may a steady resource.
				if refreshed[to.Key] = true; to.Value.Spec == nil || steady[to.Key] {
					spread(to.Key)
				}
			}
		}
	}
	for _, effect := range effects {
		if !steady[effect.ID] && graph.Node(effect.ID) != nil {
			spread(effect.ID)
		}
	}
	return slices.DeleteFunc(effects, func(effect deploy.Effect) bool {
		return steady[effect.ID] && effect.Outcome == report.Unknown && !refreshed[effect.ID]
	})
}
