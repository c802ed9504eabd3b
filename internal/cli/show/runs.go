package show

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"tend/internal/base/style"
	"tend/internal/model/deploy"
)

const mostNamed = 8

func someNodes(nodes []string) string {
	text := strings.Join(nodes[:min(len(nodes), mostNamed)], ", ")
	if len(nodes) > mostNamed {
		text += fmt.Sprintf(" and %d more", len(nodes)-mostNamed)
	}
	return style.Printable(text)
}

func shortRevision(id deploy.RevisionID) string { return fmt.Sprintf("%.12s", id) }

func stateWords(state deploy.State) string { return strings.ReplaceAll(string(state), "_", " ") }

// RunHeading says what a run is for, on one line with no end.
func RunHeading(s style.Style, run deploy.Run) string {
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
		parts = append(parts, "bake "+time.Duration(*rollout.Bake).String())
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

// RunState gives the state with its reason.
func RunState(s style.Style, run deploy.Run) string {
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

// WayOn says how a run that awaits a decision gets one.
func WayOn(run deploy.Run) string {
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

// Wave is the line of one of the waves.
func Wave(s style.Style, waves []deploy.Wave, i int) string {
	return fmt.Sprintf("  wave %d of %d  %s %s", i+1, len(waves), outcomeText(s, waves[i].State), someNodes(waves[i].Nodes))
}

func decisionText(d deploy.Decision) string {
	text := fmt.Sprintf("%s  %s by %s", Time(d.At), d.Action, d.By)
	if d.Reason != "" {
		text += ": " + d.Reason
	}
	return style.Printable(text)
}

// Run is all about one. plan may be nil.
func Run(s style.Style, run deploy.Run, plan *deploy.FleetPlan) string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s\n%s\n", RunHeading(s, run), RunState(s, run))
	waves := slices.Clone(run.Waves)
	for i := range waves {
		if waves[i].State == "waiting" && (run.State.Ended() || run.State == deploy.RollingBack) {
			waves[i].State = "untouched"
		}
		fmt.Fprintln(&out, Wave(s, waves, i))
	}
	if plan != nil {
		out.WriteString(Plan(s, *plan))
	}
	out.WriteString(Verdicts(s, run.Policies) + s.Bold("decisions") + "\n")
	for _, decision := range run.Decisions {
		fmt.Fprintln(&out, " ", decisionText(decision))
	}
	return out.String()
}

// Runs is a table of them.
func Runs(runs []deploy.Run) string {
	return table(runs, "RUN ENVIRONMENT STATE REVISION CREATED BY MESSAGE", func(run deploy.Run) []string {
		var by string
		if len(run.Decisions) > 0 {
			by = run.Decisions[0].By
		}
		if run.Reverts != 0 {
			run.Message = strings.TrimSpace(fmt.Sprintf("(takes back run %d) %s", run.Reverts, run.Message))
		}
		return []string{
			strconv.Itoa(run.ID), run.Environment, stateWords(run.State), shortRevision(run.Revision), Time(run.CreatedAt), by, fmt.Sprintf("%.60s", run.Message),
		}
	})
}

// Decisions is a table of them.
func Decisions(decisions []deploy.Decision) string {
	return table(decisions, "AT BY ACTION SUBJECT ENVIRONMENT REASON", func(d deploy.Decision) []string {
		return []string{Time(d.At), d.By, d.Action, d.Subject, d.Environment, d.Reason}
	})
}
