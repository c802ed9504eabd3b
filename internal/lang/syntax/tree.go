// Package syntax turns source text into a tree.
//
// The tree is plain data. Every node knows its span, so a literal's spelling
// is Text(node), and comments are kept beside it with their positions.
package syntax

import (
	"slices"
	"strings"

	"tend/internal/model/diag"
	"tend/internal/model/value"
)

// File is one parsed source.
type File struct {
	// Source has the text with no byte-order mark, and with LF line ends.
	Source *diag.File
	Body   *Block
	// Comments are in order, each from its # to the end of its line.
	Comments []diag.Span
}

// Doc gives the comment lines just above a node that starts its line, without their marks.
func (f *File) Doc(n Node) string {
	text := f.Source.Text
	at := n.Where().Start
	i, _ := slices.BinarySearchFunc(f.Comments, at, func(c diag.Span, at int32) int { return int(c.Start - at) })
	var lines []string
	for i--; i >= 0; i-- {
		comment := f.Comments[i]
		before := text[strings.LastIndexByte(text[:comment.Start], '\n')+1 : comment.Start]
		if strings.Trim(text[comment.End:at], " \t") != "\n" || strings.TrimSpace(before) != "" {
			break
		}
		lines = append(lines, strings.TrimPrefix(text[comment.Start+1:comment.End], " "))
		at = comment.Start
	}
	slices.Reverse(lines)
	return strings.Join(lines, "\n")
}

// Node is any part of the tree.
type Node interface{ Where() diag.Span }

// At gives a node its place.
type At struct{ Span diag.Span }

// Where gives the node's span.
func (a At) Where() diag.Span { return a.Span }

// Text gives a node as it is written.
func Text(n Node) string {
	span := n.Where()
	return span.File.Text[span.Start:span.End]
}

// Stmt is a statement, Expr an expression and Type a type as it is written.
type (
	Stmt interface{ Node }
	Expr interface{ Node }
	Type interface{ Node }
)

// Ident is a name, where it is defined or used.
type Ident struct {
	At
	Name string
	// Binding is set by the resolver, and stays nil for a built-in.
	Binding *Binding
}

// Binding is what the definition and the uses of one name share.
type Binding struct {
	// Name is the name where it is defined.
	Name *Ident
	// Node is the definition: a *Let, *Func, *Param, *TypeDef, *Component or *Import, or a loop.
	Node Node
	// Used is set if anything refers to it.
	Used bool
}

// Qualified is the name of a kind or type, perhaps from an imported module.
type Qualified struct {
	At
	Module *Ident
	Name   Ident
}

// Statements.
type (
	// Block is a file's statements, or those between braces.
	Block struct {
		At
		Stmts []Stmt
	}
	// Import is `import "path" as alias`. Alias may be nil.
	Import struct {
		At
		Path  *Literal
		Alias *Ident
	}
	// Plugin is `plugin "path"`. In a policy the string is the name of a kind.
	Plugin struct {
		At
		Path *Literal
	}
	// Let is `let name: type = value`, or a component's `output`. Type may be nil.
	Let struct {
		At
		Output bool
		Name   *Ident
		Type   Type
		Value  Expr
	}
	// Func is `fn name(params) => body`.
	Func struct {
		At
		Name   *Ident
		Lambda *Lambda
	}
	// TypeDef is `type name = type`.
	TypeDef struct {
		At
		Name *Ident
		Type Type
	}
	// Component is `component name(params) { body }`.
	Component struct {
		At
		Name   *Ident
		Params []*Param
		Body   *Block
		// Instance defines `name` in the body. The resolver sets it.
		Instance *Binding
	}
	// If is the statement. Else is nil, a *Block or an *If.
	If struct {
		At
		Cond Expr
		Then *Block
		Else Stmt
	}
	// For is `for key, value in over { body }`.
	For struct {
		At
		Loop
		Body *Block
	}
	// Assert is `assert cond, message`. Message may be nil.
	Assert struct {
		At
		Cond, Message Expr
	}
	// Resource declares a resource or an instance of a component.
	Resource struct {
		At
		// Verb is Export or Collect for those statements, and otherwise empty.
		Verb   string
		Kind   Qualified
		Name   Expr
		Fields []Field
	}
	// Chain is `a -> b ~> c`. Arrows[i] follows Ends[i].
	Chain struct {
		At
		Ends   []Expr
		Arrows []Operator
	}
)

