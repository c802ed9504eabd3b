package policy

import (
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"tend/internal/catalog"
	"tend/internal/lang"
	"tend/internal/model/deploy"
	"tend/internal/model/report"
	"tend/resource"
)

// These end the list of a directory with more changes than a plan shows, and count the rest.
const (
	furtherChanges  = "further changes"
	furtherRemovals = "further removals"
	// mostSwept bounds the list, far above any limit that a policy would set.
	mostSwept = 100_000
)

// changeList joins a plan's edits with its effects, and tells nothing of what the host holds.
type changeList struct {
	byID map[resource.ID]lang.PolicyChange
	// swept has what is deleted from beneath a directory, under the directory's name.
	swept []lang.PolicyChange
	// leaving has the names of the resources that leave, which count as themselves.
	leaving map[string]bool
	// undone is nil unless the plan is a rollback's. What that takes back is no change
	// to a policy, or a cap on removals could keep a bad revision in place.
	undone   map[resource.ID]bool
	declared *catalog.Catalog
	more     bool
}

// changesOf sets more if the list may fall short.
func changesOf(subject Subject) (changes []lang.PolicyChange, more bool) {
	plan := subject.Plan
	if plan == nil {
		return nil, true
	}
	l := &changeList{byID: map[resource.ID]lang.PolicyChange{}, leaving: map[string]bool{}, undone: subject.Undone, declared: subject.Catalog}
	l.more = plan.Omitted > 0 || plan.Error != "" || plan.Effects == nil
	for id := range l.undone {
		l.leaving[id.Name] = true
	}
	for _, effect := range plan.Effects {
		l.leaving[effect.Name] = l.leaving[effect.Name] || effect.Leaving
	}
	for _, edit := range plan.Edits {
		l.addEdit(edit)
	}
	for _, effect := range plan.Effects {
		l.addEffect(effect)
	}
	changes = append(slices.Collect(maps.Values(l.byID)), l.swept...)
	slices.SortStableFunc(changes, func(a, b lang.PolicyChange) int { return a.Compare(b.ID) })
	return changes, l.more
}

func (l *changeList) takesBack(id resource.ID, leaves bool) bool {
	return l.undone[id] || l.undone != nil && leaves
}

func (l *changeList) addEdit(edit deploy.Edit) {
	leaves := edit.Action == deploy.Remove || edit.Action == deploy.Forget
	if leaves {
		l.leaving[edit.Name], edit.Action = true, deploy.Remove
	}
	switch {
	case l.takesBack(edit.ID, leaves):
	case edit.Action == deploy.Unknown:
		l.more = true
	default:
		l.byID[edit.ID] = lang.PolicyChange{ID: edit.ID, Action: edit.Action, Fields: edit.Fields, Irreversible: edit.Irreversible}
	}
}

func (l *changeList) addEffect(effect deploy.Effect) {
	if effect.Outcome == report.Kept || l.takesBack(effect.ID, effect.Leaving) {
		return
	}
	if effect.Leaving && effect.Outcome == report.Pending && l.declared.MayDeclare(effect.ID) != nil {
		l.more = true
		return
	}
	known := effect.Leaving || effect.Outcome == report.Drifted || effect.Outcome == report.Repaired
	if l.more = l.more || !known; !known && len(effect.Changes) == 0 {
		return
	}
	c := l.byID[effect.ID]
	c.ID, c.Irreversible = effect.ID, c.Irreversible || effect.Irreversible
	if action := actionOf(effect); c.Action == "" || action == deploy.Remove {
		c.Action = action
	}
	counts := l.undone == nil || len(effect.Changes) == 0
	for _, detail := range effect.Changes {
		field, beneath := fieldOf(detail)
		c.Fields, l.more = append(slices.Clip(c.Fields), field), l.more || field == furtherChanges
		removal := lang.PolicyChange{ID: effect.ID, Action: deploy.Remove, Irreversible: effect.Irreversible}
		switch sweeps := beneath != "" && field == "state" && isGone(detail.To); {
		case detail.Field == furtherRemovals:
			count, _ := strconv.Atoi(detail.To)
			// The resources that leave may be among them.
			if count = min(count-l.leavingUnlisted(effect), mostSwept-len(l.swept)); count > 0 {
				counts, l.swept = true, append(l.swept, slices.Repeat([]lang.PolicyChange{removal}, count)...)
			}
		case !sweeps:
			counts = true
		case !l.leaving[path.Join(effect.Name, beneath)]:
			counts, l.swept = true, append(l.swept, removal)
		}
	}
	if c.Fields = slices.Compact(slices.Sorted(slices.Values(c.Fields))); counts {
		l.byID[effect.ID] = c
	}
}

// leavingUnlisted counts the resources beneath a directory that leave, and that its changes do not name.
func (l *changeList) leavingUnlisted(effect deploy.Effect) (count int) {
	for name, leaves := range l.leaving {
		beneath, within := strings.CutPrefix(name, effect.Name+"/")
		if leaves && within && !slices.ContainsFunc(effect.Changes, func(c report.Change) bool { return c.Field == beneath+": state" }) {
			count++
		}
	}
	return count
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
		return deploy.Remove
	}
	for _, detail := range effect.Changes {
		switch {
		case detail.Field != "state":
		case isGone(detail.To):
			return deploy.Remove
		case isGone(detail.From):
			return deploy.Add
		}
	}
	return deploy.Change
}

func isGone(state string) bool { return state == "absent" || state == "purged" }
