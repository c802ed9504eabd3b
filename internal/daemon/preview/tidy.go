package preview

import (
	"strings"

	"tend/internal/base/style"
	"tend/internal/model/deploy"
	"tend/internal/model/report"
	"tend/resource"
)

// The limits of a plan.
const (
	mostEdits   = 20_000
	mostEffects = 5_000
	// mostChanges is for one effect, and longestText for any one name or message.
	mostChanges = 60
	longestText = 2 << 10
	// longestDiff is for one change, and mostDiffBytes for all together.
	longestDiff   = 16 << 10
	mostDiffBytes = 1 << 20
)

// tidy bounds a plan, and takes the revision's folder out of it.
func (v *previewer) tidy(plan deploy.NodePlan) deploy.NodePlan {
	relative := strings.NewReplacer(v.Folder+"/", "", v.Folder, ".")
	text := func(s string) string { return style.Clip(relative.Replace(s), longestText) }
	id := func(id resource.ID) resource.ID { return resource.ID{Kind: id.Kind, Name: text(id.Name)} }

	plan.Version, plan.Error = deploy.Version, style.Clip(relative.Replace(plan.Error), longestDiff)
	plan.Omitted, plan.OmittedEffects = max(len(plan.Edits)-mostEdits, 0), max(len(plan.Effects)-mostEffects, 0)
	plan.Edits, plan.Effects = plan.Edits[:len(plan.Edits)-plan.Omitted], plan.Effects[:len(plan.Effects)-plan.OmittedEffects]
	for i := range plan.Edits {
		plan.Edits[i].ID = id(plan.Edits[i].ID)
	}
	for _, verdict := range plan.Verdicts {
		for i, violation := range verdict.Violations {
			verdict.Violations[i] = deploy.Violation{Resource: id(violation.Resource), Message: text(violation.Message)}
		}
	}
	room := mostDiffBytes
	for i := range plan.Effects {
		effect := &plan.Effects[i]
		effect.ID, effect.Error, effect.Changes = id(effect.ID), text(effect.Error), effect.Changes[:min(len(effect.Changes), mostChanges)]
		for j, change := range effect.Changes {
			diff := style.Clip(change.Diff, min(longestDiff, max(room, 0)))
			effect.Changes[j], room = report.Change{Field: text(change.Field), From: text(change.From), To: text(change.To), Diff: diff}, room-len(diff)
		}
	}
	return plan
}
