package daemon

import (
	"maps"
	"slices"
	"sync"

	"tend/internal/catalog"
	"tend/internal/engine"
	"tend/internal/model/deploy"
	"tend/internal/model/desired"
	"tend/internal/model/value"
	"tend/internal/model/view"
	"tend/internal/policy"
	"tend/resource"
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
	merged := sync.OnceValue(func() map[resource.ID]view.Declared {
		known := map[resource.ID]view.Declared{}
		for _, r := range p.catalog.Asked() {
			known[r.ID] = r.Declared
		}
		return known
	})
	for _, node := range nodes {
		spec, hold := p.catalog.Standing(node.Key)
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

// comparison sets a revision against the program that runs before it.
type comparison struct {
	// asked is that program's outline.
	asked   outline
	sources *sourceComparer
	// undone is nil unless the revision is a rollback. It has what the journals will undo.
	undone map[resource.ID]bool
}

func (s *session) compareWith(running *program, folder string, reverts int) comparison {
	c := comparison{asked: outlineOf(running), sources: newSourceComparer(running.compiled.Folder(), folder)}
	if reverts != 0 {
		c.undone = s.engine.Journaled(reverts)
	}
	return c
}

func (c *comparison) subject(p *program, plan *deploy.NodePlan) policy.Subject {
	return policy.Subject{Catalog: p.catalog, Modules: p.compiled.Modules(), Plan: plan, Undone: c.undone}
}

// edits compares two programs. hiding, if set, is the catalog behind before, whose holds may hide resources.
func (c *comparison) edits(before outline, p *program, hiding *catalog.Catalog) []deploy.Edit {
	after, edits := outlineOf(p), []deploy.Edit{}
	for id, now := range after {
		edit := deploy.Edit{ID: id, Action: deploy.Change, Irreversible: engine.Irreversible(id, now.spec, false)}
		switch was, existed := before[id]; {
		case existed:
			if edit.Fields = c.differences(id, before, after); hiding == nil && !now.whole {
				// A field that is not known yet may turn out as it was.
				edit.Fields = slices.DeleteFunc(edit.Fields, now.lacks)
			}
			switch {
			case len(edit.Fields) == 0 && was.whole && now.whole:
				continue
			case len(edit.Fields) == 0:
				edit.Action = deploy.Unknown
			case c.undone[id]:
				edit.Action, edit.Irreversible = deploy.Undo, edit.Irreversible || engine.Irreversible(id, was.spec, false)
			}
		case hiding != nil && hiding.MayDeclare(id) != nil:
			edit.Action = deploy.Unknown
		default:
			edit.Action = deploy.Add
		}
		edits = append(edits, edit)
	}
	purged := after.purged()
	for id, was := range before {
		if _, stays := after[id]; stays {
			continue
		}
		edit := c.departure(id, was, was.purgeable && isBeneathAny(was.spec, purged))
		if p.catalog.MayDeclare(id) != nil {
			edit.Action = deploy.Unknown
		}
		edits = append(edits, edit)
	}
	for _, id := range heldStatements(p) {
		edits = append(edits, deploy.Edit{ID: id, Action: deploy.Unknown})
	}
	slices.SortFunc(edits, func(a, b deploy.Edit) int { return a.Compare(b.ID) })
	return edits
}

func (c *comparison) differences(id resource.ID, before, after outline) []string {
	was, now := before[id], after[id]
	fields := slices.Concat(c.sources.differences(now.spec.Kind, was.own, now.own), c.sources.differences(now.spec.Kind, was.common, now.common))
	if !maps.Equal(was.followsAmong(after), now.followsAmong(before)) {
		fields = append(fields, "edges")
	}
	if was.spec.Kind.Plugin.Digest != now.spec.Kind.Plugin.Digest {
		fields = append(fields, "plugin")
	}
	slices.Sort(fields)
	return fields
}

// departure says what becomes of a resource that leaves the program.
func (c *comparison) departure(id resource.ID, was asked, purged bool) deploy.Edit {
	// The spec of one that is held may have only its name.
	spec, kind := was.spec, was.spec.Kind
	onRemove, _ := was.common.Field("on_remove")
	_, elected := was.common.Field("while")
	switch undoes := (spec.Common.Undo() || onRemove.Str() == "undo") && !spec.Common.Audit; {
	case c.undone[id]:
		return deploy.Edit{ID: id, Action: deploy.Undo, Irreversible: engine.Irreversible(id, spec, false)}
	case purged || undoes || kind.Stoppable || kind.Monitor || elected:
		return deploy.Edit{ID: id, Action: deploy.Remove, Irreversible: purged || undoes && engine.Irreversible(id, spec, true)}
	}
	return deploy.Edit{ID: id, Action: deploy.Forget, Irreversible: c.undone != nil && engine.Irreversible(id, spec, false)}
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

func isBeneathAny(spec *desired.Spec, folders []string) bool {
	return slices.ContainsFunc(spec.Paths(), func(path string) bool {
		return slices.ContainsFunc(folders, func(folder string) bool { return isWithin(path, folder) })
	})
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
