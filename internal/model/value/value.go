// Package value holds the immutable values that programs compute and resources receive.
package value

import (
	"math"
	"strconv"
	"strings"
	"time"

	"tend/resource"
)

// Kind tells which sort of value a Value is.
type Kind uint8

// The kinds of value.
const (
	NullKind Kind = iota
	BoolKind
	IntKind
	FloatKind
	StrKind
	DurationKind
	ListKind
	MapKind
	RecordKind
	RefKind
	FuncKind
	UnknownKind
)

func (k Kind) String() string {
	return [...]string{"null", "bool", "int", "float", "str", "duration", "list", "map", "record", "ref", "fn", "unknown"}[k]
}

// Value is an immutable value. The zero Value is null.
// Each accessor gives its type's zero for a value of another kind.
type Value struct {
	kind   Kind
	secret bool
	// number is a scalar's bits, or a container's Size.
	number uint64
	object any
	origin *Origin
}

// Origin says where in a data file a decoded value came from.
type Origin struct {
	File string
	// Key is the way to the value, such as nginx.ports[2].
	Key  string
	Line int
	// Literal marks instead a string that is written in the source File, so
	// that a relative path keeps its meaning in another module.
	Literal bool
	// Flag marks instead a map that is given on the command line, by "var" or "label".
	Flag string
}

// Equal reports whether both tell the same. Either may be nil.
func (o *Origin) Equal(other *Origin) bool {
	return o == other || o != nil && other != nil && *o == *other
}

// Mention gives the end of a message about a value: " (in web.yaml:3, key port)". It is empty if o, which may be nil, tells nothing.
func (o *Origin) Mention() string {
	if o == nil || o.Literal {
		return ""
	}
	var parts []string
	switch line := strconv.Itoa(o.Line); {
	case o.File != "" && o.Line > 0:
		parts = append(parts, o.File+":"+line)
	case o.File != "":
		parts = append(parts, o.File)
	case o.Line > 0:
		parts = append(parts, "line "+line+" of the text")
	}
	if o.Key != "" {
		parts = append(parts, "key "+o.Key)
	}
	if parts == nil {
		return ""
	}
	return " (in " + strings.Join(parts, ", ") + ")"
}

// Ref names a resource or a component instance.
type Ref struct {
	resource.ID
	Optional bool
}

// Function is a function value. Only the evaluator can call one.
type Function interface {
	// Same reports whether other is certain to give the same results.
	Same(other Function) bool
}

// Null gives null.
func Null() Value { return Value{} }

// Bool makes a bool.
func Bool(b bool) Value {
	if b {
		return Value{kind: BoolKind, number: 1}
	}
	return Value{kind: BoolKind}
}

// Int makes an int.
func Int(n int64) Value { return Value{kind: IntKind, number: uint64(n)} }

// Float makes a float.
func Float(f float64) Value { return Value{kind: FloatKind, number: math.Float64bits(f)} }

// Str makes a str, which may hold any bytes.
func Str(s string) Value { return Value{kind: StrKind, object: s} }

// Duration makes a duration.
func Duration(d time.Duration) Value { return Value{kind: DurationKind, number: uint64(d)} }

// Reference makes a ref.
func Reference(ref Ref) Value { return Value{kind: RefKind, object: ref} }

// Func makes a function value.
func Func(f Function) Value { return Value{kind: FuncKind, object: f} }

// Kind tells which sort of value v is.
func (v Value) Kind() Kind { return v.kind }

// IsNull reports whether v is null.
func (v Value) IsNull() bool { return v.kind == NullKind }

// IsNumber reports whether v is an int or a float.
func (v Value) IsNumber() bool { return v.kind == IntKind || v.kind == FloatKind }

// Bool gives a bool's value.
func (v Value) Bool() bool { return v.kind == BoolKind && v.number != 0 }

// Int gives an int's value.
func (v Value) Int() int64 {
	if v.kind != IntKind {
		return 0
	}
	return int64(v.number)
}

// Float gives a float's value, or an int's as a float.
func (v Value) Float() float64 {
	if v.kind == FloatKind {
		return math.Float64frombits(v.number)
	}
	return float64(v.Int())
}

// Str gives a str's bytes, secret or not.
func (v Value) Str() string {
	s, _ := v.object.(string)
	return s
}

// Duration gives a duration's value.
func (v Value) Duration() time.Duration {
	if v.kind != DurationKind {
		return 0
	}
	return time.Duration(v.number)
}

// Ref gives a ref's target.
func (v Value) Ref() Ref {
	ref, _ := v.object.(Ref)
	return ref
}

// Func gives a function value's function.
func (v Value) Func() Function {
	f, _ := v.object.(Function)
	return f
}

// Origin says which data file v was decoded from, or is nil.
func (v Value) Origin() *Origin { return v.origin }

// WithOrigin gives v marked as decoded from a data file.
func (v Value) WithOrigin(origin *Origin) Value {
	v.origin = origin
	return v
}

// IsSecret reports whether v is a secret or holds one.
func (v Value) IsSecret() bool { return v.secret }

// Conceal gives v with everything in it secret, except the keys of maps.
func (v Value) Conceal() Value {
	switch v.kind {
	case UnknownKind:
		return v
	case ListKind:
		items := make([]Value, v.Len())
		for i, item := range v.Items() {
			items[i] = item.Conceal()
		}
		v.object = items
	case MapKind, RecordKind:
		entries := make([]Entry, v.Len())
		for i, entry := range v.Entries() {
			entries[i] = Entry{entry.Key, entry.Value.Conceal()}
		}
		v.object = entries
	}
	v.secret = true
	return v
}
