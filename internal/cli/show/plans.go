package show

import (
	"fmt"
	"slices"
	"strings"

	"tend/internal/base/style"
	"tend/internal/model/deploy"
	"tend/internal/model/report"
	"tend/resource"
)

// Verdicts says what the policies made of a run.
func Verdicts(s style.Style, results []deploy.PolicyResult) string {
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
			out.WriteString(Indented("      ", violation.Message))
		}
	}
	return out.String()
}

// Plan gives each group of nodes that would change alike.
func Plan(s style.Style, plan deploy.FleetPlan) string {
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
		out.WriteString("  " + s.Bad("cannot take the revision") + "\n" + Indented("      ", plan.Error))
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
