// Package proof runs the conformance suite on a plugin, with cases from a file.
package proof

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"tend/internal/base/style"
	"tend/internal/conformance"
	"tend/internal/model/report"
	"tend/internal/model/schema"
	"tend/internal/plugin"
)

// Options says what to test.
type Options struct {
	// Executable is absolute.
	Executable, Cases string
	// Known has the built-in kinds.
	Known *schema.Set
	// Patience bounds the wait for an event, and Timeout each part of the suite.
	Patience, Timeout time.Duration
}

// Report is the outcome of a run.
type Report report.Tests[Result]

// Result is the outcome of one part of the suite.
type Result struct {
	Name string `json:"name"`
	// Outcome is "passed" or "failed".
	Outcome string   `json:"outcome"`
	Faults  []string `json:"faults,omitempty"`
}

// Run fails if the plugin or its cases cannot be loaded, or ctx ends.
func Run(ctx context.Context, options Options) (Report, error) {
	r := runner{Options: options, ctx: ctx, report: Report{Version: report.Version}}
	p, err := (*plugin.Host)(nil).Load(options.Executable, plugin.Disk{}, options.Known)
	if err != nil {
		return r.report, err
	}
	cases, err := readCases(options.Cases, p.Kinds)
	if err != nil {
		return r.report, err
	}
	for at, kind := range p.Kinds {
		r.try(kind.Name+"/documented", func(t conformance.T) {
			conformance.Documented(t, kind)
			if !slices.ContainsFunc(cases, func(c testCase) bool { return c.Kind == kind.Name }) {
				t.Error("a kind needs at least one case")
			}
		})
		for _, c := range cases {
			if c.Kind == kind.Name {
				r.tryCase(p, at, &c)
			}
		}
	}
	return r.report, ctx.Err()
}

type runner struct {
	Options
	ctx    context.Context
	report Report
}

func (r *runner) tryCase(static *plugin.Plugin, at int, c *testCase) {
	prefix := c.Kind + "/" + c.Title + "/"
	for i, part := range conformance.Parts(static.Kinds[at]) {
		r.try(prefix+part.Name, func(t conformance.T) {
			kind := r.start(t, part.Name == "undoes").Kinds[at]
			subject, _ := c.prepare(t, kind)
			conformance.Parts(kind)[i].Run(t, subject, r.Patience)
		})
	}
	if static.Lists(c.Kind) {
		r.try(prefix+"lists", func(t conformance.T) {
			p := r.start(t, false)
			lists(t, p, p.Kinds[at], c)
		})
	}
}

// start gives each part a process of its own. An undo is run from a copy, which has only the files that the schema lists.
func (r *runner) start(t conformance.T, copied bool) *plugin.Plugin {
	host := plugin.NewHost(slog.New(slog.DiscardHandler))
	p, err := host.Load(r.Executable, plugin.Disk{}, r.Known)
	if err == nil && copied {
		p, err = p.Copy(t.TempDir())
	}
	if t.Cleanup(host.Close); err != nil {
		t.Fatal(err)
	}
	host.Retain([]*plugin.Plugin{p})
	return p
}

// lists sees that the inventory has a converged resource, and that what it says is so.
func lists(t conformance.T, p *plugin.Plugin, kind *schema.Kind, c *testCase) {
	subject, dir := c.prepare(t, kind)
	converged := conformance.DeclareAs(t, kind, subject.Name, subject.Fields)
	converged.MustConverge()
	all, err := p.Inventory(t.Context(), kind.Name, dir)
	if err != nil {
		t.Fatal(err)
	}
	at := slices.IndexFunc(all, func(found plugin.Found) bool { return found.ID == converged.Env.ID })
	if absent := c.Fields["state"] == "absent"; absent != (at < 0) {
		t.Fatalf("the inventory is wrong about whether %s exists", converged.Env.ID)
	} else if absent {
		return
	}
	fields := conformance.Fields{}
	for name, field := range all[at].Fields.All() {
		fields[name.Str()] = field
	}
	if plan, err := conformance.DeclareAs(t, kind, subject.Name, fields).Plan(); err != nil {
		t.Fatal(err)
	} else if len(plan.Changes) > 0 {
		t.Errorf("to declare what the inventory lists would make changes: %s", conformance.Summary(plan.Changes))
	}
}

func (r *runner) try(name string, test func(conformance.T)) {
	if r.ctx.Err() != nil {
		return
	}
	ctx, cancel := context.WithTimeoutCause(r.ctx, r.Timeout, fmt.Errorf("timed out after %s", r.Timeout))
	defer cancel()
	faults := conformance.Try(ctx, test)
	outcome := r.report.Summary.Count(len(faults) > 0)
	r.report.Tests = append(r.report.Tests, Result{Name: name, Outcome: outcome, Faults: faults})
}

// Text gives a line for each test, and the reasons for each failure.
func (r Report) Text(s style.Style) string {
	var out strings.Builder
	for _, test := range r.Tests {
		if len(test.Faults) == 0 {
			fmt.Fprintf(&out, "%s    %s\n", s.Good("ok"), style.Printable(test.Name))
			continue
		}
		fmt.Fprintf(&out, "%s  %s\n", s.Bad("FAIL"), style.Printable(test.Name))
		for line := range strings.SplitSeq(strings.Join(test.Faults, "\n"), "\n") {
			fmt.Fprintf(&out, "      %s\n", style.Printable(line))
		}
	}
	fmt.Fprintln(&out, r.Summary)
	return out.String()
}
