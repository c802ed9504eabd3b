// Package judged is the report of a single pass, with what policies from files make of it.
package judged

import (
	"fmt"
	"slices"
	"strings"

	"tend/internal/base/style"
	"tend/internal/catalog"
	"tend/internal/lang"
	"tend/internal/model/deploy"
	"tend/internal/model/report"
	"tend/internal/policy"
	"tend/resource"
)

// Report is a report with the verdicts on it.
type Report struct {
	report.Report
	Policies []Verdict `json:"policies,omitempty"`
}

// Verdict is one policy's, with its outcome spelt out.
type Verdict struct {
	deploy.Verdict
	// Outcome is "passed", "failed" or "undecided".
	Outcome string `json:"outcome"`
}

// Judge has only the host to compare with, and no earlier program.
func Judge(config lang.Config, policies []deploy.Policy, declared *catalog.Catalog, program *lang.Program, r report.Report) (verdicts []Verdict) {
	plan := &deploy.NodePlan{Effects: []deploy.Effect{}}
	for _, entry := range r.Resources {
		kind := program.Kinds().Kind(entry.Kind)
		plan.Effects = append(plan.Effects, deploy.Effect{Resource: entry, Irreversible: kind == nil || !kind.Undoable})
	}
	node := policy.Node{Name: config.Name, Labels: config.Labels, Environment: config.Labels[deploy.EnvironmentLabel]}
	for _, verdict := range policy.Compile(config.Kinds, node, policies).Judge(policy.Subject{Catalog: declared, Modules: program.Modules(), Plan: plan}) {
		outcome := "passed"
		if verdict.Failed() {
			outcome = "failed"
		} else if verdict.Undecided {
			outcome = "undecided"
		}
		verdicts = append(verdicts, Verdict{verdict, outcome})
	}
	return verdicts
}

// Text puts the verdicts after the report.
func (r *Report) Text(s style.Style) string {
	var out strings.Builder
	out.WriteString(r.Report.Text(s))
	for i, v := range r.Policies {
		if i == 0 {
			out.WriteString("\n")
		}
		paint := s.Warn
		if v.Outcome == "passed" {
			paint = s.Good
		} else if v.Failed() && v.Level != deploy.Advisory {
			paint = s.Bad
		}
		fmt.Fprintf(&out, "%s policy %s %s\n", paint(fmt.Sprintf("%-9s", v.Outcome)), style.Printable(v.Policy), s.Faint("("+string(v.Level)+")"))
		for _, violation := range v.Violations {
			line := violation.Message
			if violation.Resource != (resource.ID{}) {
				line = violation.Resource.String() + ": " + line
			}
			fmt.Fprintf(&out, "    %s\n", style.Printable(line))
		}
	}
	return out.String()
}

// Standing says whether the pass failed, and whether it made or found changes. It leaves the policies aside.
func (r *Report) Standing(dryRun bool) (failed, changed bool) {
	if !dryRun {
		return !r.Converged, r.Summary.Repaired+r.Summary.Undone > 0
	}
	failedHold := slices.ContainsFunc(r.Holds, func(hold report.Hold) bool { return !hold.Pending })
	return r.Summary.Failed+r.Summary.Blocked > 0 || failedHold, r.Summary.Differences()+len(r.Holds) > 0
}
