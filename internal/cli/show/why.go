package show

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"tend/internal/base/style"
	"tend/internal/model/report"
	"tend/internal/observe/history"
	"tend/internal/observe/insight"
)

// Why has the answer first, and then the evidence.
func Why(s style.Style, why insight.Explanation) string {
	var out strings.Builder
	out.WriteString(why.Heading(s) + "    " + style.Printable(verdict(why)) + "\n")
	if why.Blocker != nil {
		out.WriteString(why.Blocker.Heading(s) + why.Blocker.Details(s))
	} else if why.Outcome != report.Kept {
		out.WriteString(why.Details(s))
	}
	out.WriteString(report.PausesText(s, why.Pauses))

	section := func(title string, lines []string) {
		if len(lines) > 0 {
			out.WriteString("\n" + s.Bold(title) + "\n")
		}
		for _, line := range lines {
			out.WriteString("    " + style.Printable(line) + "\n")
		}
	}
	section("Declared", declarationLines(why.Declarations))
	section("Depends on", inputLines(why))
	section("Waits for", waitLines(why))
	var events []string
	for _, event := range slices.Backward(why.Events) {
		events = append(events, Time(event.Time)+"  "+eventSummary(event))
	}
	section("Recent events", events)
	for _, gap := range why.Gaps {
		fmt.Fprintln(&out, s.Warn("warning:"), style.Printable(gap))
	}
	return out.String()
}

func verdict(why insight.Explanation) string {
	on := "On " + why.Node + " "
	switch why.Outcome {
	case report.Drifted:
		if why.Paused {
			return on + "it differs from the program, and is left so because of a pause."
		}
		if why.Blocker != nil {
			return on + "it differs from the program, and is left so until the paused " + why.BlockedBy.String() + " has run."
		}
		return on + "it differs from the program, and is left so because it is audited."
	case report.Failed:
		return on + "its last run failed."
	case report.Blocked:
		return on + "it is not enforced until " + why.BlockedBy.String() + " is right."
	case report.Held:
		return on + "it is held, and what depends on it waits."
	case report.Pending:
		return on + "it has yet to run."
	case report.Unknown:
		return on + "it cannot be checked without running it, which an audit or a pause forbids."
	case report.Undone:
		return on + "what was there before it is back."
	}
	for _, event := range slices.Backward(why.Events) {
		if event.Outcome == report.Repaired {
			return fmt.Sprintf("%sit is right. tend last changed it %s ago%s.", on, time.Since(event.Time).Round(time.Second), occasion(event))
		}
	}
	return on + "it is right."
}

func occasion(event history.Event) string {
	var parts []string
	if event.Cause != "" {
		parts = append(parts, "cause: "+event.Cause)
	}
	if w := event.Writer; w != nil && w.Known {
		parts = append(parts, "writer: "+w.String())
	}
	if parts == nil {
		return ""
	}
	return " (" + strings.Join(parts, "; ") + ")"
}

func eventSummary(event history.Event) string {
	if event.Type != history.Resource {
		return fmt.Sprintf("%-8s %s", event.Action, strings.Trim(event.By+": "+event.Reason, ": "))
	}
	var fields []string
	for _, change := range event.Changes {
		if !slices.Contains(fields, change.Field) {
			fields = append(fields, change.Field)
		}
	}
	failure, _, _ := strings.Cut(event.Error, "\n")
	return strings.TrimSpace(fmt.Sprintf("%-8s %s", event.Outcome, cmp.Or(failure, report.Some(fields))) + occasion(event))
}

func declarationLines(declarations []insight.Declaration) (lines []string) {
	const most = 20
	for _, declared := range declarations[:min(len(declarations), most)] {
		line := declared.Source.String()
		if declared.Exporter != "" {
			line += ", which collects it from " + declared.Exporter
		}
		if declared.Retained {
			line += ", kept from before a hold"
		}
		lines = append(lines, line)
		for _, frame := range slices.Backward(declared.Through) {
			lines = append(lines, "  inside "+frame.String()+" at "+frame.Source.String())
		}
	}
	if len(declarations) > most {
		lines = append(lines, "and in "+report.Plural(len(declarations)-most, "more place"))
	}
	return lines
}

func inputLines(why insight.Explanation) (lines []string) {
	for _, input := range why.Inputs {
		uses := slices.Clone(input.Fields)
		if input.Decides {
			uses = append(uses, "whether it exists")
		}
		lines = append(lines, input.Input+": "+strings.Join(uses, ", "))
	}
	if lines == nil && len(why.Declarations) > 0 && len(why.Gaps) == 0 {
		return []string{"no live input"}
	}
	return lines
}

func waitLines(why insight.Explanation) (lines []string) {
	for _, before := range why.WaitsFor {
		var remarks []string
		for remark, holds := range map[string]bool{"paused": before.Paused, "refreshes it": before.Refresh, "inferred": before.Inferred} {
			if holds {
				remarks = append(remarks, remark)
			}
		}
		line := fmt.Sprintf("%-8s %s", before.Outcome, before.ID)
		if slices.Sort(remarks); remarks != nil {
			line += " (" + strings.Join(remarks, ", ") + ")"
		}
		lines = append(lines, line)
	}
	if why.MoreWaits > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", why.MoreWaits))
	}
	return lines
}
