// Package types describes the static types of values, resource fields and functions.
package types

import "strings"

// Kind tells which sort of type a Type is.
type Kind uint8

// The kinds of type.
const (
	AnyKind Kind = iota
	NullKind
	BoolKind
	IntKind
	FloatKind
	StrKind
	DurationKind
	RefKind
	ListKind
	MapKind
	RecordKind
	FuncKind
	OptionalKind
	// UnionKind and VarKind appear only in the signatures of kinds and built-ins.
	UnionKind
	VarKind
)

// Type is an immutable static type.
type Type struct {
	Kind Kind
	// Name is a named type's name, or a type variable's.
	Name string
	// Key is a map's key type.
	Key *Type
	// Elem is a list's item, a map's value, an optional's inner type or a function's result.
	Elem *Type
	// Fields are a record's fields or a function's parameters.
	Fields []Field
	// Choices are a union's alternatives.
	Choices []*Type
}

// Field is a record's field or a function's parameter.
type Field struct {
	Name string
	Type *Type
	// Optional is set when it may be left out.
	Optional bool
}

// The types that have no parts.
var (
	Any      = &Type{Kind: AnyKind}
	Null     = &Type{Kind: NullKind}
	Bool     = &Type{Kind: BoolKind}
	Int      = &Type{Kind: IntKind}
	Float    = &Type{Kind: FloatKind}
	Str      = &Type{Kind: StrKind}
	Duration = &Type{Kind: DurationKind}
	Ref      = &Type{Kind: RefKind}
)

// List is list[elem].
func List(elem *Type) *Type { return &Type{Kind: ListKind, Elem: elem} }

// Map is map[key, elem].
func Map(key, elem *Type) *Type { return &Type{Kind: MapKind, Key: key, Elem: elem} }

// Record is {name: type, …}.
func Record(fields ...Field) *Type { return &Type{Kind: RecordKind, Fields: fields} }

// Func is fn(params…) -> result.
func Func(result *Type, params ...Field) *Type {
	return &Type{Kind: FuncKind, Elem: result, Fields: params}
}

// Optional is elem?.
func Optional(elem *Type) *Type {
	if elem.Kind == OptionalKind || elem.Kind == NullKind || elem.Kind == AnyKind {
		return elem
	}
	return &Type{Kind: OptionalKind, Elem: elem}
}

// Union accepts any one of choices.
func Union(choices ...*Type) *Type { return &Type{Kind: UnionKind, Choices: choices} }

// Var stands for one type throughout a built-in's signature.
func Var(name string) *Type { return &Type{Kind: VarKind, Name: name} }

// String gives the type as a program spells it.
func (t *Type) String() string {
	if t.Name != "" {
		return t.Name
	}
	switch t.Kind {
	case ListKind:
		return "list[" + t.Elem.String() + "]"
	case MapKind:
		return "map[" + t.Key.String() + ", " + t.Elem.String() + "]"
	case RecordKind:
		return "{" + join(t.Fields, ", ", func(f Field) string { return f.Name + ": " + f.Type.String() }) + "}"
	case FuncKind:
		return "fn(" + join(t.Fields, ", ", func(f Field) string { return f.Type.String() }) + ") -> " + t.Elem.String()
	case OptionalKind:
		return t.Elem.String() + "?"
	case UnionKind:
		return join(t.Choices, " or ", (*Type).String)
	}
	return [...]string{"any", "null", "bool", "int", "float", "str", "duration", "ref"}[t.Kind]
}

func join[T any](parts []T, separator string, text func(T) string) string {
	texts := make([]string, len(parts))
	for i, part := range parts {
		texts[i] = text(part)
	}
	return strings.Join(texts, separator)
}
