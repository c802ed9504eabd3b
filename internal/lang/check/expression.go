package check

import (
	"cmp"
	"slices"
	"strings"

	"tend/internal/lang/ir"
	"tend/internal/lang/resolve"
	"tend/internal/lang/syntax"
	"tend/internal/model/types"
	"tend/internal/model/value"
)

// expr checks e. The expected type, which may be nil, only guides it: the caller sees to the fit.
func (c *checker) expr(e syntax.Expr, expected *types.Type) typed {
	got := c.infer(e, expected)
	if c.findings != nil && c.findings[e].got == nil {
		c.findings[e] = finding{got.typ, expected}
	}
	return got
}

func (c *checker) infer(e syntax.Expr, expected *types.Type) typed {
	switch e := e.(type) {
	case *syntax.Literal:
		return c.literal(e)
	case *syntax.Ident:
		return c.narrowed(e, c.ident(e, expected))
	case *syntax.Interpolation:
		return c.interpolation(e)
	case *syntax.Paren:
		return c.expr(e.Inner, expected)
	case *syntax.List:
		return c.list(e, expecting(expected, types.ListKind))
	case *syntax.Map:
		return c.mapLiteral(e, expecting(expected, types.MapKind))
	case *syntax.Record:
		return c.record(e, expecting(expected, types.MapKind, types.RecordKind))
	case *syntax.Comprehension:
		return c.comprehension(e, expected)
	case *syntax.Unary:
		return c.unary(e)
	case *syntax.Binary:
		return c.binary(e, expected)
	case *syntax.Member:
		return c.narrowed(e, c.member(e, expected))
	case *syntax.Index:
		return c.index(e)
	case *syntax.Call:
		return c.call(e)
	case *syntax.Lambda:
		return c.lambda(e, expecting(expected, types.FuncKind))
	case *syntax.Scoped:
		return c.scoped(e, expected)
	case *syntax.Conditional:
		return c.conditional(e, expected)
	}
	return c.reference(e.(*syntax.Reference))
}

func (c *checker) literal(e *syntax.Literal) typed {
	if e.Value.Kind() == value.StrKind {
		return typed{constant(e, e.Value.WithOrigin(c.module.origin)), types.Str}
	}
	byKind := [...]*types.Type{
		value.NullKind: types.Null, value.BoolKind: types.Bool, value.IntKind: types.Int,
		value.FloatKind: types.Float, value.DurationKind: types.Duration,
	}
	return typed{constant(e, e.Value), byKind[e.Value.Kind()]}
}

func isModule(name *syntax.Ident) bool {
	if name.Binding == nil {
		return false
	}
	_, is := name.Binding.Node.(*syntax.Import)
	return is
}

func (c *checker) ident(e *syntax.Ident, expected *types.Type) typed {
	switch {
	case e.Binding == nil:
		return c.builtinValue(e, builtinName{name: e}, expected)
	case isModule(e):
		return c.fail(e, "write "+e.Name+".name", "%s is a module, not a value", e.Name)
	}
	v := c.variable(e)
	return typed{&ir.Load{At: at(e), Var: v.Var}, v.typ}
}

func (c *checker) undefined(e *syntax.Ident, expected *types.Type) typed {
	if c.hasSaidEnough() {
		return broken(e)
	}
	names := c.library.topNames()
	for s := c.scope; s != nil; s = s.parent {
		names = append(names, s.names...)
	}
	hint := c.suggest(e.Name, append(names, "true", "false", "null"))
	switch {
	case slices.Contains([]string{"undef", "nil", "None"}, e.Name):
		hint = "write null"
	case e.Name == "var":
		hint = "what --var gives is in vars"
	case c.targets[strings.ToLower(e.Name)] != nil && expecting(expected, types.StrKind) == nil && hint == "":
		hint = "a reference is written @" + strings.ToLower(e.Name) + `["name"]`
	case expected == nil && len(c.library.qualified(e.Name)) > 0:
		hint = "did you mean " + strings.Join(c.library.qualified(e.Name), " or ") + "?"
	case hint == "" && expecting(expected, types.StrKind) != nil:
		hint = `text goes in quotes: "` + e.Name + `"`
	case expecting(expected, types.RefKind) != nil:
		hint = cmp.Or(hint, `a reference is written @kind["name"]`)
	}
	return c.fail(e, hint, "%s is not defined", e.Name)
}

func (c *checker) interpolation(e *syntax.Interpolation) typed {
	parts := make([]ir.Expr, len(e.Parts))
	for i, part := range e.Parts {
		if name, ok := part.(*syntax.Ident); ok && name.Binding == nil && name.Name == strings.ToUpper(name.Name) {
			c.report(name, `to leave it to the shell, write \${`+name.Name+"}", "%s is not defined", name.Name)
			continue
		}
		got := c.expr(part, nil)
		if parts[i] = got.expr; isScalar(got.typ) || dynamic(got.typ) {
			continue
		}
		hint := "turn it into text with str.join or json.encode"
		if mayBeNull(got.typ) {
			hint = nullHint
		}
		c.report(part, hint, "cannot put %s in a string", show(got.typ))
	}
	return typed{&ir.Interpolation{At: at(e), Texts: e.Texts, Parts: parts, Origin: c.module.origin}, types.Str}
}

