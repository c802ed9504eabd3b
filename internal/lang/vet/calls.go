package vet

import (
	"context"
	"slices"

	"tend/internal/lang/builtin"
	"tend/internal/lang/eval"
	"tend/internal/lang/inputs"
	"tend/internal/lang/ir"
	"tend/internal/model/diag"
	"tend/internal/model/value"
)

// calls collects the calls of built-ins that can be made with nothing but their literals.
type calls struct {
	all    []*ir.Builtin
	needed map[*ir.Builtin]bool
	// optional holds the first arguments, such as paths, for which the program somewhere allows for an absence.
	optional map[string]bool
}

func newCalls() calls { return calls{needed: map[*ir.Builtin]bool{}, optional: map[string]bool{}} }

func (c *calls) note(x *ir.Builtin, how use) {
	if len(x.Args) == 0 || x.Func.Fails {
		return
	}
	for i, arg := range x.Args {
		if _, ok := literal(arg); !ok && !x.Func.Params[i].Lenient {
			return
		}
	}
	if _, seen := c.needed[x]; !seen {
		c.all = append(c.all, x)
	}
	c.needed[x] = c.needed[x] || how == needed
	if how == tolerated {
		c.optional[subject(x)] = true
	}
}

func subject(x *ir.Builtin) string {
	first, _ := literal(x.Args[0])
	return first.String()
}

// rehearse makes each call, in a program that does nothing else.
func (c *calls) rehearse(ctx context.Context, host *builtin.Host, limits eval.Limits) (faults diag.List) {
	module := &ir.Module{}
	body := &ir.Block{Module: module}
	module.Body = body
	for slot, x := range c.all {
		variable := &ir.Var{Block: body, Slot: slot, Value: c.alone(x)}
		body.Vars, body.Stmts = append(body.Vars, variable), append(body.Stmts, &ir.Probe{Var: variable})
	}
	// Branches that no node takes together must not use up one budget.
	limits.TotalSteps = limits.Steps * int64(len(c.all)+1)
	evaluator := eval.New(&ir.Program{Modules: []*ir.Module{module}}, &host.Node, true, limits)
	files := inputs.New(evaluator, host, nil, nil, nil)
	defer files.Close()
	for more := true; more; more = files.Load(ctx) {
		for _, change := range evaluator.Step() {
			if s := change.Statement; s != nil && s.Hold != nil && s.Hold.Cause.Reason != value.Pending {
				faults = append(faults, s.Hold.Cause.Diagnostic)
			}
		}
	}
	return faults
}

// alone gives a call that needs no variable, and is absent only if that is a fault.
func (c *calls) alone(x *ir.Builtin) ir.Expr {
	call := *x
	call.Args = slices.Clone(x.Args)
	for i, arg := range x.Args {
		if _, ok := literal(arg); !ok {
			call.Args[i] = &ir.Const{At: x.At, Value: value.Unknownf(value.Pending, "it is not a literal").Value()}
		}
	}
	if c.needed[x] && !c.optional[subject(x)] {
		return &call
	}
	return &ir.Binary{At: x.At, Op: "??", Left: &call, Right: &ir.Const{At: x.At}}
}

// literalArguments checks those that can be judged without the others.
func literalArguments(x *ir.Builtin) (faults diag.List) {
	for i, arg := range x.Args {
		check := x.Func.Params[i].Check
		if v, ok := literal(arg); ok && check != nil {
			if err := check(v); err != nil {
				faults = append(faults, diag.Errorf(x.Span, "%s: %v", x.Name, err))
			}
		}
	}
	return faults
}
