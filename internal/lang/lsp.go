package lang

import (
	"context"
	"io"
	"slices"
	"strings"

	"tend/internal/host/sourcefiles"
	"tend/internal/lang/assist"
	"tend/internal/lang/lsp"
	"tend/internal/lang/resolve"
	"tend/internal/lang/rules"
	"tend/internal/lang/syntax"
	"tend/internal/lang/trial"
	"tend/internal/lang/vet"
	"tend/internal/model/diag"
	"tend/internal/model/schema"
)

// ServeEditor speaks the Language Server Protocol until the editor ends it. It checks programs
// for any node, and has no way to run a plugin. evaluate lists the faults of a static evaluation.
func ServeEditor(ctx context.Context, kinds *schema.Set, evaluate func(context.Context, *Program) diag.List, in io.Reader, out io.Writer) error {
	return lsp.Serve(ctx, editing{Runtime: New(Config{Kinds: kinds, ReadOnly: true, Anonymous: true}), evaluate: evaluate}, in, out)
}

// editing is the lsp.Language.
type editing struct {
	*Runtime
	evaluate func(context.Context, *Program) diag.List
	// lenient has half-written sources read for what they seem to mean, and not for their errors.
	lenient bool
}

func isTest(path string) bool { return strings.HasSuffix(path, sourcefiles.TestSuffix) }

func (e editing) View(ctx context.Context, buffers assist.Buffers, path string, offset int) *assist.View {
	e.lenient = true
	text, _ := buffers.Get(path)
	if isTest(path) {
		d := e.draftOfTests(ctx, buffers, path, []trial.Case{trial.CaseAt(path, []byte(text), offset)})
		return assist.NewView(d.Subject, d.own)
	}
	if usesPolicy(text) {
		d := e.read(e.buffered(ctx, buffers), path, path)
		d.bind(resolve.Bind)
		d.Policy, d.Builtins = true, append(d.Builtins, rules.Module())
		if kinds, errs := withNamedKinds(e.kinds, path, []byte(text)); len(errs) == 0 {
			d.Kinds = kinds
		}
		return assist.NewView(d.Subject, d.own)
	}
	d := e.draftOf(ctx, buffers, path)
	return assist.NewView(d.Subject, d.own)
}

func usesPolicy(text string) bool {
	if !strings.Contains(text, "policy.") {
		return false
	}
	file, _ := new(syntax.Parser).Sketch("", []byte(text)) // What is not text is no policy.
	return rules.IsFile(file)
}

func (e editing) Check(ctx context.Context, buffers assist.Buffers, path string) lsp.Verdict {
	text, _ := buffers.Get(path)
	if isTest(path) {
		return lsp.Verdict{Errors: e.faultsOfTests(ctx, buffers, path, text)}
	}
	if usesPolicy(text) {
		_, faults := CompilePolicy(e.kinds, path, []byte(text))
		return lsp.Verdict{Errors: faults}
	}
	d := e.draftOf(ctx, buffers, path)
	var covered []string
	for _, module := range d.Resolved.Modules {
		if d.whole {
			covered = append(covered, module.Path)
		}
	}
	if len(d.errs) > 0 || ctx.Err() != nil {
		return lsp.Verdict{Errors: d.pointingAt(d.errs), Covered: covered}
	}
	survey := d.Survey()
	faults := survey.Errors
	if len(faults) == 0 && d.whole && ctx.Err() == nil {
		faults = e.evaluate(ctx, &Program{runtime: e.Runtime, sources: d.sources, kinds: d.Kinds, code: survey.Code})
	}
	if len(faults) == 0 && ctx.Err() == nil {
		faults = vet.Draft(ctx, survey.Code, survey.Components(), d.whole, e.host, e.limits)
	}
	if len(faults) == 0 && d.whole && ctx.Err() == nil {
		return lsp.Verdict{Warnings: vet.Dangling(survey.Code, survey.Components()), Covered: covered}
	}
	return lsp.Verdict{Errors: faults.Sorted(), Covered: covered}
}

// faultsOfTests checks names and types, and runs no test. One that expects errors is left to `tend test`.
func (e editing) faultsOfTests(ctx context.Context, buffers assist.Buffers, path, text string) diag.List {
	cases, faults := trial.Cases(path, path, []byte(text))
	if len(faults) > 0 {
		return faults
	}
	type subject struct {
		program string
		named   bool
	}
	groups := map[subject][]trial.Case{}
	for _, c := range slices.DeleteFunc(cases, func(c trial.Case) bool { return c.Rejects() }) {
		key := subject{c.Program, c.NamesProgram}
		groups[key] = append(groups[key], c)
	}
	for _, group := range groups {
		d := e.draftOfTests(ctx, buffers, path, group)
		if len(d.errs) == 0 {
			d.errs = d.Survey().Errors
		}
		for _, fault := range d.errs {
			if fault.Span.IsZero() {
				fault.Span = group[0].Span
			}
			faults = append(faults, fault)
		}
	}
	return faults.Sorted()
}
