package ir

import (
	"tend/internal/lang/builtin"
	"tend/internal/model/diag"
	"tend/internal/model/types"
	"tend/internal/model/value"
)

// Expr is an expression.
type Expr interface{ Where() diag.Span }

// At gives an expression its place.
type At struct{ Span diag.Span }

// Where gives the expression's span.
func (a At) Where() diag.Span { return a.Span }

// Expressions.
type (
	// Const is a fixed value.
	Const struct {
		At
		Value value.Value
	}
	// Load reads a variable.
	Load struct {
		At
		Var *Var
	}
	// Vars is the map given with --var.
	Vars struct{ At }
	// Interpolation joins Texts and Parts by turns, and gives the result its Origin.
	Interpolation struct {
		At
		Texts  []string
		Parts  []Expr
		Origin *value.Origin
	}
	// List makes a list.
	List struct {
		At
		Items []Expr
	}
	// Map makes a map or a record.
	Map struct {
		At
		Keys, Values []Expr
		Record       bool
	}
	// Comprehension makes a list, or a map if Key is set.
	Comprehension struct {
		At
		Key, Value Expr
		Clauses    []Clause
	}
	// Unary is ! or -.
	Unary struct {
		At
		Op      string
		Operand Expr
	}
	// Binary is any other operator.
	Binary struct {
		At
		Op          string
		Left, Right Expr
	}
	// Index reads an item, key or field.
	Index struct {
		At
		Of, Key Expr
	}
	// Conditional chooses a branch.
	Conditional struct {
		At
		Cond, Then, Else Expr
	}
	// Scoped binds Vars in order, then gives Result.
	Scoped struct {
		At
		Vars   []*Var
		Result Expr
	}
	// Lambda makes a function.
	Lambda struct {
		At
		Params []*Var
		Body   Expr
	}
	// Call calls a function value. An argument that is left out is nil.
	Call struct {
		At
		Fn   Expr
		Args []Expr
	}
	// Builtin calls a built-in, with an argument for each parameter.
	Builtin struct {
		At
		Name   string
		Func   *builtin.Func
		Args   []Expr
		Result *types.Type
		Module *Module
	}
	// Convert checks that a value fits a type, and gives it that type's form.
	Convert struct {
		At
		Value Expr
		Type  *types.Type
	}
	// Reference makes a ref.
	Reference struct {
		At
		Target   *Target
		Name     Expr
		Optional bool
	}
	// Output reads an output of the resource or instance that Ref names.
	Output struct {
		At
		Target *Target
		Ref    Expr
		Name   string
	}
	// Assert is true, or unknown. Message may be nil.
	Assert struct {
		At
		Cond, Message Expr
	}
	// Asserts is true if all of Vars are, and otherwise comes from just those that are unknown.
	Asserts struct {
		At
		Vars []*Var
	}
)

// Clause is one loop of a comprehension. Cond may be nil.
type Clause struct {
	Loop
	Cond Expr
}
