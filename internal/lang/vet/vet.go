// Package vet finds the faults that are plain from a program's literals, in
// every branch. Evaluation finds them too, but only on the nodes that take the branch.
package vet

import (
	"context"

	"tend/internal/lang/builtin"
	"tend/internal/lang/eval"
	"tend/internal/lang/ir"
	"tend/internal/model/diag"
)

// use says what becomes of an expression's value if it is absent.
type use uint8

const (
	// unclear leaves it to those who read the variable, or call the function.
	unclear use = iota
	// needed makes it an error.
	needed
	// tolerated catches it, or asks whether it is there.
	tolerated
)

type variableUse struct {
	variable *ir.Var
	use      use
}

type vetter struct {
	node       *builtin.Node
	components map[*ir.Component]bool
	variables  map[variableUse]bool
	calls
	faults diag.List
}

// Program lists the faults. It reads nothing but the program's own files.
func Program(ctx context.Context, code *ir.Program, host *builtin.Host, limits eval.Limits) diag.List {
	v := &vetter{node: &host.Node, components: map[*ir.Component]bool{}, variables: map[variableUse]bool{}, calls: newCalls()}
	for _, module := range code.Modules {
		v.block(module.Body)
	}
	return append(v.faults, v.rehearse(ctx, host, limits)...).Sorted()
}

func (v *vetter) block(block *ir.Block) {
	if block == nil {
		return
	}
	for _, variable := range block.Vars {
		v.variable(variable, unclear)
	}
	for _, stmt := range block.Stmts {
		switch stmt := stmt.(type) {
		case *ir.Resource:
			v.resource(stmt, block == block.Module.Body)
			if v.node.Anonymous {
				v.faults = append(v.faults, missingSources(stmt, block.Module.Dir, v.node.Confine)...)
			}
		case *ir.If:
			v.expr(stmt.Cond, tolerated)
			v.block(stmt.Then)
			v.block(stmt.Else)
		case *ir.For:
			v.expr(stmt.Over, needed)
			v.block(stmt.Body)
		case *ir.Expect:
			v.expr(stmt.Assert, needed)
		}
	}
}

func (v *vetter) resource(stmt *ir.Resource, topLevel bool) {
	component := stmt.Target.Component
	if component == nil {
		v.faults = append(v.faults, literalFields(stmt, topLevel)...)
	} else if !v.components[component] {
		v.components[component] = true
		v.block(component.Body)
	}
	v.expr(stmt.Name, needed)
	for _, field := range stmt.Fields {
		if field.Role != ir.Argument {
			v.expr(field.Value, needed)
			continue
		}
		// An argument is used as its parameter is.
		for _, how := range [...]use{unclear, needed, tolerated} {
			if v.variables[variableUse{component.Body.Vars[field.Slot], how}] {
				v.expr(field.Value, how)
			}
		}
	}
}

func (v *vetter) variable(variable *ir.Var, how use) {
	if key := (variableUse{variable, how}); !v.variables[key] {
		v.variables[key] = true
		v.expr(variable.Value, how)
	}
}

// expr takes nil too.
func (v *vetter) expr(x ir.Expr, how use) {
	switch x := x.(type) {
	case *ir.Load:
		v.variable(x.Var, how)
	case *ir.Builtin:
		v.faults = append(v.faults, literalArguments(x)...)
		v.note(x, how)
	}
	for _, part := range ir.Parts(x) {
		v.expr(part, useOf(part, x, how))
	}
}

// useOf tells how a part is used by the whole, given how that is.
func useOf(part, whole ir.Expr, how use) use {
	switch whole := whole.(type) {
	case *ir.Binary:
		if whole.Op == "??" && part == whole.Left {
			return tolerated
		}
	case *ir.Conditional:
		if part == whole.Cond {
			return tolerated
		}
	case *ir.Comprehension:
		for _, clause := range whole.Clauses {
			if part == clause.Cond {
				return tolerated
			}
		}
	case *ir.Scoped:
		if part != whole.Result {
			return unclear
		}
	case *ir.Call:
		if part != whole.Fn {
			return tolerated
		}
	}
	return how
}
