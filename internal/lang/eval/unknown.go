package eval

import (
	"strings"

	"tend/internal/lang/ir"
	"tend/internal/model/diag"
	"tend/internal/model/value"
)

// FlagHint starts the hint of a missing variable or label, and tells it from other missing keys.
const FlagHint = "pass it with --"

func unknown(reason value.Reason, at ir.Expr, format string, args ...any) *value.Unknown {
	return &value.Unknown{Reason: reason, Diagnostic: diag.Errorf(at.Where(), format, args...)}
}

func invalid(at ir.Expr, format string, args ...any) value.Value {
	return unknown(value.Invalid, at, format, args...).Value()
}

// located gives u a place, if it has none.
func located(u *value.Unknown, at ir.Expr) *value.Unknown {
	if !u.Span.IsZero() {
		return u
	}
	placed := *u
	placed.Span = at.Where()
	return &placed
}

// worse picks the unknown that says more; either may be nil. Absent comes
// last, so that ?? never hides a part that has failed or has yet to arrive.
func worse(a, b *value.Unknown) *value.Unknown {
	rank := [...]int{value.Absent: 0, value.Pending: 1, value.Unavailable: 2, value.Invalid: 3}
	if a == nil || b != nil && rank[b.Reason] > rank[a.Reason] {
		a, b = b, a
	}
	if b == nil || a.Reason != value.Pending || a.Hides != nil {
		return a
	}
	if b.Reason == value.Absent {
		return hiding(a, b)
	}
	return hiding(a, b.Hides)
}

// hiding gives u as it is when absent, which may be nil, lies behind it.
func hiding(u, absent *value.Unknown) *value.Unknown {
	if u.Hides == absent {
		return u
	}
	changed := *u
	changed.Hides = absent
	return &changed
}

// uncaught gives what an unknown means once no ?? can catch it: what the program itself lacks is an error.
// A static evaluation waits for nothing, so it looks behind what is pending.
func (e *Evaluator) uncaught(u *value.Unknown) *value.Unknown {
	if e.static && u != nil && u.Hides != nil {
		u = u.Hides
	}
	if u == nil || u.Reason != value.Absent || u.External {
		return u
	}
	settled := *u
	settled.Reason = value.Invalid
	if e.static && strings.HasPrefix(u.Hint, FlagHint) {
		settled.Reason = value.Pending
	}
	return &settled
}

// blame adds to an error the data file and key that a value came from.
func blame(u *value.Unknown, v value.Value) *value.Unknown {
	u.Message += v.Origin().Mention()
	return u
}

// mismatch reports a value that is not what its use needs.
func mismatch(at ir.Expr, v value.Value, want string) value.Value {
	return blame(unknown(value.Invalid, at, "expected %s, found %s", want, describe(v)), v).Value()
}

func describe(v value.Value) string {
	if _, scalar := v.Text(); scalar {
		return v.Kind().String() + " " + v.String()
	}
	return v.Kind().String()
}

// concealIf makes v secret if it was chosen by, or computed from, a secret.
func concealIf(secret bool, v value.Value) value.Value {
	if secret {
		return v.Conceal()
	}
	return v
}
