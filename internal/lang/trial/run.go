package trial

import (
	"context"
	"path/filepath"
	"slices"

	"tend/internal/lang/builtin"
	"tend/internal/lang/check"
	"tend/internal/lang/eval"
	"tend/internal/lang/ir"
	"tend/internal/lang/resolve"
	"tend/internal/lang/rules"
	"tend/internal/lang/syntax"
	"tend/internal/model/decl"
	"tend/internal/model/desired"
	"tend/internal/model/diag"
	"tend/internal/model/schema"
	"tend/internal/model/value"
	"tend/internal/model/view"
)

// Setup is what tests run with.
type Setup struct {
	Kinds    *schema.Set
	Builtins []builtin.Module
	Limits   eval.Limits
	// Build makes the graph of a program's declarations.
	Build func(*schema.Set, []decl.Change, Peers) Built
	// Policies is nil unless the test has some. Modules are those that its program imports.
	Policies []Policy
	Modules  []rules.Import
}

// Built is what a program's declarations come to.
type Built struct {
	Graph    *desired.Graph
	Troubles []decl.Trouble
	// Resources gives them as policies see them, and whether a hold may hide more.
	Resources func() (all []*view.Resource, more bool)
}

// run is one run of one test.
type run struct {
	Setup
	*Case
	ctx   context.Context
	code  *ir.Program
	world *world
	// graph is nil until it has been built. Till then, waiting has the inputs that stand for it.
	graph   *result
	waiting []*eval.Input
}

// Run lists why the test fails. The sources are its program and then its own
// file, as resolve.Read gives them, with any errors. Run uses them up.
func (c *Case) Run(ctx context.Context, setup Setup, sources *resolve.Program, errs diag.List) diag.List {
	r := &run{Setup: setup, Case: c, ctx: ctx}
	if len(errs) == 0 {
		errs = r.compile(sources)
	}
	if len(errs) > 0 {
		return c.judgeRejection(errs.Sorted())
	}
	if errs := r.takeGivens(); len(errs) > 0 {
		return errs
	}
	e := eval.New(r.code, new(r.world.node()), false, r.Limits)
	declarations, errs := withoutQuestions(r.settle(e))
	if len(errs) > 0 {
		return errs
	}
	built := r.Build(r.Kinds, declarations, r.world.peers)
	if failures, final := r.judgeTroubles(built.Troubles); final {
		return failures
	}
	r.graph = &result{built.Graph, r.Kinds}
	return append(r.judgePolicies(built), r.answer(e)...)
}

func (r *run) compile(sources *resolve.Program) diag.List {
	own := sources.Modules[len(sources.Modules)-1]
	r.world = newWorld(filepath.Dir(own.Path))
	body := r.isolate(own.File)
	if body == nil {
		return diag.List{diag.Errorf(r.Span, "this file has changed since it was read")}
	}
	if sources.Entry == own && !r.alone && !imports(own) && r.Policies == nil {
		return diag.List{{Span: r.Span, Message: "there is no program to test", Hint: `write program = "path", or declare something in the test`}}
	}
	errs := resolve.BindTest(sources)
	if len(errs) == 0 {
		test := check.Test{Body: body, Givens: givenTypes()}
		r.code, errs = test.Check(sources, r.Kinds, append(slices.Clip(r.Builtins), Module()))
	}
	if len(errs) == 0 && r.alone {
		needed := sources.Needs(own)
		for i, module := range sources.Modules {
			if !needed[module] {
				r.code.Modules[i].Body.Stmts = nil
			}
		}
	}
	return errs
}

func imports(module *resolve.Module) bool {
	return slices.ContainsFunc(module.File.Body.Stmts, func(stmt syntax.Stmt) bool {
		_, is := stmt.(*syntax.Import)
		return is
	})
}

// takeGivens evaluates the givens and nothing else, since all the rest may depend on them.
func (r *run) takeGivens() (errs diag.List) {
	own := r.code.Modules[len(r.code.Modules)-1].Body
	wrapper := own.Stmts[len(own.Stmts)-1].(*ir.If)
	for _, module := range r.code.Modules {
		defer replace(module.Body, nil)()
	}
	own.Stmts = []ir.Stmt{wrapper}
	defer replace(wrapper.Then, slices.DeleteFunc(slices.Clone(wrapper.Then.Stmts), func(stmt ir.Stmt) bool {
		_, isGiven := stmt.(*ir.Given)
		return !isGiven
	}))()

	e := eval.New(r.code, new(r.world.node()), false, r.Limits)
	r.settle(e)
	r.waiting = nil
	for _, seen := range e.Observations() {
		given := seen.Stmt.(*ir.Given)
		if unknown := seen.Value.Unknown(); unknown != nil {
			errs = append(errs, unknown.Diagnostic)
		} else if err := r.world.give(given.Name, seen.Value, r.Kinds); err != nil {
			errs = append(errs, diag.Errorf(given.Span, "%v", err))
		}
	}
	return errs
}

func replace(block *ir.Block, stmts []ir.Stmt) (restore func()) {
	old := block.Stmts
	block.Stmts = stmts
	return func() { block.Stmts = old }
}

// settle evaluates and answers by turns, and gives the last statement of each site that has changed.
func (r *run) settle(e *eval.Evaluator) []decl.Change {
	var net []decl.Change
	places := map[*decl.Site]int{}
	for changed := true; changed && r.ctx.Err() == nil; {
		for _, change := range e.Step() {
			if i, seen := places[change.Site]; seen {
				net[i] = change
			} else {
				places[change.Site], net = len(net), append(net, change)
			}
		}
		added, _ := e.Demand()
		changed = false
		for _, in := range added {
			switch {
			case in.Source != graphSource{}:
				changed = e.Set(in, r.world.read(r.ctx, in)) || changed
			case r.graph == nil:
				r.waiting = append(r.waiting, in)
			default:
				changed = e.Set(in, value.Func(r.graph)) || changed
			}
		}
	}
	return slices.DeleteFunc(net, func(change decl.Change) bool { return change.Statement == nil })
}

// withoutQuestions leaves out the conditions and loops that wait for the graph. They must not add to it.
func withoutQuestions(changes []decl.Change) (declarations []decl.Change, errs diag.List) {
	for _, change := range changes {
		switch s := change.Statement; {
		case s.Hold == nil || s.Hold.Cause.Message != waitingFor+graphSource{}.String():
			declarations = append(declarations, change)
		case s.Resource != nil || s.Hold.MayDeclare != nil:
			errs = append(errs, diag.Errorf(s.Hold.Cause.Span, "what is declared cannot depend on the graph"))
		}
	}
	return declarations, errs.Sorted()
}

// answer shows the graph to the asserts, and lists those that fail.
func (r *run) answer(e *eval.Evaluator) (failures diag.List) {
	for _, in := range r.waiting {
		e.Set(in, value.Func(r.graph))
	}
	for _, change := range r.settle(e) {
		if hold := change.Statement.Hold; hold != nil {
			failures = append(failures, hold.Cause.Diagnostic)
		}
	}
	for _, seen := range e.Observations() {
		if _, isAssert := seen.Stmt.(*ir.Expect); isAssert && seen.Value.Unknown() != nil {
			failures = append(failures, explain(seen))
		}
	}
	return failures
}
