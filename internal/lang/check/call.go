package check

import (
	"fmt"
	"slices"

	"tend/internal/lang/ir"
	"tend/internal/lang/syntax"
	"tend/internal/model/types"
)

// lambda checks a function. expected, which may be nil, gives the types that its parameters leave out.
func (c *checker) lambda(e *syntax.Lambda, expected *types.Type) typed {
	defer c.moveTo(c.place)()
	c.enterScope()
	c.guarded = false
	lowered := &ir.Lambda{At: at(e)}
	params := make([]types.Field, len(e.Params))
	for i, param := range e.Params {
		var given *types.Type
		if expected != nil {
			given = never
			if i < len(expected.Fields) {
				given = expected.Fields[i].Type
			}
		}
		init := c.param(param, given)
		v := c.define(nil, param.Name, init.typ)
		v.Value = init.expr
		lowered.Params = append(lowered.Params, v.Var)
		params[i] = types.Field{Name: param.Name.Name, Type: init.typ, Optional: init.expr != nil}
	}
	var body typed
	switch {
	case e.Result != nil:
		t := c.typeOf(e.Result)
		body = typed{c.coerce(resultOf(e.Body), c.expr(e.Body, t), t, "the result"), t}
	case expected != nil:
		body = c.expr(e.Body, expected.Elem)
	default:
		body = c.expr(e.Body, nil)
	}
	lowered.Body = body.expr
	return typed{lowered, types.Func(body.typ, params...)}
}

func (c *checker) call(e *syntax.Call) typed {
	if name, ok := c.builtinName(e.Fn); ok {
		if fn := c.library.find(name); fn != nil && !fn.Property {
			return c.builtinCall(e, name, fn)
		}
	}
	fn := c.expr(e.Fn, nil)
	if fn.typ.Kind != types.FuncKind {
		if fn.typ != never {
			c.report(e.Fn, c.shadowHint(e.Fn), "%s is %s, not a function", syntax.Text(e.Fn), show(fn.typ))
		}
		return broken(e)
	}
	params := fn.typ.Fields
	args, _, ok := c.arrange(e, params, false)
	if !ok {
		return broken(e)
	}
	lowered := &ir.Call{At: at(e), Fn: fn.expr, Args: make([]ir.Expr, len(params))}
	for i, arg := range args {
		if arg != nil {
			lowered.Args[i] = c.want(arg, params[i].Type, argumentName(params, i))
		}
	}
	return typed{lowered, fn.typ.Elem}
}

func argumentName(params []types.Field, i int) string {
	if params[i].Name == "" {
		return fmt.Sprintf("argument %d", i+1)
	}
	return "argument " + params[i].Name
}

// arrange gives each parameter its argument, or nil. If variadic, rest has those left over.
func (c *checker) arrange(e *syntax.Call, params []types.Field, variadic bool) (args, rest []syntax.Expr, ok bool) {
	args = make([]syntax.Expr, len(params))
	named := false
	for position, arg := range e.Args {
		name, i := arg.Name.Name, position
		if name != "" {
			named, i = true, fieldIndex(params, name)
		}
		switch {
		case i < 0:
			c.report(arg.Name, c.suggestOrList(name, fieldNames(params)), "%s has no parameter %s", syntax.Text(e.Fn), name)
		case name == "" && named:
			c.report(arg.Value, "", "an argument with no name cannot follow one with a name")
		case i >= len(params) && variadic:
			rest = append(rest, arg.Value)
			continue
		case i >= len(params):
			c.report(arg.Value, "", "too many arguments: %s takes %d", syntax.Text(e.Fn), len(params))
		case args[i] != nil:
			c.report(arg.Name, "", "%s is given twice", name)
		default:
			args[i] = arg.Value
			continue
		}
		return nil, nil, false
	}
	for i, param := range params {
		if args[i] == nil && !param.Optional {
			c.report(e, "", "%s needs %s, of type %s", syntax.Text(e.Fn), argumentName(params, i), show(param.Type))
			return nil, nil, false
		}
	}
	return args, rest, true
}

// instance holds what a built-in's type variables stand for in one call.
type instance map[string]*types.Type

// learn binds the variables in pattern to the matching parts of t.
func (in instance) learn(pattern, t *types.Type) {
	switch {
	case pattern == nil || t == nil:
	case pattern.Kind == types.VarKind:
		if earlier := in[pattern.Name]; earlier != nil {
			t = join(earlier, t)
		}
		in[pattern.Name] = t
	case pattern.Kind == types.OptionalKind:
		if t != types.Null {
			in.learn(pattern.Elem, required(t))
		}
	case pattern.Kind == types.UnionKind:
		if i := slices.IndexFunc(pattern.Choices, func(choice *types.Type) bool {
			return fits(t, instance{}.fill(choice)) != misfit
		}); i >= 0 {
			in.learn(pattern.Choices[i], t)
		}
	case t.Kind == types.AnyKind:
		in.learn(pattern.Key, t)
		in.learn(pattern.Elem, t)
	case pattern.Kind == types.MapKind:
		t = asMap(t)
		in.learn(pattern.Key, t.Key)
		in.learn(pattern.Elem, t.Elem)
	case pattern.Kind == t.Kind:
		in.learn(pattern.Elem, t.Elem)
	}
}

// fill gives pattern with its variables replaced; those still unbound become any.
func (in instance) fill(pattern *types.Type) *types.Type {
	switch {
	case pattern == nil || pattern.Elem == nil && pattern.Fields == nil && pattern.Choices == nil && pattern.Kind != types.VarKind:
		return pattern
	case pattern.Kind == types.VarKind:
		if t := in[pattern.Name]; t != nil {
			return t
		}
		return types.Any
	case pattern.Kind == types.OptionalKind:
		return types.Optional(in.fill(pattern.Elem))
	}
	t := &types.Type{Kind: pattern.Kind, Name: pattern.Name, Key: in.fill(pattern.Key), Elem: in.fill(pattern.Elem)}
	for _, field := range pattern.Fields {
		field.Type = in.fill(field.Type)
		t.Fields = append(t.Fields, field)
	}
	for _, choice := range pattern.Choices {
		t.Choices = append(t.Choices, in.fill(choice))
	}
	return t
}
