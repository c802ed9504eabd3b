// Package builtin is the contract between the evaluator and the standard library.
package builtin

import (
	"tend/internal/model/types"
	"tend/internal/model/value"
)

// Module is a group of built-ins. Those of the module with no name need no prefix.
type Module struct {
	Name  string
	Doc   string
	Funcs []*Func
}

// Func is a built-in function or property.
type Func struct {
	Name string
	// Doc is Markdown. Its first sentence is the summary.
	Doc string
	// Example is an expression. Gives, unless empty, is another that equals it.
	Example, Gives string

	// Property marks a built-in that is read with no call, such as host.name.
	Property bool
	Params   []Param
	// Result may use the type variables of Params.
	Result *types.Type

	// Call gets one argument for each of Params. None is unknown, each fits
	// its type, and an int given for a float has been converted. A record may
	// stand for a map with str keys. A *value.Unknown as the error becomes the
	// result; any other error is Invalid. Call does no I/O, and gives the same
	// result for the same arguments and reads.
	Call func(c Context, args []value.Value) (value.Value, error)

	// Selects marks a function that only rearranges its arguments' parts, so
	// that each keeps its own secrecy, and never quotes them in an error. For
	// other functions a secret argument makes the whole result secret, and the
	// evaluator withholds the words of an error.
	Selects bool
	// Fails marks a function whose purpose is its error. A call fits every type.
	Fails bool
}

// Param is a parameter of a built-in.
type Param struct {
	Name string
	Type *types.Type
	// Default makes the argument optional.
	Default *value.Value
	// Variadic marks a last parameter that collects the remaining arguments, each of Type, in a list.
	Variadic bool
	// Lenient lets the argument be unknown; Call then gets it as it is.
	Lenient bool
	// Check, if set, finds the faults that Call would in this argument, whatever the others are.
	Check func(arg value.Value) error
}

// Context is a built-in's access to the evaluation that calls it.
type Context interface {
	// Apply calls a function value. An unknown result is returned as the error.
	Apply(fn value.Value, args ...value.Value) (value.Value, error)
	// Read gives a source's value in the current revision, and makes the
	// caller depend on it. An unknown value is returned as the error.
	Read(source Source) (value.Value, error)
	// Spend charges steps of work, and fails once the budget is used up.
	Spend(steps int64) error
	// Reserve fails if a value of this Size would be over the limit. Call it before building one.
	Reserve(size int64) error
	// Result is the type that the checker found for the call.
	Result() *types.Type
	// Dir is the absolute folder of the file that holds the call.
	Dir() string
	// Site identifies this call among all others, in loops and components
	// too, and stays the same when other statements are edited.
	Site() string
	// Node describes the node that evaluates.
	Node() *Node
}

// Node is what is fixed about a node for as long as a program runs.
type Node struct {
	Name   string
	Labels map[string]string
	Vars   map[string]string
	// Confine, if set, is the folder of a program that nobody has approved.
	Confine string
	// Anonymous stands for any node: its name, labels and variables are pending.
	Anonymous bool
}

// Own gives one of the node's own values, unless the node is anonymous.
func (n *Node) Own(v value.Value) value.Value {
	if n.Anonymous {
		return value.Unknownf(value.Pending, "it differs from node to node").Value()
	}
	return v
}

// FlagValues makes the map that repeats of a flag, "var" or "label", give.
func FlagValues(flag string, given map[string]string) value.Value {
	return value.StrMap(given).WithOrigin(&value.Origin{Flag: flag})
}
