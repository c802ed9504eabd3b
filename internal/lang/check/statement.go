package check

import (
	"slices"
	"strconv"
	"strings"

	"tend/internal/lang/ir"
	"tend/internal/lang/syntax"
	"tend/internal/model/types"
)

// statements checks a block whose names are declared. It gives nil, or the variable that joins its asserts.
func (c *checker) statements(block *ir.Block, stmts []syntax.Stmt) *ir.Var {
	var asserts []*ir.Var
	block.Stmts = slices.Grow(block.Stmts, len(stmts))
	for _, stmt := range stmts {
		if stmt, ok := stmt.(*syntax.Assert); ok && !c.inTestBody(stmt) && !c.inPolicy() {
			v := addVar(block, header(stmt, stmt.Cond).Key, c.assert(stmt))
			if asserts = append(asserts, v); block == c.module.Body {
				block.Stmts = append(block.Stmts, &ir.Check{Header: header(stmt, stmt.Cond), Var: v})
			}
			continue
		}
		if lowered := c.statement(stmt); lowered != nil {
			block.Stmts = append(block.Stmts, lowered)
		}
	}
	numberRepeatedKeys(block.Stmts)
	if asserts == nil {
		return nil
	}
	return addVar(block, "asserts", &ir.Asserts{At: at(asserts[0].Value), Vars: asserts})
}

// header keys a statement by how it starts, up to the end of last.
func header(stmt, last syntax.Node) ir.Header {
	span := stmt.Where()
	// In an editor's mended text, a part that is missing lies before its statement.
	return ir.Header{Key: span.File.Text[span.Start:max(span.Start, last.Where().End)], Span: span}
}

func numberRepeatedKeys(stmts []ir.Stmt) {
	if len(stmts) < 2 {
		return
	}
	seen := make(map[string]int, len(stmts))
	for _, stmt := range stmts {
		head := stmt.Head()
		count := seen[head.Key] + 1
		if seen[head.Key] = count; count > 1 {
			head.Key += " #" + strconv.Itoa(count)
		}
	}
}

func (c *checker) statement(stmt syntax.Stmt) ir.Stmt {
	switch stmt := stmt.(type) {
	case *syntax.Resource:
		return c.resource(stmt)
	case *syntax.Chain:
		return c.chain(stmt)
	case *syntax.If:
		return c.ifStatement(stmt)
	case *syntax.For:
		defer c.moveTo(c.place)()
		lowered := &ir.For{Header: header(stmt, stmt.Over), Body: c.newBlock()}
		lowered.Loop = c.loop(stmt.Loop, lowered.Body)
		c.body(lowered.Body, stmt.Body.Stmts)
		return lowered
	case *syntax.Let:
		if v := c.variable(stmt.Name); !stmt.Name.Binding.Used {
			return &ir.Probe{Header: header(stmt, stmt.Name), Var: v.Var}
		}
	case *syntax.Assert:
		return &ir.Expect{Header: header(stmt, stmt.Cond), Assert: c.assert(stmt)}
	case *syntax.Given:
		return c.given(stmt)
	case *syntax.Func:
		c.variable(stmt.Name)
	case *syntax.TypeDef:
		c.definedType(stmt.Name.Binding)
	case *syntax.Component:
		c.componentBody(stmt)
	}
	return nil
}

func (c *checker) newBlock() *ir.Block { return &ir.Block{Module: c.module.Module} }

func (c *checker) body(block *ir.Block, stmts []syntax.Stmt) {
	c.declare(block, nil, stmts)
	block.Gate = c.statements(block, stmts)
}

func (c *checker) ifStatement(stmt *syntax.If) ir.Stmt {
	branch := func(outcome bool, stmts ...syntax.Stmt) *ir.Block {
		defer c.assume(stmt.Cond, outcome)()
		c.enterScope()
		block := c.newBlock()
		c.body(block, stmts)
		return block
	}
	lowered := &ir.If{Header: header(stmt, stmt.Cond), Cond: c.condition(stmt.Cond), Then: branch(true, stmt.Then.Stmts...)}
	switch otherwise := stmt.Else.(type) {
	case *syntax.Block:
		lowered.Else = branch(false, otherwise.Stmts...)
	case *syntax.If:
		lowered.Else = branch(false, otherwise)
	}
	return lowered
}

func (c *checker) assert(stmt *syntax.Assert) ir.Expr {
	lowered := &ir.Assert{At: at(stmt.Cond), Cond: c.condition(stmt.Cond)}
	if stmt.Message != nil {
		defer c.assume(stmt.Cond, false)()
		lowered.Message = c.want(stmt.Message, types.Str, "the message")
	}
	return lowered
}

func (c *checker) chain(stmt *syntax.Chain) ir.Stmt {
	lowered := &ir.Chain{Header: header(stmt, stmt)}
	for i, end := range stmt.Ends {
		lowered.Ends = append(lowered.Ends, c.references(end, "the end of an edge"))
		if i > 0 {
			span := stmt.Ends[i-1].Where()
			span.End = end.Where().End
			lowered.Arrows = append(lowered.Arrows, ir.Arrow{Span: span, Refresh: strings.HasPrefix(stmt.Arrows[i-1].Text, "~")})
		}
	}
	return lowered
}

// references checks one end of an edge: a reference, null, or lists of these.
func (c *checker) references(e syntax.Expr, subject string) ir.Expr {
	if list, ok := e.(*syntax.List); ok {
		lowered := &ir.List{At: at(e)}
		for _, item := range list.Items {
			lowered.Items = append(lowered.Items, c.references(item, subject))
		}
		return lowered
	}
	got := c.expr(e, types.Ref)
	t := got.typ
	for t.Kind == types.ListKind || t.Kind == types.OptionalKind {
		t = t.Elem
	}
	if t.Kind != types.RefKind && t != types.Null && !dynamic(t) {
		c.report(e, `a reference is written @kind["name"]`, "%s must be a reference or a list of them, not %s", subject, show(got.typ))
	}
	return got.expr
}
