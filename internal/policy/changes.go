package policy

import (
	"maps"
	"path"
	"slices"
	"strings"

	"tend/engine/resource"
	"tend/internal/deploy"
	"tend/internal/report"
	"tend/lang"
)

const (
	add    = "add"
	change = "change"
	remove = "remove"

	// furtherChanges ends the list of a directory with more changes than a plan shows.
	furtherChanges = "further changes"
)

// changesOf joins a plan's edits with its effects, and tells nothing of what the host holds. more is set if the list may fall short.
func changesOf(plan *deploy.NodePlan) (changes []lang.PolicyChange, more bool) {
	if plan == nil {
		return nil, true
	}
	more = plan.Omitted > 0 || plan.Error != "" || plan.Effects == nil
	byID := map[resource.ID]lang.PolicyChange{}
	for _, edit := range plan.Edits {
		if edit.Action != add && edit.Action != change && edit.Action != remove {
			more = true
			continue
		}
		byID[edit.ID] = lang.PolicyChange{ID: edit.ID, Action: edit.Action, Fields: edit.Fields, Irreversible: edit.Irreversible}
	}
	// What is swept from beneath a directory counts under the directory's name, unless it is a resource that leaves.
	var swept []lang.PolicyChange
	leaving := map[string]bool{}
	for _, effect := range plan.Effects {
		leaving[effect.Name] = leaving[effect.Name] || effect.Leaving
	}
	for _, effect := range plan.Effects {
		if effect.Outcome == report.Kept {
			continue
		}
		known := effect.Leaving || effect.Outcome == report.Drifted || effect.Outcome == report.Repaired
		if more = more || !known; !known && len(effect.Changes) == 0 {
			continue
		}
		c := byID[effect.ID]
		c.ID, c.Irreversible = effect.ID, c.Irreversible || effect.Irreversible
		if action := actionOf(effect); c.Action == "" || action == remove {
			c.Action = action
		}
		for _, detail := range effect.Changes {
			field, beneath := fieldOf(detail)
			c.Fields, more = append(slices.Clip(c.Fields), field), more || field == furtherChanges
			if beneath != "" && field == "state" && isGone(detail.To) && !leaving[path.Join(effect.Name, beneath)] {
				swept = append(swept, lang.PolicyChange{ID: effect.ID, Action: remove, Irreversible: effect.Irreversible})
			}
		}
		c.Fields = slices.Compact(slices.Sorted(slices.Values(c.Fields)))
		byID[effect.ID] = c
	}
	changes = append(slices.Collect(maps.Values(byID)), swept...)
	slices.SortStableFunc(changes, func(a, b lang.PolicyChange) int { return a.Compare(b.ID) })
	return changes, more
}

// fieldOf splits the path from a change beneath a directory, such as "conf/a.txt: mode".
func fieldOf(detail report.Change) (field, beneath string) {
	i := strings.LastIndex(detail.Field, ": ")
	if i < 0 {
		return detail.Field, ""
	}
	return detail.Field[i+len(": "):], detail.Field[:i]
}

func actionOf(effect deploy.Effect) string {
	if effect.Leaving {
		return remove
	}
	for _, detail := range effect.Changes {
		switch {
		case detail.Field != "state":
		case isGone(detail.To):
			return remove
		case isGone(detail.From):
			return add
		}
	}
	return change
}

func isGone(state string) bool { return state == "absent" || state == "purged" }
