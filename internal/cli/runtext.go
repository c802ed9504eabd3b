package cli

import (
	"fmt"
	"slices"
	"strings"

	"tend/internal/base/style"
	"tend/internal/model/deploy"
	"tend/internal/model/report"
	"tend/resource"
)

// Nodes and submitters wrote most of what is shown here, so all of it is made printable.

const mostNamed = 8

func indented(indent, text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		out.WriteString(indent + style.Printable(strings.TrimSuffix(line, "\n")) + "\n")
	}
	return out.String()
}

func someNodes(nodes []string) string {
	text := strings.Join(nodes[:min(len(nodes), mostNamed)], ", ")
	if len(nodes) > mostNamed {
		text += fmt.Sprintf(" and %d more", len(nodes)-mostNamed)
	}
	return style.Printable(text)
}

func shortRevision(id deploy.RevisionID) string { return fmt.Sprintf("%.12s", id) }

func stateWords(state deploy.State) string { return strings.ReplaceAll(string(state), "_", " ") }

func runHeading(s style.Style, run deploy.Run) string {
	text := fmt.Sprintf(": revision %s to %s", shortRevision(run.Revision), run.Environment)
	if run.Reverts != 0 {
		text += fmt.Sprintf(", taking back run %d", run.Reverts)
	}
	if run.Commit != "" {
		text += fmt.Sprintf(", from commit %.12s", run.Commit)
	}
	if asked := rolloutText(run.Rollout); asked != "" {
		text += ", with " + asked
	}
	return s.Bold(fmt.Sprint("run ", run.ID)) + style.Printable(text)
}

func rolloutText(rollout deploy.Rollout) string {
	var parts []string
	if rollout.Bake != nil {
		parts = append(parts, fmt.Sprintf("bake %gs", *rollout.Bake))
	}
	if len(rollout.Waves) > 0 {
		parts = append(parts, "waves "+commas(rollout.Waves))
	}
	if rollout.Timeout != 0 {
		parts = append(parts, "timeout "+rollout.Timeout.String())
	}
	if rollout.Silence != 0 {
		parts = append(parts, "silence "+rollout.Silence.String())
	}
	return strings.Join(parts, ", ")
}

func stateText(s style.Style, run deploy.Run) string {
	text := style.Printable(stateWords(run.State))
	switch run.State {
	case deploy.Applied:
		text = s.Good(text)
	case deploy.RollingBack, deploy.RolledBack, deploy.Errored:
		text = s.Bad(text)
	case deploy.AwaitingOverride, deploy.AwaitingApproval, deploy.Discarded:
		text = s.Warn(text)
	}
	if run.Reason != "" {
		text += ": " + style.Printable(run.Reason)
	}
	return text
}

func wayOn(run deploy.Run) string {
	if run.State == deploy.AwaitingOverride {
		return fmt.Sprintf("A policy admin can let it go on with: tend deploys override %d --reason TEXT", run.ID)
	}
	return fmt.Sprintf("An approver can let it go on with: tend deploys approve %d", run.ID)
}

func outcomeText(s style.Style, outcome string) string {
	padded := style.Printable(fmt.Sprintf("%-10s", outcome))
	switch outcome {
	case "passed", deploy.Add:
		return s.Good(padded)
	case "failed", deploy.Remove, deploy.Undo:
		return s.Bad(padded)
	}
	return s.Warn(padded)
}

func waveText(s style.Style, waves []deploy.Wave, i int) string {
	return fmt.Sprintf("  wave %d of %d  %s %s", i+1, len(waves), outcomeText(s, waves[i].State), someNodes(waves[i].Nodes))
}

func policiesText(s style.Style, results []deploy.PolicyResult) string {
	if len(results) == 0 {
		return ""
	}
	var out strings.Builder
	out.WriteString(s.Bold("policies") + "\n")
	for _, result := range results {
		text := style.Printable(fmt.Sprintf("%s (%s)", result.Policy, result.Level))
		if len(result.Nodes) > 0 {
			text += " on " + someNodes(result.Nodes)
		} else if result.Outcome == "undecided" {
			text += "; each node decides before it applies"
		}
		fmt.Fprintf(&out, "  %s %s\n", outcomeText(s, result.Outcome), text)
		for _, violation := range result.Violations {
			if violation.Resource != (resource.ID{}) {
				violation.Message = violation.Resource.String() + ": " + violation.Message
			}
			out.WriteString(indented("      ", violation.Message))
		}
	}
	return out.String()
}

