package check

import (
	"tend/internal/lang/ir"
	"tend/internal/lang/syntax"
	"tend/internal/model/types"
	"tend/internal/model/value"
)

// variable is checked when it is first used, since order does not matter.
type variable struct {
	*ir.Var
	typ      *types.Type
	home     place
	checking bool
	// order, for a let inside an expression, collects it after those it uses.
	order *[]*ir.Var
}

func addVar(block *ir.Block, key string, init ir.Expr) *ir.Var {
	v := &ir.Var{Key: key, Block: block, Value: init}
	if block != nil {
		v.Slot = len(block.Vars)
		block.Vars = append(block.Vars, v)
	}
	return v
}

// define adds a variable to the current scope. With no type, it is checked later.
func (c *checker) define(block *ir.Block, name *syntax.Ident, t *types.Type) *variable {
	v := &variable{Var: addVar(block, name.Name, nil), typ: t, home: c.place}
	c.variables[name.Binding] = v
	c.scope.names = append(c.scope.names, name.Name)
	return v
}

// declare defines what a list of statements names.
func (c *checker) declare(block *ir.Block, order *[]*ir.Var, stmts []syntax.Stmt) {
	for _, stmt := range stmts {
		switch stmt := stmt.(type) {
		case *syntax.Let:
			v := c.define(block, stmt.Name, nil)
			if v.order = order; stmt.Output {
				v.Key = "output " + v.Key
			}
		case *syntax.Func:
			c.define(block, stmt.Name, nil).order = order
		case *syntax.TypeDef:
			c.homes[stmt.Name.Binding] = c.place
		case *syntax.Component:
			c.homes[stmt.Name.Binding] = c.place
		}
	}
}

// variable gives what a name stands for, checked.
func (c *checker) variable(name *syntax.Ident) *variable {
	v := c.variables[name.Binding]
	if v.typ != nil {
		return v
	}
	if v.checking {
		c.report(name, "", "%s depends on itself, through the output of a component", name.Name)
		return &variable{Var: v.Var, typ: never}
	}
	v.checking = true
	defer c.moveTo(v.home)()
	var init typed
	switch node := name.Binding.Node.(type) {
	case *syntax.Let:
		init = c.initial(node.Name, node.Type, node.Value)
	case *syntax.Func:
		init = c.lambda(node.Lambda, nil)
	case *syntax.Param:
		init = c.param(node, nil)
	}
	v.Value, v.typ = init.expr, init.typ
	if v.order != nil {
		*v.order = append(*v.order, v.Var)
	}
	return v
}

func (c *checker) initial(name *syntax.Ident, declared syntax.Type, e syntax.Expr) typed {
	if declared == nil {
		return c.expr(e, nil)
	}
	t := c.typeOf(declared)
	return typed{c.want(e, t, name.Name), t}
}

// param gives a parameter's type and default, which is nil if it is required. expected may be nil.
func (c *checker) param(node *syntax.Param, expected *types.Type) typed {
	var t *types.Type
	switch {
	case node.Default != nil:
		return c.initial(node.Name, node.Type, node.Default)
	case node.Type != nil:
		t = c.typeOf(node.Type)
	case expected != nil:
		return typed{typ: expected}
	default:
		c.report(node, "write "+node.Name.Name+": str, or another type", "%s needs a type", node.Name.Name)
		return typed{typ: never}
	}
	if t.Kind == types.OptionalKind {
		return typed{constant(node, value.Null()), t}
	}
	return typed{typ: t}
}

// presence says that a variable, or a field reached from it, is not null.
type presence struct {
	next    *presence
	binding *syntax.Binding
	fields  string
}

func pathOf(e syntax.Expr) (binding *syntax.Binding, fields string) {
	switch e := e.(type) {
	case *syntax.Ident:
		return e.Binding, ""
	case *syntax.Paren:
		return pathOf(e.Inner)
	case *syntax.Member:
		binding, fields = pathOf(e.Of)
		return binding, fields + "." + e.Name.Name
	}
	return nil, ""
}

// assuming adds what follows from cond having the given outcome.
func (p *presence) assuming(cond syntax.Expr, outcome bool) *presence {
	switch e := cond.(type) {
	case *syntax.Paren:
		return p.assuming(e.Inner, outcome)
	case *syntax.Unary:
		return p.assuming(e.Operand, !outcome)
	case *syntax.Binary:
		switch op := e.Op.Text; {
		case op == "&&" && outcome, op == "||" && !outcome:
			return p.assuming(e.Left, outcome).assuming(e.Right, outcome)
		case op == "!=" && outcome, op == "==" && !outcome:
			return p.comparing(e.Left, e.Right).comparing(e.Right, e.Left)
		}
	}
	return p
}

func (p *presence) comparing(subject, other syntax.Expr) *presence {
	if literal, ok := other.(*syntax.Literal); ok && literal.Value.IsNull() {
		if binding, fields := pathOf(subject); binding != nil {
			return &presence{p, binding, fields}
		}
	}
	return p
}

// narrowed drops the ? from the type of e where e cannot be null.
func (c *checker) narrowed(e syntax.Expr, got typed) typed {
	if got.typ.Kind != types.OptionalKind || c.present == nil {
		return got
	}
	binding, fields := pathOf(e)
	for p := c.present; p != nil; p = p.next {
		if p.binding == binding && p.fields == fields {
			return typed{got.expr, got.typ.Elem}
		}
	}
	return got
}

// assume goes on where cond has the given outcome, and gives the way back.
func (c *checker) assume(cond syntax.Expr, outcome bool) (back func()) {
	inner := c.place
	inner.present = inner.present.assuming(cond, outcome)
	return c.moveTo(inner)
}
