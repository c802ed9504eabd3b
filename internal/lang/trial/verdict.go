package trial

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"tend/internal/base/style"
	"tend/internal/lang/eval"
	"tend/internal/model/decl"
	"tend/internal/model/diag"
	"tend/internal/model/value"
)

// waitingFor starts the message of a hold that only follows from another, or from an input that has not arrived.
const waitingFor = "waiting for "

// judgeRejection gives the failures of a test whose program has errors, or should have.
func (c *Case) judgeRejection(errs diag.List) diag.List {
	if c.rejects == nil {
		return errs
	}
	want := c.rejects.Value.Str()
	switch {
	case len(errs) == 0:
		return diag.List{diag.Errorf(c.rejects.Span, "the program is not rejected")}
	case slices.ContainsFunc(errs, func(d diag.Diagnostic) bool { return strings.Contains(d.Message, want) }):
		return nil
	}
	return append(diag.List{diag.Errorf(c.rejects.Span, "the program is rejected, but with other words")}, errs...)
}

// judgeTroubles compares a graph's troubles with those that the test expects. If final, no assert is to be tried.
func (r *run) judgeTroubles(troubles []decl.Trouble) (failures diag.List, final bool) {
	if r.rejects != nil {
		var errs, holds diag.List
		for _, trouble := range troubles {
			if trouble.Certain || trouble.Cause.Reason == value.Invalid {
				errs = append(errs, trouble.Cause.Diagnostic)
			} else {
				holds = append(holds, trouble.Cause.Diagnostic)
			}
		}
		if failures = r.judgeRejection(errs.Sorted()); failures != nil {
			failures = append(failures, holds.Sorted()...)
		}
		return failures, true
	}
	failures = r.judgeHolds(troubles)
	return failures, len(failures) > 0
}

func (r *run) judgeHolds(troubles []decl.Trouble) (failures diag.List) {
	follows := func(t decl.Trouble) bool { return strings.HasPrefix(t.Cause.Message, waitingFor) }
	hasCause := slices.ContainsFunc(troubles, func(t decl.Trouble) bool { return !follows(t) })
	expected := r.world.expectedHolds()
	met := map[string]bool{}
	for _, trouble := range troubles {
		excused := hasCause && follows(trouble)
		for _, text := range expected {
			if !trouble.Certain && strings.Contains(trouble.Resource.String()+": "+trouble.Cause.Message, text) {
				met[text], excused = true, true
			}
		}
		if !excused {
			failures = append(failures, inTermsOfTests(trouble.Cause.Diagnostic))
		}
	}
	for _, text := range expected {
		if !met[text] {
			failures = append(failures, diag.Errorf(r.Span, "nothing holds with the words %q", text))
		}
	}
	return failures.Sorted()
}

// inTermsOfTests replaces a hint about a flag, which a test does not take.
func inTermsOfTests(d diag.Diagnostic) diag.Diagnostic {
	if rest, found := strings.CutPrefix(d.Hint, eval.FlagHint); found {
		flag, rest, _ := strings.Cut(rest, " ")
		name, _, _ := strings.Cut(rest, "=")
		d.Hint = "write " + flag + "s = " + nested([]string{name})
	}
	return d
}

// explain describes a failed assert, with the values that it met.
func explain(seen eval.Observation) diag.Diagnostic {
	d := seen.Value.Unknown().Diagnostic
	d.Notes = slices.Clip(d.Notes)
	note := func(format string, args ...any) {
		d.Notes = append(d.Notes, diag.Note{Message: fmt.Sprintf(format, args...)})
	}
	if at := seen.Stmt.Head().Span; d.Span.File != at.File || d.Span.Start < at.Start || d.Span.End > at.End {
		d.Notes = append(d.Notes, diag.Note{Span: at, Message: "needed by this assert"})
	}
	if sides := seen.Sides; len(sides) == 2 && sides[0].Compared && isPlainText(sides[0].Value) && isPlainText(sides[1].Value) &&
		(isLong(sides[0].Value) || isLong(sides[1].Value)) {
		note("the sides differ:%s", block(udiff.Unified("left", "right", sides[0].Value.Str(), sides[1].Value.Str())))
		seen.Sides = nil
	}
	for _, part := range slices.Concat(seen.Sides, seen.Loops) {
		if isPlainText(part.Value) && isLong(part.Value) {
			note("%s is:%s", part.Label, block(part.Value.Str()))
		} else {
			note("%s is %s", part.Label, part.Value)
		}
	}
	return d
}

func isPlainText(v value.Value) bool { return v.Kind() == value.StrKind && !v.IsSecret() }

// isLong reports whether a text reads badly in quotes on one line.
func isLong(v value.Value) bool {
	const longest = 100
	return len(v.Str()) > longest || strings.Contains(strings.TrimSuffix(v.Str(), "\n"), "\n")
}

// block sets a text off on lines of its own.
func block(text string) string {
	const mostLines = 100
	var out strings.Builder
	lines := slices.Collect(strings.Lines(text))
	for _, line := range lines[:min(len(lines), mostLines)] {
		fmt.Fprintf(&out, "\n    %.2000s", style.Printable(strings.TrimSuffix(line, "\n")))
	}
	if len(lines) > mostLines {
		fmt.Fprintf(&out, "\n    … and %d more lines", len(lines)-mostLines)
	}
	return out.String()
}