func planText(s style.Style, plan deploy.FleetPlan) string {
	var out strings.Builder
	for _, group := range plan.Groups {
		fmt.Fprintf(&out, "%s: %s\n", s.Bold(report.Plural(len(group.Nodes), "node")), someNodes(group.Nodes))
		writeGroup(&out, s, group.NodePlan)
	}
	if len(plan.Silent) > 0 {
		fmt.Fprintf(&out, "%s %s\n", s.Warn("no plan from:"), someNodes(plan.Silent))
	} else if len(plan.Groups) == 0 {
		fmt.Fprintln(&out, s.Warn("warning:"), "no node follows deploys in this environment; one does when tend run is given no PATH")
	}
	return out.String()
}

// writeGroup puts what would happen on the host under each edit, and after those what would happen to other resources.
func writeGroup(out *strings.Builder, s style.Style, plan deploy.NodePlan) {
	heading := func(word string, id resource.ID, irreversible bool, remarks ...string) {
		text := id.String()
		if len(remarks) > 0 {
			text += " (" + strings.Join(remarks, ", ") + ")"
		}
		if text = style.Printable(text); irreversible {
			text += " " + s.Bad("cannot be undone")
		}
		fmt.Fprintf(out, "  %s %s\n", outcomeText(s, word), text)
	}
	effects := map[resource.ID]deploy.Effect{}
	for _, effect := range plan.Effects {
		effects[effect.ID] = effect
	}
	for _, edit := range plan.Edits {
		effect, seen := effects[edit.ID]
		remarks := slices.Clone(edit.Fields)
		if edit.Action == deploy.Forget {
			remarks = append(remarks, "stays on the host")
		}
		if seen && effect.Outcome != report.Drifted && effect.Outcome != report.Undone && string(effect.Outcome) != edit.Action {
			remarks = append(remarks, string(effect.Outcome))
		}
		heading(edit.Action, edit.ID, edit.Irreversible || effect.Irreversible, remarks...)
		writeEffect(out, s, effect)
		delete(effects, edit.ID)
	}
	for _, effect := range plan.Effects {
		if _, left := effects[effect.ID]; left {
			heading(string(effect.Outcome), effect.ID, effect.Irreversible)
			writeEffect(out, s, effect)
		}
	}
	switch {
	case plan.Error != "":
		out.WriteString("  " + s.Bad("cannot take the revision") + "\n" + indented("      ", plan.Error))
	case plan.Omitted > 0:
		fmt.Fprintf(out, "  and %d more, which did not fit in the plan\n", plan.Omitted)
	case len(plan.Edits)+len(plan.Effects) == 0:
		out.WriteString("  no changes\n")
	}
}

func writeEffect(out *strings.Builder, s style.Style, effect deploy.Effect) {
	for line := range strings.Lines(effect.Details(s)) {
		out.WriteString("  " + line)
	}
}

func decisionText(d deploy.Decision) string {
	text := fmt.Sprintf("%s  %s by %s", localTime(d.At), d.Action, d.By)
	if d.Reason != "" {
		text += ": " + d.Reason
	}
	return style.Printable(text)
}

func runText(s style.Style, run deploy.Run, plan *deploy.FleetPlan) string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s\n%s\n", runHeading(s, run), stateText(s, run))
	waves := slices.Clone(run.Waves)
	for i := range waves {
		if waves[i].State == "waiting" && (run.State.Ended() || run.State == deploy.RollingBack) {
			waves[i].State = "untouched"
		}
		fmt.Fprintln(&out, waveText(s, waves, i))
	}
	if plan != nil {
		out.WriteString(planText(s, *plan))
	}
	out.WriteString(policiesText(s, run.Policies) + s.Bold("decisions") + "\n")
	for _, decision := range run.Decisions {
		fmt.Fprintln(&out, " ", decisionText(decision))
	}
	return out.String()
}
