// Package testrun runs the tests that are written in the language against the real catalog, and reports on them.
package testrun

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"tend/internal/base/style"
	"tend/internal/catalog"
	"tend/internal/catalog/collect"
	"tend/internal/lang"
	"tend/internal/model/decl"
	"tend/internal/model/diag"
	"tend/internal/model/report"
	"tend/internal/model/schema"
	"tend/internal/model/view"
)

// Report is the outcome of a run.
type Report report.Tests[Result]

// Result is the outcome of one test, or with no name, of a file whose tests could not be listed.
type Result struct {
	Name   string        `json:"name"`
	Source diag.Position `json:"source"`
	// Outcome is "passed" or "failed".
	Outcome     string      `json:"outcome"`
	Diagnostics []diag.Flat `json:"diagnostics"`

	failures diag.List
}

// Run runs the tests in files whose names match. It fails only if ctx ends.
func Run(ctx context.Context, kinds *schema.Set, files []string, match *regexp.Regexp) (Report, error) {
	r := Report{Version: report.Version, Tests: []Result{}}
	runtime := lang.New(lang.Config{Kinds: kinds})
	build := func(kinds *schema.Set, changes []decl.Change, given lang.Peers) lang.Built {
		collectors := collect.New(collect.Config{Kinds: kinds, Board: peers{given}, Roster: peers{given}})
		c := catalog.New(kinds, nil)
		c.Apply(collectors.Step(ctx, changes))
		c.Commit()
		return lang.Built{Graph: c.Graph(), Troubles: c.Troubles(), Resources: func() ([]*view.Resource, bool) { return c.Asked(), c.Hides() }}
	}
	for _, file := range files {
		tests, errs := runtime.Tests(ctx, file)
		if len(errs) > 0 {
			r.add("", diag.Position{File: file}, errs)
		}
		for _, test := range tests {
			if match.MatchString(test.Name) && ctx.Err() == nil {
				r.add(test.Name, test.Span.Position(), test.Run(ctx, build))
			}
		}
	}
	return r, ctx.Err()
}

func (r *Report) add(name string, source diag.Position, failures diag.List) {
	outcome := r.Summary.Count(len(failures) > 0)
	r.Tests = append(r.Tests, Result{Name: name, Source: source, Outcome: outcome, Diagnostics: failures.Flat(), failures: failures})
}

// Text gives a line for each test, and the reasons for each failure. Those that an earlier test has shown are not repeated.
func (r Report) Text(s style.Style) string {
	var out strings.Builder
	shown := map[string]bool{}
	for _, test := range r.Tests {
		title := style.Printable(strings.TrimSuffix(test.Source.File+": "+test.Name, ": "))
		switch reasons := test.failures.Render(s); {
		case reasons == "":
			fmt.Fprintf(&out, "%s    %s\n", s.Good("ok"), title)
		case shown[reasons]:
			fmt.Fprintf(&out, "%s  %s %s\n", s.Bad("FAIL"), title, s.Faint("(as above)"))
		default:
			shown[reasons] = true
			fmt.Fprintf(&out, "%s  %s\n", s.Bad("FAIL"), title)
			for line := range strings.Lines(reasons) {
				out.WriteString("      " + line)
			}
		}
	}
	fmt.Fprintln(&out, r.Summary)
	return out.String()
}