// The words that may come before a resource's kind.
const (
	Export  = "export"
	Collect = "collect"
)

// Loop is the header of a for. Key may be nil.
type Loop struct {
	Key, Value *Ident
	Over       Expr
}

// Field is `name = value`. As a positional argument it has an empty name.
type Field struct {
	Name  Ident
	Value Expr
}

// Param is a parameter, or a field of a record type. Type and Default may be nil.
type Param struct {
	At
	Name    *Ident
	Type    Type
	Default Expr
}

// Operator is an operator or arrow as it is written.
type Operator struct {
	At
	Text string
}

// Expressions, beside *Ident.
type (
	// Literal is null, a bool, number or duration, or a string with no interpolation.
	Literal struct {
		At
		Value value.Value
	}
	// Interpolation is a string with ${…}. Texts[i] comes before Parts[i], and one more at the end.
	Interpolation struct {
		At
		Texts []string
		Parts []Expr
	}
	// Paren is `(inner)`.
	Paren struct {
		At
		Inner Expr
	}
	// List is `[a, b]`.
	List struct {
		At
		Items []Expr
	}
	// Map is `{key: value}`.
	Map struct {
		At
		Keys, Values []Expr
	}
	// Record is `{name = value}`, or `{}`.
	Record struct {
		At
		Fields []Field
	}
	// Comprehension is `[value for …]`, or `{key: value for …}` if Key is set.
	Comprehension struct {
		At
		Key, Value Expr
		Clauses    []*Clause
	}
	// Unary is `!x` or `-x`.
	Unary struct {
		At
		Op      Operator
		Operand Expr
	}
	// Binary is `left op right`.
	Binary struct {
		At
		Op          Operator
		Left, Right Expr
	}
	// Member is `of.name`.
	Member struct {
		At
		Of   Expr
		Name Ident
	}
	// Index is `of[key]`.
	Index struct {
		At
		Of, Key Expr
	}
	// Call is `fn(args)`.
	Call struct {
		At
		Fn   Expr
		Args []Field
	}
	// Lambda is a function. Result may be nil.
	Lambda struct {
		At
		Params []*Param
		Result Type
		Body   Expr
	}
	// Scoped is `{ lets…; result }`, the body of a function or a branch. Each of Defs is a *Let or *Func.
	Scoped struct {
		At
		Defs   []Stmt
		Result Expr
	}
	// Conditional is `if cond { a } else { b }`.
	Conditional struct {
		At
		Cond, Then, Else Expr
	}
	// Reference is `@kind[name]`, with a final `?` if Optional.
	Reference struct {
		At
		Kind     Qualified
		Name     Expr
		Optional bool
	}
)

// Clause is one `for … in … if …` of a comprehension. Cond may be nil.
type Clause struct {
	At
	Loop
	Cond Expr
}

// Types.
type (
	// NamedType is `str`, `base.Site` or `map[str, int]`.
	NamedType struct {
		At
		Name Qualified
		Args []Type
	}
	// ListType is `[elem]`.
	ListType struct {
		At
		Elem Type
	}
	// OptionalType is `elem?`.
	OptionalType struct {
		At
		Elem Type
	}
	// RecordType is `{name: type = default}`.
	RecordType struct {
		At
		Fields []*Param
	}
	// FuncType is `fn(params) -> result`.
	FuncType struct {
		At
		Params []Type
		Result Type
	}
)
