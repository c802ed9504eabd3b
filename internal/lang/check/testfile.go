package check

import (
	"tend/internal/lang/builtin"
	"tend/internal/lang/ir"
	"tend/internal/lang/resolve"
	"tend/internal/lang/syntax"
	"tend/internal/model/diag"
	"tend/internal/model/schema"
	"tend/internal/model/types"
	"tend/internal/model/value"
)

// Test describes the test in a program's last module.
type Test struct {
	Body *syntax.Block
	// Givens lists what a test can give.
	Givens []types.Field
}

// Check checks a program with its test. The built-ins must include graph.fields.
func (t Test) Check(resolved *resolve.Program, kinds *schema.Set, builtins []builtin.Module) (*ir.Program, diag.List) {
	c := newChecker(resolved, kinds, builtins)
	c.test = &t
	return c.run()
}

func (c *checker) inTestFile(node syntax.Node) bool {
	return c.test != nil && node.Where().File == c.test.Body.Span.File
}

func (c *checker) inTestBody(node syntax.Node) bool {
	return c.inTestFile(node) && node.Where().Start >= c.test.Body.Span.Start && node.Where().End <= c.test.Body.Span.End
}

func (c *checker) given(stmt *syntax.Given) ir.Stmt {
	name := stmt.Name.Name
	i := fieldIndex(c.test.Givens, name)
	if i < 0 {
		c.report(stmt.Name, c.suggestOrList(name, fieldNames(c.test.Givens)), "a test cannot give %s", name)
		return nil
	}
	return &ir.Given{Header: header(stmt, stmt.Name), Name: name, Value: c.want(stmt.Value, c.test.Givens[i].Type, name)}
}

// declaredField lets a test read a resource's field, or an instance's argument, as it would an output.
func (c *checker) declaredField(e *syntax.Member, t *target, ref typed) (field typed, found bool) {
	name := e.Name.Name
	if t.component != nil {
		param := t.component.param(name)
		if param == nil || t.Component.Outputs[name] != nil && t.Component.Outputs[name] != c.variable(param).Var {
			return typed{}, false
		}
		v := c.variable(param)
		t.Component.Outputs[name], c.program.Tracked[t.Label()] = v.Var, true
		return typed{&ir.Output{At: at(e), Target: t.Target, Ref: ref.expr, Name: name}, v.typ}, true
	}
	if t.Kind.Field(name) == nil && c.kinds.Common.Field(name) == nil {
		return typed{}, false
	}
	fields := builtinName{"graph", &syntax.Ident{Name: "fields"}}
	all := c.newBuiltin(e.Of, fields, c.library.find(fields))
	all.Args = []ir.Expr{ref.expr}
	return typed{&ir.Index{At: at(e), Of: all, Key: constant(e.Name, value.Str(name))}, types.Any}, true
}

// declaredFields lists the names that declaredField knows.
func (c *checker) declaredFields(t *target) (names []string) {
	if t.component == nil {
		return append(t.Kind.Names(), c.kinds.Common.Names()...)
	}
	for _, param := range t.component.node.Params {
		names = append(names, param.Name.Name)
	}
	return names
}
