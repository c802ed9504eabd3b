// Package resource is the contract between the engine and the kinds of resource it manages.
//
// A kind is a struct that implements Spec. Its tags are its schema, from which
// type checking, decoding and documentation derive:
//
//	type Note struct {
//		Path string  `tend:"path,name,path" doc:"Where the note is kept."`
//		Text *string `tend:"text" doc:"What it says."`
//		State string `tend:"state" enum:"present,absent" doc:"Whether it exists."`
//	}
//
// The options after the field's name are:
//
//	name      receives the resource's name, and cannot be set as a field
//	required  must be set
//	path      an absolute path, or a list of them; it arrives cleaned
//	source    a path relative to the declaring file; it arrives absolute
//	orint     a string field, or a list of them, that also takes an int, such as a user id
//	orone     a list field that also takes a single item
//
// A field is a string, bool, int, int64, float64, time.Duration, Command, Data, a
// tagged struct, or a slice of, string-keyed map of or pointer to one of these.
// A field that the program leaves unset keeps the value that Kind.New gave it.
//
// A Kind names the struct, for app.Main or plugin.Main:
//
//	resource.Kind{Name: "note", New: func() resource.Spec { return &Note{State: "present"} }}
//
// Further abilities are optional interfaces: Validator, Watched, Related,
// Scheduled, Undoer and Stopper. Without Watched or a Scheduling.Poll, a daemon
// finds drift only at its next resync, even in a path that the resource owns.
//
// A later release may add fields to any struct here, so name the fields in a literal.
// It adds no method to an interface that a kind implements.
package resource

import (
	"cmp"
	"context"
	"strconv"
)

// ID identifies a resource.
type ID struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

func (id ID) String() string { return id.Kind + "[" + strconv.Quote(id.Name) + "]" }

// Compare orders IDs by kind, then by name.
func (id ID) Compare(other ID) int {
	return cmp.Or(cmp.Compare(id.Kind, other.Kind), cmp.Compare(id.Name, other.Name))
}

// Kind describes one kind of resource.
type Kind struct {
	_ keyed

	Name string
	// Doc is Markdown. Its first sentence is the summary.
	Doc string
	// Example is a program that uses the kind.
	Example string
	// New gives a pointer to a fresh spec that holds the defaults. Whatever
	// resources of the kind share, such as a connection, goes in an untagged field.
	New func() Spec
	// Outputs is the zero value of the tagged struct that Plan.Outputs carries, or nil.
	Outputs any
	// Refreshable kinds are told of refreshes through Env.Refresh.
	// To the others, a refresh edge only gives order.
	Refreshable bool
	// Monitor kinds only report on something, and give outputs when they fail
	// too. A failure does not block those who merely read the outputs. A daemon
	// keeps to Scheduling.Poll whether the resource or its ancestors fail or not.
	Monitor bool
	// Close, if set, ends what the kind's resources share. It is called when an engine has ended, unless that was a preview.
	Close func()
}

// Spec is the desired state of one resource. The engine decodes a fresh one for each run.
type Spec interface {
	// Check compares the host with the spec, and changes nothing. After
	// applying a plan the engine checks again, and expects no changes.
	Check(ctx context.Context, env *Env) (Plan, error)
}

// Validator is a Spec with rules that its tags cannot state.
type Validator interface {
	// Validate looks only at the spec, never at the host. It returns a
	// FieldError, or several joined, and never quotes a value that may be secret.
	Validate() error
}

// Stopper is a Spec that keeps something running.
type Stopper interface {
	// Stop is called when the resource leaves the program and when the engine ends.
	Stop(ctx context.Context, env *Env) error
}

// Command is a field that takes a list, which is run as it is, or a string, which goes to sh -c.
type Command struct {
	_ keyed

	Argv   []string
	Script string
}

// IsZero reports whether no command is set.
func (c Command) IsZero() bool { return len(c.Argv) == 0 && c.Script == "" }

// Data is a field that takes any plain data: a scalar, or lists and maps of such.
type Data struct {
	_ keyed

	// JSON is the data, on one line and with keys in order. It is empty when the field is unset.
	JSON string
}

// keyed, as a field, makes literals name their fields, so that a struct can grow.
type keyed struct{}
