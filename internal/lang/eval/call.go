package eval

import (
	"errors"
	"fmt"

	"tend/internal/base/panics"
	"tend/internal/lang/builtin"
	"tend/internal/lang/ir"
	"tend/internal/model/types"
	"tend/internal/model/value"
)

// closure is a function value. It reads the variables of blocks when it is called, on behalf of its caller.
type closure struct {
	lambda *ir.Lambda
	scope  scope
}

func (c *closure) Same(other value.Function) bool {
	d, ok := other.(*closure)
	if !ok || c.lambda != d.lambda || c.scope.frame != d.scope.frame {
		return false
	}
	for a, b := c.scope.locals, d.scope.locals; a != b; a, b = a.next, b.next {
		// Functions that were captured are not compared in depth, which could take exponential time.
		if a.value.Func() != b.value.Func() || !value.Identical(a.value, b.value) {
			return false
		}
	}
	return true
}

func (e *Evaluator) call(x *ir.Call, in scope) value.Value {
	return e.invoke(x, e.eval(x.Fn, in), func(i int) (value.Value, bool) {
		if i >= len(x.Args) || x.Args[i] == nil {
			return value.Value{}, false
		}
		return e.eval(x.Args[i], in), true
	})
}

// invoke passes unknown arguments in, since the function may not need them, or may catch them with ??.
func (e *Evaluator) invoke(at ir.Expr, fn value.Value, argument func(i int) (v value.Value, given bool)) value.Value {
	c, ok := fn.Func().(*closure)
	if fn.Unknown() != nil {
		return fn
	} else if !ok {
		return mismatch(at, fn, "a function")
	}
	in := c.scope
	for i, param := range c.lambda.Params {
		v, given := argument(i)
		switch {
		case given:
		case param.Value == nil:
			return invalid(at, "the function needs argument %s", param.Key)
		default:
			v = e.eval(param.Value, in)
		}
		in = in.with(param, v)
	}
	return concealIf(fn.IsSecret(), e.eval(c.lambda.Body, in))
}

// builtinCall is the builtin.Context of one call.
type builtinCall struct {
	e *Evaluator
	x *ir.Builtin
	// secret is set once the built-in has seen one.
	secret bool
	// passed is the last error that the evaluator gave the built-in; it has no secret in it.
	passed *value.Unknown
	// evaluating is set while the built-in has called back into the evaluator, and returned once it is done.
	evaluating, returned bool
}

func (e *Evaluator) builtin(x *ir.Builtin, in scope) value.Value {
	args, _ := e.all(x.Args, in)
	call := &builtinCall{e: e, x: x}
	var cause *value.Unknown
	for i, arg := range args {
		if !x.Func.Selects {
			args[i] = withoutLiteralOrigin(arg)
		}
		if call.secret = call.secret || arg.IsSecret(); !x.Func.Params[i].Lenient {
			cause = worse(cause, arg.Unknown())
		} else if u := arg.Unknown(); u != nil {
			call.passed = u
		}
	}
	if cause != nil {
		return cause.Value()
	}
	v, err := call.run(args)
	if u := v.Unknown(); err == nil && u != nil {
		err = u
	}
	if err != nil {
		return call.failure(err).Value()
	}
	if !x.Func.Selects {
		if u := e.spend(x, v.Size()/bytesPerStep); u != nil {
			return u.Value()
		}
	}
	return e.sized(x, concealIf(call.secret && !x.Func.Selects, v))
}

// run makes a built-in's own panic its error. One in the evaluator goes on up, since it leaves that half changed.
func (c *builtinCall) run(args []value.Value) (v value.Value, err error) {
	defer func() {
		if !c.returned && !c.evaluating {
			err = panics.Error("this function", panics.Discreet(recover()))
		}
	}()
	v, err = c.x.Func.Call(c, args)
	c.returned = true
	return v, err
}

func (c *builtinCall) failure(err error) *value.Unknown {
	u, ok := errors.AsType[*value.Unknown](err)
	if !ok {
		u = value.Unknownf(value.Invalid, "%s: %v", c.x.Name, err)
	}
	if c.secret && !c.x.Func.Selects && u != c.passed {
		outcome := [...]string{value.Pending: "is waiting", value.Absent: "found nothing", value.Unavailable: "failed", value.Invalid: "failed"}
		withheld := unknown(u.Reason, c.x, "%s %s; the details are withheld, since it was given a secret", c.x.Name, outcome[u.Reason])
		withheld.External = u.External
		return withheld
	}
	return located(u, c.x)
}

func (c *builtinCall) pass(u *value.Unknown) error {
	if u == nil {
		return nil
	}
	c.passed = u
	return u
}

func (c *builtinCall) Apply(fn value.Value, args ...value.Value) (value.Value, error) {
	if err := c.Spend(1); err != nil {
		return value.Value{}, err
	}
	c.evaluating = true
	v := c.e.invoke(c.x, fn, func(i int) (value.Value, bool) {
		if i >= len(args) {
			return value.Value{}, false
		}
		return args[i], true
	})
	c.evaluating, c.secret = false, c.secret || v.IsSecret()
	return v, c.pass(v.Unknown())
}

func (c *builtinCall) Read(source builtin.Source) (value.Value, error) {
	c.evaluating = true
	v := c.e.readSource(source)
	c.evaluating = false
	// A file's path is never a secret, whatever else its reader is given.
	if _, isFile := source.(builtin.BundledSource); c.secret && !isFile {
		if in := c.e.sources[source]; in != nil {
			in.concealed = true
		}
	}
	if u := v.Unknown(); u != nil {
		return v, u
	}
	return v, nil
}

func (c *builtinCall) Spend(steps int64) error  { return c.pass(c.e.spend(c.x, steps)) }
func (c *builtinCall) Reserve(size int64) error { return c.pass(c.e.reserve(c.x, size)) }
func (c *builtinCall) Result() *types.Type      { return c.x.Result }
func (c *builtinCall) Dir() string              { return c.x.Module.Dir }
func (c *builtinCall) Node() *builtin.Node      { return c.e.node }

func (c *builtinCall) Site() string {
	run := &c.e.current
	text := c.x.Span.File.Text[c.x.Span.Start:c.x.Span.End]
	if run.calls == nil {
		run.calls = map[string]int{}
	}
	run.calls[text]++
	return fmt.Sprintf("%s / %s / %s #%d", sitePath(run.site.Site), run.key, text, run.calls[text])
}
