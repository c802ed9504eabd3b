package eval

import (
	"strings"

	"tend/internal/lang/ir"
	"tend/internal/model/value"
)

// scope is where an expression finds its variables.
type scope struct {
	frame  *frame
	locals *local
}

// local is a parameter, or another variable that lives inside an expression. Its value may be unknown.
type local struct {
	next     *local
	variable *ir.Var
	value    value.Value
}

func (s scope) with(v *ir.Var, to value.Value) scope {
	if v != nil {
		s.locals = &local{s.locals, v, to}
	}
	return s
}

func (e *Evaluator) load(v *ir.Var, in scope) value.Value {
	if v.Block == nil {
		l := in.locals
		for l.variable != v {
			l = l.next
		}
		return l.value
	}
	return e.read(&e.frameOf(v, in.frame).cells[v.Slot])
}

// frameOf finds the frame that has a block's variable, as seen from f.
func (e *Evaluator) frameOf(v *ir.Var, f *frame) *frame {
	if module := v.Block.Module; v.Block == module.Body {
		f = e.modules[module.Index]
	}
	for f.block != v.Block {
		f = f.parent
	}
	return f
}

func (e *Evaluator) eval(x ir.Expr, in scope) value.Value {
	if constant, ok := x.(*ir.Const); ok {
		return constant.Value
	}
	if u := e.spend(x, 1); u != nil {
		return u.Value()
	}
	if e.depth == e.limits.Depth {
		e.current.steps = e.limits.Steps // Nothing else in this run is worth trying.
		return invalid(x, "evaluation nests more than the limit of %d deep", e.limits.Depth)
	}
	e.depth++
	v := e.dispatch(x, in)
	e.depth--
	return v
}

func (e *Evaluator) dispatch(x ir.Expr, in scope) value.Value {
	switch x := x.(type) {
	case *ir.Load:
		return e.load(x.Var, in)
	case *ir.Vars:
		return e.vars
	case *ir.Interpolation:
		return e.interpolate(x, in)
	case *ir.List:
		return e.list(x, in)
	case *ir.Map:
		return e.keyed(x, in)
	case *ir.Comprehension:
		return e.comprehension(x, in)
	case *ir.Unary:
		return unary(x, e.eval(x.Operand, in))
	case *ir.Binary:
		return e.binary(x, in)
	case *ir.Index:
		return e.indexOrField(x, e.eval(x.Of, in), e.eval(x.Key, in))
	case *ir.Conditional:
		return e.conditional(x, in)
	case *ir.Scoped:
		for _, v := range x.Vars {
			in = in.with(v, e.eval(v.Value, in))
		}
		return e.eval(x.Result, in)
	case *ir.Lambda:
		return value.Func(&closure{x, in})
	case *ir.Call:
		return e.call(x, in)
	case *ir.Builtin:
		return e.builtin(x, in)
	case *ir.Convert:
		return e.convert(x, e.eval(x.Value, in))
	case *ir.Reference:
		return e.reference(x, in)
	case *ir.Output:
		return e.output(x, in)
	case *ir.Assert:
		return e.assert(x, in)
	}
	return e.asserts(x.(*ir.Asserts), in)
}

// all evaluates every expression even after an unknown one, so that their inputs are loaded together.
func (e *Evaluator) all(list []ir.Expr, in scope) (values []value.Value, cause *value.Unknown) {
	values = make([]value.Value, len(list))
	e.current.steps += int64(len(list))
	for i, x := range list {
		values[i] = e.eval(x, in)
		cause = worse(cause, values[i].Unknown())
	}
	return values, cause
}

func (e *Evaluator) interpolate(x *ir.Interpolation, in scope) value.Value {
	var cause *value.Unknown
	texts := make([]string, 0, 8)
	size, secret := len(x.Texts[0]), false
	for i, part := range x.Parts {
		v := e.eval(part, in)
		text, scalar := v.Text()
		if !scalar && v.Unknown() == nil {
			v = mismatch(part, v, "a scalar to put in a string")
		}
		texts, cause = append(texts, text), worse(cause, v.Unknown())
		size, secret = size+len(text)+len(x.Texts[i+1]), secret || v.IsSecret()
	}
	if cause == nil {
		cause = e.build(x, int64(size))
	}
	if cause != nil {
		return cause.Value()
	}
	var out strings.Builder
	out.Grow(size)
	out.WriteString(x.Texts[0])
	for i, text := range texts {
		out.WriteString(text)
		out.WriteString(x.Texts[i+1])
	}
	return concealIf(secret, value.Str(out.String())).WithOrigin(x.Origin)
}

func (e *Evaluator) conditional(x *ir.Conditional, in scope) value.Value {
	cond := e.eval(x.Cond, in)
	branch := x.Else
	if cond.Unknown() != nil {
		return cond
	} else if cond.Bool() {
		branch = x.Then
	}
	return concealIf(cond.IsSecret(), e.eval(branch, in))
}

func (e *Evaluator) reference(x *ir.Reference, in scope) value.Value {
	id, u := e.identify(x.Target, x.Name, in)
	if u != nil {
		return u.Value()
	}
	return value.Reference(value.Ref{ID: id, Optional: x.Optional})
}

func (e *Evaluator) assert(x *ir.Assert, in scope) value.Value {
	cond := e.eval(x.Cond, in)
	if u := cond.Unknown(); u != nil {
		return e.uncaught(u).Value()
	}
	if cond.Bool() {
		return value.Bool(true)
	}
	if x.Message != nil {
		switch message := e.eval(x.Message, in); {
		case message.IsSecret():
			return invalid(x, "assertion failed: %s", value.Redacted)
		case message.Unknown() == nil:
			return invalid(x, "assertion failed: %.2000s", message.Str())
		case message.Unknown().Reason != value.Pending:
			return invalid(x, "assertion failed, and so did its message: %s", message.Unknown().Message)
		}
	}
	return invalid(x, "assertion failed")
}

func (e *Evaluator) asserts(x *ir.Asserts, in scope) value.Value {
	var cause *value.Unknown
	for _, assert := range x.Vars {
		mark := len(e.origins)
		u := e.load(assert, in).Unknown()
		if cause = worse(cause, u); u == nil {
			e.origins = e.origins[:mark]
		}
	}
	if cause != nil {
		return cause.Value()
	}
	return value.Bool(true)
}
