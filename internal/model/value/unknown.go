package value

import (
	"fmt"
	"slices"

	"tend/internal/model/diag"
)

// Reason tells why a value is unknown.
type Reason uint8

const (
	// Pending means that an input has not arrived yet.
	Pending Reason = iota
	// Absent means that there is definitely no such file, key or index. Only this yields to ??.
	Absent
	// Unavailable means that an input could not be read, or that its resource failed.
	Unavailable
	// Invalid means that the program met a value it cannot work with.
	Invalid
)

// Unknown stands in for a value that could not be computed. Containers never
// hold one: an unknown part makes the whole unknown. It is also an error, so
// that Go code can pass it on.
type Unknown struct {
	Reason Reason
	diag.Diagnostic
	// External is set by the evaluator on what an input gave, as opposed to what the program computed.
	External bool
	// Hides is set by the evaluator on a pending value that will be absent once it has arrived.
	Hides *Unknown
}

// Unknownf makes an Unknown with no position; the evaluator adds the one where it surfaces.
func Unknownf(reason Reason, format string, args ...any) *Unknown {
	return &Unknown{Reason: reason, Diagnostic: diag.Diagnostic{Message: fmt.Sprintf(format, args...)}}
}

func (u *Unknown) Error() string { return u.String() }

// Value wraps u as a value.
func (u *Unknown) Value() Value { return Value{kind: UnknownKind, object: u} }

// Equal reports whether both have the same reason, words and places. Either may be nil.
func (u *Unknown) Equal(other *Unknown) bool {
	if u == nil || other == nil {
		return u == other
	}
	return u.Reason == other.Reason && u.External == other.External && u.Span == other.Span && u.Message == other.Message &&
		u.Hint == other.Hint && slices.Equal(u.Notes, other.Notes) && u.Hides.Equal(other.Hides)
}

// Unknown tells why v is unknown, or is nil if v is known.
func (v Value) Unknown() *Unknown {
	u, _ := v.object.(*Unknown)
	return u
}
