package rules

import (
	"slices"

	"tend/internal/lang/check"
	"tend/internal/lang/ir"
	"tend/internal/model/value"
)

// inputs is a set of the lists that a policy is given.
type inputs uint8

const (
	resourceList inputs = 1 << iota
	changeList
	moduleList
)

// form tells how a value follows the resources and changes as more of them come.
type form uint8

const (
	// fixed does not follow them, other than by the variables of loops.
	fixed form = iota
	// each is a list to which each of them adds items, whatever the others are.
	each
	// count is the length or the sum of such a list.
	count
	// ceiling is a condition that stays false, and floor one that stays true.
	ceiling
	floor
	other
)

type shape struct {
	form  form
	reads inputs
}

// shapes works out those of expressions, and notes the kinds that they list.
type shapes struct {
	variables map[*ir.Var]shape
	kinds     map[string]bool
	allKinds  bool
}

func (s *shapes) of(x ir.Expr) shape {
	switch x := x.(type) {
	case nil:
		return shape{}
	case *ir.Load:
		if _, known := s.variables[x.Var]; !known {
			s.variables[x.Var] = s.of(x.Var.Value)
		}
		return s.variables[x.Var]
	case *ir.Reference:
		s.kinds[x.Target.Label()] = true
		return shape{other, resourceList | s.of(x.Name).reads}
	}
	var reads inputs
	var forms []form
	for _, part := range ir.Parts(x) {
		inner := s.of(part)
		reads, forms = reads|inner.reads, append(forms, inner.form)
	}
	varying := len(slices.DeleteFunc(slices.Clone(forms), func(f form) bool { return f == fixed }))
	if call, ok := x.(*ir.Builtin); ok {
		switch {
		case call.Name == check.ListsResources && varying == 0:
			s.noteKinds(call.Args[0].(*ir.List))
			return shape{each, reads | resourceList}
		case call.Name == check.ListsResources:
			s.allKinds, reads = true, reads|resourceList
		case call.Name == "policy.changes":
			return shape{each, changeList}
		case call.Name == "policy.modules":
			return shape{fixed, moduleList}
		}
	}
	if varying == 0 {
		return shape{fixed, reads}
	}
	return shape{combine(x, forms, varying), reads}
}

func (s *shapes) noteKinds(args *ir.List) {
	s.allKinds = s.allKinds || len(args.Items) == 0
	for _, arg := range args.Items {
		if kind, ok := arg.(*ir.Const); ok {
			s.kinds[kind.Value.Str()] = true
		} else {
			s.allKinds = true
		}
	}
}

// combine gives the form of an expression from those of its parts, of which some are not fixed.
func combine(x ir.Expr, parts []form, varying int) form {
	switch x := x.(type) {
	case *ir.Convert:
		return parts[0]
	case *ir.Unary:
		if x.Op == "!" {
			return opposite(parts[0])
		}
	case *ir.Binary:
		return operated(x, parts[0], parts[1])
	case *ir.Comprehension:
		// Its parts are its value, and then what it loops over.
		if x.Key == nil && x.Clauses[0].Key == nil && parts[1] == each && varying == 1 {
			return each
		}
	case *ir.Builtin:
		if parts[0] == each && varying == 1 {
			return called(x.Name)
		}
	}
	return other
}

func called(name string) form {
	switch name {
	case "list.filter", "list.map":
		return each
	case "len", "math.sum":
		return count
	case "list.all":
		return ceiling
	case "list.any", "list.contains":
		return floor
	}
	return other
}

func opposite(f form) form {
	switch f {
	case ceiling:
		return floor
	case floor:
		return ceiling
	}
	return other
}

func operated(x *ir.Binary, left, right form) form {
	// alike is the one form of the sides that are not fixed.
	alike := max(left, right)
	if left != right && min(left, right) != fixed {
		return other
	}
	switch x.Op {
	case "+":
		if alike == count || left == each && right == each {
			return alike
		}
	case "&&", "||":
		if alike == ceiling || alike == floor {
			return alike
		}
	case "<", "<=", ">", ">=":
		if alike == count && left != right {
			if (left == count) == (x.Op[0] == '<') {
				return ceiling
			}
			return floor
		}
	case "in":
		if left == fixed && right == each {
			return floor
		}
	case "==":
		if (left == count || left == each) && isNothing(x.Right) {
			return ceiling
		}
	}
	return other
}

// isNothing reports whether an expression is 0 or [].
func isNothing(x ir.Expr) bool {
	if list, ok := x.(*ir.List); ok {
		return len(list.Items) == 0
	}
	constant, ok := x.(*ir.Const)
	return ok && (value.Identical(constant.Value, value.Int(0)) || value.Identical(constant.Value, value.List()))
}
