package ir

import "slices"

// Parts lists the expressions directly inside x. It does not follow a Load to its variable.
func Parts(x Expr) []Expr {
	return slices.DeleteFunc(parts(x), func(part Expr) bool { return part == nil })
}

func parts(x Expr) []Expr {
	switch x := x.(type) {
	case *Interpolation:
		return slices.Clone(x.Parts)
	case *List:
		return slices.Clone(x.Items)
	case *Map:
		return slices.Concat(x.Keys, x.Values)
	case *Comprehension:
		all := []Expr{x.Key, x.Value}
		for _, clause := range x.Clauses {
			all = append(all, clause.Over, clause.Cond)
		}
		return all
	case *Unary:
		return []Expr{x.Operand}
	case *Binary:
		return []Expr{x.Left, x.Right}
	case *Index:
		return []Expr{x.Of, x.Key}
	case *Conditional:
		return []Expr{x.Cond, x.Then, x.Else}
	case *Scoped:
		return append(valuesOf(x.Vars), x.Result)
	case *Lambda:
		return append(valuesOf(x.Params), x.Body)
	case *Call:
		return append([]Expr{x.Fn}, x.Args...)
	case *Builtin:
		return slices.Clone(x.Args)
	case *Convert:
		return []Expr{x.Value}
	case *Reference:
		return []Expr{x.Name}
	case *Output:
		return []Expr{x.Ref}
	case *Assert:
		return []Expr{x.Cond, x.Message}
	}
	return nil
}

func valuesOf(vars []*Var) []Expr {
	values := make([]Expr, len(vars))
	for i, v := range vars {
		values[i] = v.Value
	}
	return values
}

// Reads reports whether x names a variable of block.
func Reads(x Expr, block *Block) bool {
	if load, ok := x.(*Load); ok {
		return load.Var.Block == block
	}
	return slices.ContainsFunc(Parts(x), func(part Expr) bool { return Reads(part, block) })
}
