package eval

import (
	"strings"

	"tend/internal/lang/ir"
	"tend/internal/model/value"
)

// Observation is what a given or an assert of a test came to.
type Observation struct {
	Stmt ir.Stmt
	// Value is a given's. For an assert it is true, or unknown.
	Value value.Value
	// Sides has the operands that made an assert false, and Loops the variables of the loops around it.
	Sides, Loops []Part
}

// Part is a value that helps to explain a failed assert.
type Part struct {
	Label string
	Value value.Value
	// Compared is set for a side of ==.
	Compared bool
}

// Observations lists those of the last module, in the order of its source.
func (e *Evaluator) Observations() []Observation {
	var all []Observation
	var collect func(*site)
	collect = func(s *site) {
		if seen, found := e.observed[s]; found {
			all = append(all, seen)
		}
		for _, child := range s.children {
			collect(child)
		}
	}
	if len(e.modules) > 0 {
		collect(e.modules[len(e.modules)-1].site)
	}
	return all
}

func (e *Evaluator) observe(s *site, x ir.Expr) {
	in := scope{frame: s.frame}
	seen := Observation{Stmt: s.stmt, Value: e.eval(x, in)}
	if assert, ok := x.(*ir.Assert); ok && seen.Value.Unknown() != nil {
		if e.eval(assert.Cond, in).Unknown() == nil {
			seen.Sides = e.sides(assert.Cond, in)
		}
		seen.Loops = e.loopVariables(s)
	}
	if e.observed == nil {
		e.observed = map[*site]Observation{}
	}
	e.observed[s] = seen
}

// sides gives the values that settled a condition.
func (e *Evaluator) sides(cond ir.Expr, in scope) []Part {
	switch x := cond.(type) {
	case *ir.Convert:
		return e.sides(x.Value, in)
	case *ir.Unary:
		return e.sides(x.Operand, in)
	case *ir.Builtin:
		return e.arguments(x.Args, in)
	case *ir.Call:
		return e.arguments(x.Args, in)
	case *ir.Binary:
		left := e.eval(x.Left, in)
		switch {
		case x.Op == "??":
			return nil
		case x.Op != "&&" && x.Op != "||":
			return []Part{{"the left side", left, x.Op == "=="}, {"the right side", e.eval(x.Right, in), x.Op == "=="}}
		case left.Bool() == (x.Op == "||"):
			return e.sides(x.Left, in)
		case left.Bool() != e.eval(x.Right, in).Bool():
			return e.sides(x.Right, in)
		}
		return append(e.sides(x.Left, in), e.sides(x.Right, in)...)
	}
	return nil
}

// arguments leaves out those that are plain to see in the source.
func (e *Evaluator) arguments(args []ir.Expr, in scope) (parts []Part) {
	for _, arg := range args {
		if _, isConstant := arg.(*ir.Const); arg == nil || isConstant {
			continue
		}
		at := arg.Where()
		label, _, _ := strings.Cut(at.File.Text[at.Start:at.End], "\n")
		if v := e.eval(arg, in); v.Kind() != value.FuncKind && v.String() != label {
			parts = append(parts, Part{Label: label, Value: v})
		}
	}
	return parts
}

func (e *Evaluator) loopVariables(s *site) (parts []Part) {
	for f := s.frame; f != nil; f = f.parent {
		for i, v := range f.block.Vars {
			if v.Value == nil {
				parts = append(parts, Part{Label: v.Key, Value: e.read(&f.cells[i])})
			}
		}
	}
	return parts
}
