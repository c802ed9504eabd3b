package daemon

import (
	"maps"
	"slices"

	"tend/engine"
	"tend/engine/resource"
	"tend/internal/catalog"
	"tend/internal/deploy"
	"tend/internal/desired"
	"tend/internal/value"
)

// heldStatement stands for the kind in an edit or effect that is about a statement whose resources are not known.
const heldStatement = "statement"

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

func outlineOf(p *program) outline {
	p.mu.RLock()
	defer p.mu.RUnlock()
	nodes := p.catalog.Graph().Nodes()
	all := make(outline, len(nodes))
	for _, node := range nodes {
		spec, hold := p.catalog.Standing(node.Key)
		if spec == nil {
			continue
		}
		a := asked{spec: spec, own: spec.Fields, common: spec.CommonFields, whole: hold == nil && spec.Known(), purgeable: node.Value.Purgeable}
		if !a.whole {
			var own, common []value.Entry
			for _, field := range p.catalog.Declaration(node.Key).Fields {
				if spec.Kind.Field(field.Name) != nil {
					own = append(own, value.Field(field.Name, field.Value))
				} else {
					common = append(common, value.Field(field.Name, field.Value))
				}
			}
			a.own, a.common = value.Record(own...), value.Record(common...)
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

// edits compares two programs. hiding, if set, is the catalog behind before, whose holds may hide resources.
func (v *previewer) edits(before outline, p *program, hiding *catalog.Catalog) []deploy.Edit {
	after, edits := outlineOf(p), []deploy.Edit{}
	for id, now := range after {
		edit := deploy.Edit{ID: id, Action: "change"}
		switch was, existed := before[id]; {
		case existed:
			edit.Fields = slices.Concat(v.sources.differences(now.spec.Kind, was.own, now.own), v.sources.differences(now.spec.Kind, was.common, now.common))
			if !maps.Equal(was.followsAmong(after), now.followsAmong(before)) {
				edit.Fields = append(edit.Fields, "edges")
			}
			if slices.Sort(edit.Fields); edit.Fields == nil && was.whole && now.whole {
				continue
			} else if edit.Fields == nil {
				edit.Action = "unknown"
			}
		case hiding != nil && hiding.MayDeclare(id) != nil:
			edit.Action = "unknown"
		default:
			edit.Action = "add"
		}
		edit.Irreversible = engine.Irreversible(id, now.spec, false)
		edits = append(edits, edit)
	}
	for id, was := range before {
		if _, stays := after[id]; stays {
			continue
		}
		edit := deploy.Edit{ID: id, Action: "remove", Irreversible: was.purgeable || was.spec.Common.Undo() && engine.Irreversible(id, was.spec, true)}
		if p.catalog.MayDeclare(id) != nil {
			edit.Action = "unknown"
		}
		edits = append(edits, edit)
	}
	for _, id := range heldStatements(p) {
		edits = append(edits, deploy.Edit{ID: id, Action: "unknown"})
	}
	slices.SortFunc(edits, func(a, b deploy.Edit) int { return a.Compare(b.ID) })
	return edits
}

// followsAmong leaves out the edges that come or go with a resource, which has an edit of its own.
func (a asked) followsAmong(other outline) map[resource.ID]bool {
	follows := maps.Clone(a.follows)
	maps.DeleteFunc(follows, func(id resource.ID, _ bool) bool { return other[id].spec == nil })
	return follows
}

// heldStatements names, by their causes, the holds that have no resource.
func heldStatements(p *program) (ids []resource.ID) {
	for _, trouble := range p.troubles() {
		if trouble.Resource == (resource.ID{}) {
			ids = append(ids, resource.ID{Kind: heldStatement, Name: trouble.Cause.Message})
		}
	}
	slices.SortFunc(ids, resource.ID.Compare)
	return slices.Compact(ids)
}
