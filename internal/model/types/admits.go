package types

import (
	"slices"

	"tend/internal/model/value"
)

// Admits reports whether v is of t's kind. It does not look inside a container.
func (t *Type) Admits(v value.Value) bool {
	switch kind := v.Kind(); t.Kind {
	case AnyKind, VarKind:
		return true
	case OptionalKind:
		return v.IsNull() || t.Elem.Admits(v)
	case UnionKind:
		return slices.ContainsFunc(t.Choices, func(choice *Type) bool { return choice.Admits(v) })
	case FloatKind:
		return v.IsNumber()
	case MapKind, RecordKind:
		return kind == value.MapKind || kind == value.RecordKind
	default:
		return kind == [...]value.Kind{
			NullKind: value.NullKind, BoolKind: value.BoolKind, IntKind: value.IntKind,
			StrKind: value.StrKind, DurationKind: value.DurationKind, RefKind: value.RefKind,
			ListKind: value.ListKind, FuncKind: value.FuncKind,
		}[t.Kind]
	}
}
