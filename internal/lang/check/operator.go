package check

import (
	"tend/internal/lang/ir"
	"tend/internal/lang/syntax"
	"tend/internal/model/types"
)

func (c *checker) unary(e *syntax.Unary) typed {
	lowered := &ir.Unary{At: at(e), Op: e.Op.Text}
	if e.Op.Text == "!" {
		lowered.Operand = c.condition(e.Operand)
		return typed{lowered, types.Bool}
	}
	operand := c.expr(e.Operand, nil)
	if t := operand.typ; !isNumber(t) && t != types.Duration && !dynamic(t) {
		return c.fail(e, "", "cannot negate %s", show(t))
	}
	lowered.Operand = operand.expr
	return typed{lowered, operand.typ}
}

func (c *checker) binary(e *syntax.Binary, expected *types.Type) typed {
	lowered := &ir.Binary{At: at(e), Op: e.Op.Text}
	switch e.Op.Text {
	case "&&", "||":
		lowered.Left = c.condition(e.Left)
		defer c.assume(e.Left, e.Op.Text == "&&")()
		lowered.Right = c.condition(e.Right)
		return typed{lowered, types.Bool}
	case "??":
		return c.fallback(e, lowered, expected)
	case "+":
		expected = expecting(expected, types.ListKind)
	default:
		expected = nil
	}
	left, right := c.expr(e.Left, expected), c.expr(e.Right, expected)
	lowered.Left, lowered.Right = left.expr, right.expr
	t := resultType(e.Op.Text, left.typ, right.typ)
	if t == nil {
		return c.fail(e.Op, operatorHint(e.Op.Text, left.typ, right.typ), "cannot use %s on %s and %s", e.Op.Text, show(left.typ), show(right.typ))
	}
	if t.Kind == types.ListKind {
		lowered.Left, lowered.Right = convert(left, t), convert(right, t)
	}
	return typed{lowered, t}
}

func (c *checker) fallback(e *syntax.Binary, lowered *ir.Binary, expected *types.Type) typed {
	guarded := c.guarded
	c.guarded = true
	left := c.expr(e.Left, expected)
	c.guarded = guarded
	present := typed{left.expr, required(left.typ)}
	if present.typ == types.Null {
		present.typ = never
	}
	if expected == nil && present.typ.Kind == types.FuncKind {
		expected = present.typ
	}
	right := c.expr(e.Right, expected)
	t := c.either(expected, e.Left, present, e.Right, right)
	lowered.Left, lowered.Right = convert(left, types.Optional(t)), convert(right, t)
	return typed{lowered, t}
}

// resultType is nil if the operator cannot take such operands.
func resultType(op string, a, b *types.Type) *types.Type {
	var allowed bool
	switch op {
	case "==", "!=":
		allowed = mayEqual(a, b)
	case "in":
		allowed = mayContain(asMap(b), a)
	case "<", "<=", ">", ">=":
		allowed = ordered(a) && ordered(b) && mayEqual(a, b)
	default:
		return arithmeticType(op, a, b)
	}
	if !allowed {
		return nil
	}
	return types.Bool
}

func ordered(t *types.Type) bool { return dynamic(t) || isScalar(t) && t != types.Bool }

func mayEqual(a, b *types.Type) bool {
	a, b = required(a), required(b)
	if a.Kind == types.ListKind && b.Kind == types.ListKind {
		return mayEqual(a.Elem, b.Elem)
	}
	return a.Kind != types.FuncKind && b.Kind != types.FuncKind && (dynamic(a) || dynamic(b) || join(a, b) != types.Any)
}

func mayContain(container, item *types.Type) bool {
	switch container.Kind {
	case types.ListKind:
		return mayEqual(container.Elem, item)
	case types.MapKind:
		return mayEqual(container.Key, item)
	case types.StrKind:
		return fits(item, types.Str) != misfit
	}
	return dynamic(container)
}

func arithmeticType(op string, a, b *types.Type) *types.Type {
	switch {
	case a == never || b == never:
		return never
	case dynamic(a) || dynamic(b):
		return dynamicArithmeticType(op, a, b)
	case isNumber(a) && isNumber(b):
		return join(a, b)
	case op == "+" && a.Kind == b.Kind && (a == types.Str || a.Kind == types.ListKind):
		return join(a, b)
	case a == types.Duration && b == types.Duration && op == "/":
		return types.Int
	case a == types.Duration && b == types.Duration && op != "*",
		a == types.Duration && isNumber(b) && (op == "*" || op == "/"),
		isNumber(a) && b == types.Duration && op == "*":
		return types.Duration
	}
	return nil
}

func dynamicArithmeticType(op string, a, b *types.Type) *types.Type {
	known := a
	if dynamic(a) {
		known = b
	}
	switch {
	case op == "+" && known == types.Str:
		return types.Str
	case dynamic(known) || isNumber(known) || known == types.Duration || op == "+" && known.Kind == types.ListKind:
		return types.Any
	}
	return nil
}

func operatorHint(op string, a, b *types.Type) string {
	switch {
	case resultType(op, required(a), required(b)) != nil:
		return nullHint
	case op == "+" && (a == types.Str && isScalar(b) || b == types.Str && isScalar(a)):
		return `put values in a string with "${…}"`
	case op == "+" && isKeyed(a) && isKeyed(b):
		return "use map.merge"
	case op == "+" && a.Kind == types.ListKind:
		return "to add one item, write xs + [x]"
	}
	return ""
}
