package preview

import (
	"maps"
	"slices"

	"tend/internal/base/pathname"
	"tend/internal/catalog"
	"tend/internal/daemon/program"
	"tend/internal/engine"
	"tend/internal/model/deploy"
	"tend/internal/model/desired"
	"tend/internal/policy"
	"tend/resource"
)

// heldStatement stands for the kind in an edit or effect that is about a statement whose resources are not known.
const heldStatement = "statement"

// Comparison sets a revision against the program that runs before it.
type Comparison struct {
	// asked is that program's outline.
	asked   outline
	sources *sourceComparer
	// Undone is nil unless the revision is a rollback. It has what the journals will undo.
	Undone map[resource.ID]bool
}

// Compare is for the revision in folder. reverts is the run that it rolls back, or 0.
func Compare(live *engine.Engine, running *program.Program, folder string, reverts int) Comparison {
	c := Comparison{asked: outlineOf(running), sources: newSourceComparer(running.Compiled.Folder(), folder)}
	if reverts != 0 {
		c.Undone = live.Journaled(reverts)
	}
	return c
}

// Before gives a resource's spec in the earlier program, or nil.
func (c *Comparison) Before(id resource.ID) *desired.Spec { return c.asked[id].spec }

// Edits lists how the revision's program differs from the earlier one.
func (c *Comparison) Edits(p *program.Program) []deploy.Edit { return c.edits(c.asked, p, nil) }

// Subject is what policies judge.
func (c *Comparison) Subject(p *program.Program, plan *deploy.NodePlan) policy.Subject {
	return policy.Subject{Catalog: p.Catalog, Modules: p.Compiled.Modules(), Plan: plan, Undone: c.Undone}
}

// edits compares two programs. hiding, if set, is the catalog behind before, whose holds may hide resources.
func (c *Comparison) edits(before outline, p *program.Program, hiding *catalog.Catalog) []deploy.Edit {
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
			case c.Undone[id]:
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
		if p.Catalog.MayDeclare(id) != nil {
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

func (c *Comparison) differences(id resource.ID, before, after outline) []string {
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
func (c *Comparison) departure(id resource.ID, was asked, purged bool) deploy.Edit {
	// The spec of one that is held may have only its name.
	spec, kind := was.spec, was.spec.Kind
	onRemove, _ := was.common.Field("on_remove")
	_, elected := was.common.Field("while")
	switch undoes := (spec.Common.Undo() || onRemove.Str() == "undo") && !spec.Common.Audit; {
	case c.Undone[id]:
		return deploy.Edit{ID: id, Action: deploy.Undo, Irreversible: engine.Irreversible(id, spec, false)}
	case purged || undoes || kind.Stoppable || kind.Monitor || elected:
		return deploy.Edit{ID: id, Action: deploy.Remove, Irreversible: purged || undoes && engine.Irreversible(id, spec, true)}
	}
	return deploy.Edit{ID: id, Action: deploy.Forget, Irreversible: c.Undone != nil && engine.Irreversible(id, spec, false)}
}

func isBeneathAny(spec *desired.Spec, folders []string) bool {
	return slices.ContainsFunc(spec.Paths(), func(path string) bool {
		return slices.ContainsFunc(folders, func(folder string) bool { return pathname.Within(path, folder) })
	})
}

// heldStatements names, by their causes, the holds that have no resource.
func heldStatements(p *program.Program) (ids []resource.ID) {
	for _, trouble := range p.Troubles() {
		if trouble.Resource == (resource.ID{}) {
			ids = append(ids, resource.ID{Kind: heldStatement, Name: trouble.Cause.Message})
		}
	}
	slices.SortFunc(ids, resource.ID.Compare)
	return slices.Compact(ids)
}
