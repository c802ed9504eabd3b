package vet

import (
	"context"

	"tend/internal/lang/builtin"
	"tend/internal/lang/eval"
	"tend/internal/lang/ir"
	"tend/internal/model/diag"
)

// Draft is Program for one that is still being written: it looks into components that have no instance yet.
// Unless the program is evaluated too, it also judges the resources that evaluation would have reached.
func Draft(ctx context.Context, code *ir.Program, components []*ir.Component, evaluated bool, host *builtin.Host, limits eval.Limits) diag.List {
	v := &vetter{node: &host.Node, components: map[*ir.Component]bool{}, variables: map[variableUse]bool{}, calls: newCalls()}
	for _, module := range code.Modules {
		v.block(module.Body)
		for _, stmt := range module.Body.Stmts {
			if stmt, ok := stmt.(*ir.Resource); ok && !evaluated && stmt.Target.Kind != nil {
				v.faults = append(v.faults, literalFields(stmt, false)...)
			}
		}
	}
	for _, component := range components {
		if !v.components[component] {
			v.components[component] = true
			v.block(component.Body)
		}
	}
	return append(v.faults, v.rehearse(ctx, host, limits)...).Sorted()
}
