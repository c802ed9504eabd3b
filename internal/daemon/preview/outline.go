package preview

import (
	"maps"
	"sync"

	"tend/internal/daemon/program"
	"tend/internal/model/desired"
	"tend/internal/model/value"
	"tend/internal/model/view"
	"tend/resource"
)

// outline is what a program asks of each resource.
type outline map[resource.ID]asked

type asked struct {
	spec *desired.Spec
	// own and common are records. They lack what is not known, unless whole is set.
	own, common      value.Value
	whole, purgeable bool
	// follows has the resources that the program puts before it, each with whether that refreshes it.
	follows map[resource.ID]bool
}

func outlineOf(p *program.Program) outline {
	declared, done := p.Look()
	defer done()
	nodes := declared.Graph().Nodes()
	all := make(outline, len(nodes))
	merged := sync.OnceValue(func() map[resource.ID]view.Declared {
		known := map[resource.ID]view.Declared{}
		for _, r := range declared.Asked() {
			known[r.ID] = r.Declared
		}
		return known
	})
	for _, node := range nodes {
		spec, hold := declared.Standing(node.Key)
		if spec == nil {
			continue
		}
		a := asked{spec: spec, own: spec.Fields, common: spec.CommonFields, whole: hold == nil && spec.Known(), purgeable: node.Value.Purgeable}
		if !a.whole {
			known := merged()[node.Key]
			a.own, a.common = known.Fields, known.Common
		}
		for _, edge := range node.In() {
			if edge.Value.Inferred || edge.From.Value.Spec == nil {
				continue
			}
			if a.follows == nil {
				a.follows = map[resource.ID]bool{}
			}
			a.follows[edge.From.Key] = edge.Value.Refresh
		}
		all[node.Key] = a
	}
	return all
}

// purged lists the folders that are.
func (o outline) purged() (folders []string) {
	for _, a := range o {
		if a.spec.Relations.Purges {
			folders = append(folders, a.spec.Paths()...)
		}
	}
	return folders
}

func (a asked) lacks(field string) bool {
	_, own := a.own.Field(field)
	_, common := a.common.Field(field)
	return !own && !common && field != "plugin"
}

// followsAmong leaves out the edges that come or go with a resource, which has an edit of its own.
func (a asked) followsAmong(other outline) map[resource.ID]bool {
	follows := maps.Clone(a.follows)
	maps.DeleteFunc(follows, func(id resource.ID, _ bool) bool { return other[id].spec == nil })
	return follows
}
