package check

import (
	"fmt"

	"tend/internal/lang/ir"
	"tend/internal/lang/syntax"
	"tend/internal/model/types"
)

// want checks e as the value of something, named by subject, that has type t.
func (c *checker) want(e syntax.Expr, t *types.Type, subject string) ir.Expr {
	return c.coerce(e, c.expr(e, t), t, subject)
}

func (c *checker) coerce(e syntax.Node, got typed, t *types.Type, subject string) ir.Expr {
	if fits(got.typ, t) == misfit {
		c.report(e, mismatchHint(e, got.typ, required(t)), "%s must be %s, not %s", subject, show(t), show(got.typ))
	}
	return convert(got, t)
}

// wantOrNull is want for a field, which null leaves unset.
func (c *checker) wantOrNull(e syntax.Expr, t *types.Type, subject string) ir.Expr {
	got := c.expr(e, t)
	if got.typ == t {
		return got.expr
	}
	if optional := types.Optional(t); fits(got.typ, optional) != misfit {
		return convert(got, optional)
	}
	return c.coerce(e, got, t, subject)
}

// convert gives got as a t, which it is known to fit.
func convert(got typed, t *types.Type) ir.Expr {
	switch {
	case fits(got.typ, t) != converted:
		return got.expr
	case got.typ.Kind == types.FuncKind && required(t).Kind == types.FuncKind:
		return wrap(got, required(t))
	}
	return &ir.Convert{At: at(got.expr), Value: got.expr, Type: t}
}

// wrap makes a function that converts the arguments and result of another.
func wrap(fn typed, t *types.Type) ir.Expr {
	where := at(fn.expr)
	inner := addVar(nil, "", fn.expr)
	call := &ir.Call{At: where, Fn: &ir.Load{At: where, Var: inner}}
	lambda := &ir.Lambda{At: where, Body: convert(typed{call, fn.typ.Elem}, t.Elem)}
	for i, param := range t.Fields {
		v := addVar(nil, param.Name, nil)
		lambda.Params = append(lambda.Params, v)
		call.Args = append(call.Args, convert(typed{&ir.Load{At: where, Var: v}, param.Type}, fn.typ.Fields[i].Type))
	}
	return &ir.Scoped{At: where, Vars: []*ir.Var{inner}, Result: lambda}
}

const nullHint = "it may be null; give a default with ??, or test it with != null"

func mismatchHint(e syntax.Node, got, want *types.Type) string {
	_, isLiteral := e.(*syntax.Literal)
	switch {
	case got.Kind == types.OptionalKind && fits(got.Elem, want) != misfit:
		return nullHint
	case isLiteral && got != types.Null && fits(types.Str, want) == exact:
		return fmt.Sprintf("write it in quotes: %q", syntax.Text(e))
	case isLiteral && got == types.Int && want == types.Duration:
		return fmt.Sprintf("give it a unit, as in %ss", syntax.Text(e))
	case got == types.Str && fits(types.Ref, want) == exact:
		return `a reference is written @kind["name"]`
	case isLiteral && got == types.Str && isScalar(want):
		return "write it without quotes"
	case isScalar(got) && want == types.Str:
		return `"${…}" turns it into text`
	case want.Kind == types.ListKind && fits(got, want.Elem) == exact:
		return "put it in a list: […]"
	case got.Kind == types.FuncKind && want.Kind != types.FuncKind:
		return "call it, with (…)"
	}
	return ""
}

func isScalar(t *types.Type) bool {
	switch t.Kind {
	case types.BoolKind, types.IntKind, types.FloatKind, types.StrKind, types.DurationKind:
		return true
	}
	return false
}

// dynamic reports whether only evaluation can tell what a value of t is.
func dynamic(t *types.Type) bool { return t.Kind == types.AnyKind || t.Kind == types.UnionKind }

// expecting picks from an expected type, which may be nil, the form of one of these kinds.
func expecting(t *types.Type, kinds ...types.Kind) *types.Type {
	if t == nil {
		return nil
	}
	t = required(t)
	var found *types.Type
	for _, choice := range append([]*types.Type{t}, t.Choices...) {
		for _, kind := range kinds {
			if choice.Kind != kind {
				continue
			}
			if found != nil {
				return nil
			}
			found = choice
		}
	}
	return found
}

// unify checks several expressions that must come to one type: t, unless that is nil.
func (c *checker) unify(list []syntax.Expr, t *types.Type, subject string) ([]ir.Expr, *types.Type) {
	exprs := make([]ir.Expr, len(list))
	if t != nil {
		for i, e := range list {
			exprs[i] = c.want(e, t, subject)
		}
		return exprs, t
	}
	t = never
	found := make([]*types.Type, len(list))
	for i, e := range list {
		got := c.expr(e, nil)
		exprs[i], found[i], t = got.expr, got.typ, join(t, got.typ)
	}
	for i := range exprs {
		exprs[i] = convert(typed{exprs[i], found[i]}, t)
	}
	return exprs, t
}
