package eval

import (
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"tend/internal/lang/ir"
	"tend/internal/model/value"
)

var (
	errOverflow = errors.New("the result is out of range")
	errByZero   = errors.New("division by zero")
	errOperands = errors.New("the operator does not take these operands")
)

func unary(x *ir.Unary, v value.Value) value.Value {
	if v.Unknown() != nil {
		return v
	}
	if x.Op == "!" {
		return concealIf(v.IsSecret(), value.Bool(!v.Bool()))
	}
	negated, err := arithmetic("*", v, value.Int(-1))
	switch {
	case errors.Is(err, errOperands):
		return mismatch(x, v, "a number")
	case err != nil:
		return invalid(x, "%v", err)
	}
	return concealIf(v.IsSecret(), negated)
}

func (e *Evaluator) binary(x *ir.Binary, in scope) value.Value {
	left := e.eval(x.Left, in)
	u := left.Unknown()
	switch x.Op {
	case "??":
		if u != nil && u.Reason != value.Absent {
			return hiding(u, nil).Value()
		}
		if u == nil && !left.IsNull() {
			return left
		}
	case "&&", "||":
		if u != nil || left.Bool() == (x.Op == "||") {
			return left
		}
	default:
		return e.operate(x, left, e.eval(x.Right, in))
	}
	return concealIf(left.IsSecret(), e.eval(x.Right, in))
}

func (e *Evaluator) operate(x *ir.Binary, a, b value.Value) value.Value {
	if u := worse(a.Unknown(), b.Unknown()); u != nil {
		return u.Value()
	}
	if x.Op == "+" && a.Kind() == b.Kind() && (a.Kind() == value.StrKind || a.Kind() == value.ListKind) {
		return e.concatenate(x, a, b)
	}
	work := min(a.Size(), b.Size())
	if x.Op == "in" && b.Entries() == nil {
		work = b.Size()
	}
	if u := e.spend(x, work/bytesPerStep); u != nil {
		return u.Value()
	}
	v, err := apply(x.Op, a, b)
	switch {
	case errors.Is(err, errOperands):
		return blame(blame(unknown(value.Invalid, x, "cannot use %s on %s and %s", x.Op, describe(a), describe(b)), a), b).Value()
	case err != nil:
		return invalid(x, "%v", err)
	}
	// Whether a secret is there at all is no secret.
	return concealIf(a.IsSecret() && (!b.IsNull() || a.IsNull()) || b.IsSecret() && (!a.IsNull() || b.IsNull()), v)
}

func (e *Evaluator) concatenate(x *ir.Binary, a, b value.Value) value.Value {
	if u := e.reserve(x, a.Size()+b.Size()); u != nil {
		return u.Value()
	}
	if u := e.spend(x, int64(a.Len()+b.Len()+(len(a.Str())+len(b.Str()))/bytesPerStep)); u != nil {
		return u.Value()
	}
	if a.Kind() == value.ListKind {
		return value.List(slices.Concat(a.Items(), b.Items())...)
	}
	joined := concealIf(a.IsSecret() || b.IsSecret(), value.Str(a.Str()+b.Str()))
	if from := a.Origin(); from != nil && from.Literal {
		return joined.WithOrigin(from)
	}
	return joined
}

func apply(op string, a, b value.Value) (value.Value, error) {
	switch op {
	case "==", "!=":
		return value.Bool((value.Compare(a, b) == 0) == (op == "==")), nil
	case "in":
		return contains(b, a)
	case "<", "<=", ">", ">=":
		alike := a.Kind() == b.Kind() && (a.Kind() == value.StrKind || a.Kind() == value.DurationKind)
		if !alike && (!a.IsNumber() || !b.IsNumber()) {
			return value.Value{}, errOperands
		}
		order := value.Compare(a, b)
		return value.Bool(order < 0 && op[0] == '<' || order > 0 && op[0] == '>' || order == 0 && len(op) == 2), nil
	}
	return arithmetic(op, a, b)
}

func contains(container, item value.Value) (value.Value, error) {
	switch kind := container.Kind(); {
	case kind == value.ListKind:
		return value.Bool(slices.ContainsFunc(container.Items(), func(v value.Value) bool { return value.Compare(v, item) == 0 })), nil
	case kind == value.MapKind || kind == value.RecordKind:
		_, found := container.Get(item)
		return value.Bool(found), nil
	case kind == value.StrKind && item.Kind() == value.StrKind:
		return value.Bool(strings.Contains(container.Str(), item.Str())), nil
	}
	return value.Value{}, errOperands
}

func arithmetic(op string, a, b value.Value) (value.Value, error) {
	switch {
	case a.Kind() == value.IntKind && b.Kind() == value.IntKind:
		n, err := intArithmetic(op, a.Int(), b.Int())
		return value.Int(n), err
	case a.IsNumber() && b.IsNumber():
		f, err := floatArithmetic(op, a.Float(), b.Float())
		return value.Float(f), err
	case a.Kind() == value.DurationKind:
		return durationArithmetic(op, a.Duration(), b)
	case b.Kind() == value.DurationKind && op == "*":
		return durationArithmetic(op, b.Duration(), a)
	}
	return value.Value{}, errOperands
}

func durationArithmetic(op string, d time.Duration, b value.Value) (value.Value, error) {
	switch scales := op == "*" || op == "/"; {
	case b.Kind() == value.DurationKind && op == "/":
		n, err := intArithmetic(op, int64(d), int64(b.Duration()))
		return value.Int(n), err
	case b.Kind() == value.DurationKind && !scales, b.Kind() == value.IntKind && scales:
		n, err := intArithmetic(op, int64(d), int64(b.Duration())+b.Int())
		return value.Duration(time.Duration(n)), err
	case b.Kind() == value.FloatKind && scales:
		f, err := floatArithmetic(op, float64(d), b.Float())
		if math.Abs(f) >= math.MaxInt64 {
			err = errOverflow
		}
		return value.Duration(time.Duration(math.Round(f))), err
	}
	return value.Value{}, errOperands
}

func intArithmetic(op string, a, b int64) (int64, error) {
	var n int64
	var wrapped bool
	switch {
	case op == "+":
		n = a + b
		wrapped = (n > a) != (b > 0)
	case op == "-":
		n = a - b
		wrapped = (n < a) != (b > 0)
	case op == "*":
		n = a * b
		wrapped = a != 0 && (n/a != b || a == -1 && b == math.MinInt64)
	case b == 0:
		return 0, errByZero
	case op == "/":
		n, wrapped = a/b, a == math.MinInt64 && b == -1
	default:
		n = a % b
	}
	if wrapped {
		return 0, errOverflow
	}
	return n, nil
}

func floatArithmetic(op string, a, b float64) (float64, error) {
	var f float64
	switch {
	case op == "+":
		f = a + b
	case op == "-":
		f = a - b
	case op == "*":
		f = a * b
	case b == 0:
		return 0, errByZero
	case op == "/":
		f = a / b
	default:
		f = math.Mod(a, b)
	}
	if math.IsInf(f, 0) || math.IsNaN(f) {
		return 0, errOverflow
	}
	return f, nil
}
