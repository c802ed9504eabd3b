// Package ir is a checked program, as the evaluator runs it: names are slots,
// arguments are in order, and every conversion is spelled out.
package ir

import (
	"tend/internal/model/diag"
	"tend/internal/model/schema"
	"tend/internal/model/types"
	"tend/resource"
)

// Program is a whole checked program.
type Program struct {
	// Modules lists each after those it imports.
	Modules []*Module
	// Defaults gives the default of a record type's field.
	Defaults map[*types.Field]*Var
	// Tracked holds the kinds of which expressions ask whether a resource is declared.
	Tracked map[string]bool
	// Partial is set once an evaluation has taken out statements that it has done with.
	Partial bool
}

// Module is one source file.
type Module struct {
	Index int
	// Key is the same wherever the program is kept.
	Key  string
	Dir  string
	Body *Block
	// Failed is nil if the top level has no asserts; otherwise its value is an Asserts.
	Failed *Var
}

// Block is a body of statements, with the variables that each instance of it has.
type Block struct {
	Module *Module
	Vars   []*Var
	Stmts  []Stmt
	// Gate is nil, or is unknown unless all the body's asserts hold.
	Gate *Var
}

// Var is a variable.
type Var struct {
	// Key tells it from the others of its block.
	Key string
	// Block is nil for a variable that lives only while an expression is evaluated.
	Block *Block
	Slot  int
	// Value is nil for a loop's variable, and a parameter with no default.
	Value Expr
	// NullIsUnset marks a component's parameter that takes its default when given null.
	NullIsUnset bool
}

// Component is the definition of a component.
type Component struct {
	// Label is the kind of its instances.
	Label   string
	Body    *Block
	Name    *Var
	Outputs map[string]*Var
}

// Target is what a declaration or reference names: a kind or a component.
type Target struct {
	Kind      *schema.Kind
	Component *Component
}

// Label gives the kind as it appears in an ID.
func (t *Target) Label() string {
	if t.Kind != nil {
		return t.Kind.Name
	}
	return t.Component.Label
}

// ID gives the identity of the resource or instance of that name.
func (t *Target) ID(name string) (id resource.ID, err error) {
	if t.Kind != nil {
		name, err = t.Kind.Canonical(name)
	}
	return resource.ID{Kind: t.Label(), Name: name}, err
}

// Stmt is a statement.
type Stmt interface{ Head() *Header }

// Header is what every statement has.
type Header struct {
	// Key tells it from the others of its block, whatever happens to those.
	Key  string
	Span diag.Span
}

// Head gives the header.
func (h *Header) Head() *Header { return h }

// Statements.
type (
	// Resource declares a resource or an instance of a component.
	Resource struct {
		Header
		Verb   Verb
		Target *Target
		Name   Expr
		Fields []Field
	}
	// Chain declares edges. Arrows[i] follows Ends[i].
	Chain struct {
		Header
		Ends   []Expr
		Arrows []Arrow
	}
	// If has an instance of one of its blocks. Else may be nil.
	If struct {
		Header
		Cond       Expr
		Then, Else *Block
	}
	// For has an instance of Body for each item.
	For struct {
		Header
		Loop
		Body *Block
	}
	// Check is an assert at the top level of a file.
	Check struct {
		Header
		Var *Var
	}
	// Given is something that a test says about the host.
	Given struct {
		Header
		Name  string
		Value Expr
	}
	// Expect is an assert in a test or a policy. It holds nothing when it fails.
	Expect struct {
		Header
		Assert Expr
	}
	// Probe reports an error in a variable that nothing reads, unless that needs a live input.
	Probe struct {
		Header
		Var *Var
	}
)

// Verb tells what a Resource statement does with its target.
type Verb uint8

// The verbs.
const (
	Declare Verb = iota
	Export
	// Collect has a pattern for its name.
	Collect
)

// The fields that say what a collector accepts.
const (
	Tagged = "tagged"
	Labels = "labels"
	Allow  = "allow"
)

// Arrow is one arrow of a Chain.
type Arrow struct {
	Span    diag.Span
	Refresh bool
}

// Loop binds the items of a list, or the entries of a map. Key may be nil.
type Loop struct {
	Key, Value *Var
	Over       Expr
}

// Role tells what a field of a declaration is for.
type Role uint8

// The roles of a field.
const (
	Plain Role = iota
	// SourcePath is a Plain field whose paths are made absolute.
	SourcePath
	// While is a reference to an election, which is declared as its name.
	While
	Argument
	After
	Before
	Notify
	Subscribe
)

// Field is one field of a declaration.
type Field struct {
	Name  string
	Span  diag.Span
	Value Expr
	Role  Role
	// Crosses is set in an export or a share, which must hold no secret.
	Crosses bool
	// Slot is an Argument's place in the component's body.
	Slot int32
}
