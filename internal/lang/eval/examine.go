package eval

import (
	"tend/internal/base/panics"
	"tend/internal/lang/builtin"
	"tend/internal/lang/ir"
	"tend/internal/model/value"
	"tend/resource"
)

// stepsPerFailure bounds how many failures one policy can pile up.
const stepsPerFailure = 100

// Examiner is the world in which a policy is evaluated.
type Examiner interface {
	// Read gives the value of every source, which never changes.
	Read(source builtin.Source) value.Value
	// Field gives a field of a resource, or an unknown.
	Field(id resource.ID, name string) value.Value
	// Tries reports whether a statement is to be run.
	Tries(stmt ir.Stmt) bool
	// Failed is told of each statement that is false or unknown.
	Failed(failure Failure)
}

// Failure is one instance of a statement that did not pass.
type Failure struct {
	Stmt ir.Stmt
	// Cause is nil for an assert that is false. Message is then its message, unless it has none that is known.
	Cause   *value.Unknown
	Message string
	// Items has those of the loops around it, the outermost first. It lasts only for the call.
	Items []value.Value
	// Exhausted is set if the budget has run out or the evaluator has panicked, so that nothing more is tried.
	Exhausted bool
}

// examination is a walk over a policy. Nothing that it reads changes, so it keeps no sites.
type examination struct {
	*Evaluator
	items     []value.Value
	exhausted bool
	// at is the statement that was begun last.
	at ir.Stmt
}

// Examine evaluates a policy once, which is a program of one module.
func Examine(program *ir.Program, node *builtin.Node, limits Limits, examiner Examiner) {
	x := examination{Evaluator: New(program, node, false, limits)}
	x.examiner = examiner
	body := x.body(program.Modules[0].Body, nil)
	x.modules = []*frame{body}
	if err := panics.Catch("the evaluator", func() { x.walk(body) }); err != nil {
		examiner.Failed(Failure{Stmt: x.at, Cause: value.Unknownf(value.Invalid, "%v", err), Exhausted: true})
	}
}

func (x *examination) body(block *ir.Block, outer *frame) *frame {
	s := x.newBody(nil, "", block, outer)
	if outer == nil {
		s.context = &enclosure{}
	} else {
		s.context = outer.site.context
	}
	return s.frame
}

func (x *examination) walk(f *frame) {
	for _, stmt := range f.block.Stmts {
		if x.at = stmt; x.exhausted || !x.examiner.Tries(stmt) {
			continue
		}
		outer := x.beginRun(f.site, "")
		x.totalSteps += stepsPerSite
		switch stmt := stmt.(type) {
		case *ir.Expect:
			x.expect(stmt, f)
		case *ir.If:
			x.branch(stmt, f)
		case *ir.For:
			x.loop(stmt, f)
		}
		x.endRun(outer, nil, watcher{})
	}
}

func (x *examination) expect(stmt *ir.Expect, f *frame) {
	assert := stmt.Assert.(*ir.Assert)
	cond := x.eval(assert.Cond, scope{frame: f})
	if cond.Bool() {
		return
	}
	failure := Failure{Stmt: stmt, Cause: cond.Unknown()}
	if failure.Cause == nil && assert.Message != nil {
		failure.Message = x.eval(assert.Message, scope{frame: f}).Str()
	}
	x.fail(failure)
}

func (x *examination) branch(stmt *ir.If, f *frame) {
	switch cond := x.eval(stmt.Cond, scope{frame: f}); {
	case cond.Unknown() != nil:
		x.fail(Failure{Stmt: stmt, Cause: cond.Unknown()})
	case cond.Bool():
		x.walk(x.body(stmt.Then, f))
	case stmt.Else != nil:
		x.walk(x.body(stmt.Else, f))
	}
}

func (x *examination) loop(stmt *ir.For, f *frame) {
	over := x.eval(stmt.Over, scope{frame: f})
	if u := worse(iterable(stmt.Loop, over), x.spend(stmt.Over, int64(over.Len()))); u != nil {
		x.fail(Failure{Stmt: stmt, Cause: u})
		return
	}
	for key, item := range over.All() {
		round := x.body(stmt.Body, f)
		if stmt.Loop.Key != nil {
			round.cells[stmt.Loop.Key.Slot].value = key
		}
		round.cells[stmt.Value.Slot].value = item
		x.items = append(x.items, item)
		x.walk(round)
		if x.items = x.items[:len(x.items)-1]; x.exhausted {
			return
		}
	}
}

func (x *examination) fail(failure Failure) {
	if failure.Cause != nil {
		x.exhausted = x.budget.exhausted != nil || x.overrun
	}
	if failure.Cause == nil || failure.Cause.Reason != value.Pending {
		x.totalSteps += stepsPerFailure
	}
	failure.Items, failure.Exhausted = x.items, x.exhausted
	x.examiner.Failed(failure)
}

// indexOrField lets a policy read a resource's fields from its ref.
func (e *Evaluator) indexOrField(at ir.Expr, of, key value.Value) value.Value {
	if e.examiner == nil || of.Kind() != value.RefKind || key.Kind() != value.StrKind {
		return index(at, of, key)
	}
	v := e.examiner.Field(of.Ref().ID, key.Str())
	if u := v.Unknown(); u != nil {
		return located(u, at).Value()
	}
	return v
}