func (c *checker) conditional(e *syntax.Conditional, expected *types.Type) typed {
	cond := c.condition(e.Cond)
	branch := func(body syntax.Expr, outcome bool) typed {
		defer c.assume(e.Cond, outcome)()
		return c.expr(body, expected)
	}
	then, otherwise := branch(e.Then, true), branch(e.Else, false)
	t := c.either(expected, e.Then, then, e.Else, otherwise)
	return typed{&ir.Conditional{At: at(e), Cond: cond, Then: convert(then, t), Else: convert(otherwise, t)}, t}
}

// either gives the type of a choice between a and b. Where that would widen
// to any and hide a mismatch until it is evaluated, the mismatch is reported now.
func (c *checker) either(expected *types.Type, aNode syntax.Node, a typed, bNode syntax.Node, b typed) *types.Type {
	t := join(a.typ, b.typ)
	if t != types.Any || expected == nil || expected.Kind == types.AnyKind {
		return t
	}
	for i, branch := range []typed{a, b} {
		if fits(branch.typ, types.Optional(expected)) == misfit {
			c.coerce(resultOf([]syntax.Node{aNode, bNode}[i]), branch, expected, "this")
		}
	}
	return t
}

func resultOf(e syntax.Node) syntax.Node {
	if scoped, ok := e.(*syntax.Scoped); ok {
		return scoped.Result
	}
	return e
}

func (c *checker) condition(e syntax.Expr) ir.Expr {
	got := c.expr(e, types.Bool)
	if fits(required(got.typ), types.Bool) == misfit {
		c.report(e, `nothing else counts as true or false; compare it, as in x != null or x != ""`, "a condition must be bool, not %s", show(got.typ))
		return got.expr
	}
	return c.coerce(e, got, types.Bool, "a condition")
}

func (c *checker) scoped(e *syntax.Scoped, expected *types.Type) typed {
	if len(e.Defs) == 0 {
		return c.expr(e.Result, expected)
	}
	defer c.moveTo(c.place)()
	c.enterScope()
	lowered := &ir.Scoped{At: at(e)}
	c.declare(nil, &lowered.Vars, e.Defs)
	for _, def := range e.Defs {
		c.variable(definedName(def))
	}
	result := c.expr(e.Result, expected)
	lowered.Result = result.expr
	return typed{lowered, result.typ}
}

func definedName(def syntax.Stmt) *syntax.Ident {
	if fn, ok := def.(*syntax.Func); ok {
		return fn.Name
	}
	return def.(*syntax.Let).Name
}

// container checks what is read from. Left of ??, it may be null.
func (c *checker) container(e syntax.Expr) typed {
	of := c.expr(e, nil)
	if of.typ.Kind == types.OptionalKind && !c.guarded {
		c.report(e, nullHint, "cannot read from %s", show(of.typ))
	}
	return typed{of.expr, required(of.typ)}
}

func (c *checker) member(e *syntax.Member, expected *types.Type) typed {
	if name, ok := c.builtinName(e); ok {
		return c.builtinValue(e, name, expected)
	}
	if prefix, ok := e.Of.(*syntax.Ident); ok && isModule(prefix) {
		if e.Name.Binding == nil {
			c.missingFrom(prefix, resolve.Values, "value", &e.Name)
			return broken(e)
		}
		return c.ident(&e.Name, expected)
	}
	of := c.container(e.Of)
	read := &ir.Index{At: at(e), Of: of.expr, Key: constant(e.Name, value.Str(e.Name.Name))}
	switch {
	case of.typ == never:
		return typed{read, never}
	case dynamic(of.typ):
		return typed{read, types.Any}
	case of.typ.Kind == types.RefKind && c.inPolicy():
		return typed{read, c.resourceField(e, of.typ)}
	case of.typ.Kind == types.RefKind:
		return c.output(e, of)
	case of.typ.Kind == types.RecordKind:
		return typed{read, c.fieldType(e.Name, of.typ, e.Name.Name)}
	case of.typ.Kind == types.MapKind && fits(types.Str, of.typ.Key) != misfit:
		return typed{read, of.typ.Elem}
	}
	return c.fail(e.Name, c.methodHint(e), "%s has no field %s", show(of.typ), e.Name.Name)
}

func (c *checker) fieldType(where syntax.Node, record *types.Type, name string) *types.Type {
	switch i := fieldIndex(record.Fields, name); {
	case i >= 0:
		return record.Fields[i].Type
	case len(record.Fields) > 0 || !c.guarded:
		c.report(where, c.suggestOrList(name, fieldNames(record.Fields)), "%s has no field %s", show(record), name)
	}
	return never
}

func (c *checker) index(e *syntax.Index) typed {
	of := c.container(e.Of)
	read := &ir.Index{At: at(e), Of: of.expr}
	if key, ok := e.Key.(*syntax.Literal); ok && of.typ.Kind == types.RecordKind && key.Value.Kind() == value.StrKind {
		if name := key.Value.Str(); !c.guarded || fieldIndex(of.typ.Fields, name) >= 0 {
			read.Key = constant(key, key.Value)
			return typed{read, c.fieldType(key, of.typ, name)}
		}
	}
	switch t := asMap(of.typ); {
	case t.Kind == types.ListKind:
		read.Key = c.want(e.Key, types.Int, "an index")
		return typed{read, t.Elem}
	case t.Kind == types.MapKind:
		read.Key = c.want(e.Key, t.Key, "the key")
		return typed{read, t.Elem}
	case dynamic(t):
		read.Key = c.expr(e.Key, nil).expr
		return typed{read, t}
	}
	return c.fail(e, "", "cannot index %s", show(of.typ))
}
