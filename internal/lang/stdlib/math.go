package stdlib

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"tend/internal/lang/builtin"
	"tend/internal/model/types"
	"tend/internal/model/value"
)

func mathModule() builtin.Module {
	x := params(param("x", types.Float))
	several := params(param("first", typeT), variadic("others", typeT))
	return builtin.Module{Name: "math", Doc: "Numbers. A result that no int or float can hold is an error.", Funcs: []*builtin.Func{
		{
			Name: "min", Doc: "Gives the least of some numbers or durations.", Example: `math.min(3, 1, 2)`, Gives: `1`,
			Params: several, Result: typeT, Call: extreme(slices.MinFunc),
		},
		{
			Name: "max", Doc: "Gives the greatest of some numbers or durations.", Example: `math.max(30s, 1m)`, Gives: `1m`,
			Params: several, Result: typeT, Call: extreme(slices.MaxFunc),
		},
		{
			Name: "clamp", Doc: "Keeps a number or duration between `low` and `high`.", Example: `math.clamp(64, 2, 16)`, Gives: `16`,
			Params: params(param("x", typeT), param("low", typeT), param("high", typeT)), Result: typeT, Call: fallible(clamp),
		},
		{
			Name: "abs", Doc: "Drops the sign of a number or duration.", Example: `math.abs(-3)`, Gives: `3`,
			Params: params(param("x", typeT)), Result: typeT, Call: fallible(abs),
		},
		{
			Name: "sum", Doc: "Adds up a list of numbers or of durations.", Example: `math.sum([1, 2, 3])`, Gives: `6`,
			Params: params(param("items", listT)), Result: typeT, Call: linear(sum),
		},
		{
			Name: "floor", Doc: "Rounds down to an int.", Example: `math.floor(2.7)`, Gives: `2`,
			Params: x, Result: types.Int, Call: rounding(math.Floor),
		},
		{
			Name: "ceil", Doc: "Rounds up to an int.", Example: `math.ceil(2.1)`, Gives: `3`,
			Params: x, Result: types.Int, Call: rounding(math.Ceil),
		},
		{
			Name: "round", Doc: "Rounds to the nearest int, and halves away from zero.", Example: `math.round(2.5)`, Gives: `3`,
			Params: x, Result: types.Int, Call: rounding(math.Round),
		},
		{
			Name: "to_int", Doc: "Drops the fraction.", Example: `math.to_int(-2.7)`, Gives: `-2`,
			Params: x, Result: types.Int, Call: rounding(math.Trunc),
		},
		{
			Name: "to_float", Doc: "Makes a float of an int.", Example: `math.to_float(1) / 2.0`, Gives: `0.5`,
			Params: x, Result: types.Float, Call: pure(func(args []value.Value) value.Value { return value.Float(args[0].Float()) }),
		},
		{
			Name: "pow", Doc: "Raises `x` to the power `y`.", Example: `math.pow(2, 10)`, Gives: `1024.0`,
			Params: params(x[0], param("y", types.Float)), Result: types.Float,
			Call: fallible(func(args []value.Value) (value.Value, error) {
				return finite(math.Pow(args[0].Float(), args[1].Float()))
			}),
		},
		{
			Name: "sqrt", Doc: "Gives the square root.", Example: `math.sqrt(9)`, Gives: `3.0`,
			Params: x, Result: types.Float,
			Call: fallible(func(args []value.Value) (value.Value, error) { return finite(math.Sqrt(args[0].Float())) }),
		},
		{
			Name: "log", Doc: "Gives the logarithm of `x` to `base`.", Example: `math.log(8, 2)`, Gives: `3.0`,
			Params: params(x[0], param("base", types.Float)), Result: types.Float,
			Call: fallible(func(args []value.Value) (value.Value, error) {
				return finite(math.Log2(args[0].Float()) / math.Log2(args[1].Float()))
			}),
		},
	}}
}

var errOverflow = errors.New("the result is too large for an int")

func finite(f float64) (value.Value, error) {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return value.Value{}, errors.New("the result is not a finite number")
	}
	return value.Float(f), nil
}

// checkAmounts accepts all numbers or all durations, which no signature can say.
func checkAmounts(amounts []value.Value) error {
	for _, v := range amounts {
		if !v.IsNumber() && v.Kind() != value.DurationKind {
			return fmt.Errorf("expected a number or a duration, not a %s", v.Kind())
		}
		if v.IsNumber() != amounts[0].IsNumber() {
			return errors.New("numbers and durations cannot be mixed")
		}
	}
	return nil
}

func extreme(pick func([]value.Value, func(a, b value.Value) int) value.Value) call {
	return fallible(func(args []value.Value) (value.Value, error) {
		amounts := slices.Concat(args[:1], args[1].Items())
		return pick(amounts, value.Compare), checkAmounts(amounts)
	})
}

func clamp(args []value.Value) (value.Value, error) {
	if err := checkAmounts(args); err != nil {
		return value.Value{}, err
	}
	if value.Compare(args[1], args[2]) > 0 {
		return value.Value{}, fmt.Errorf("low (%s) is above high (%s)", args[1], args[2])
	}
	return sorted(args)[1], nil
}

func abs(args []value.Value) (value.Value, error) {
	switch x := args[0]; {
	case x.Kind() == value.FloatKind:
		return value.Float(math.Abs(x.Float())), nil
	case x.Kind() == value.DurationKind:
		return value.Duration(x.Duration().Abs()), nil
	case x.Int() == math.MinInt64:
		return value.Value{}, errOverflow
	default:
		return value.Int(max(x.Int(), -x.Int())), checkAmounts(args)
	}
}

func sum(c builtin.Context, args []value.Value) (value.Value, error) {
	items := args[0].Items()
	if err := checkAmounts(items); err != nil {
		return value.Value{}, err
	}
	// Only its type tells what an empty list adds up to.
	kind := c.Result().Kind
	if kind == types.FloatKind || slices.ContainsFunc(items, func(v value.Value) bool { return v.Kind() == value.FloatKind }) {
		var total float64
		for _, item := range items {
			total += item.Float()
		}
		return finite(total)
	}
	var total int64
	for _, item := range items {
		n := item.Int() + int64(item.Duration())
		if (total+n > total) != (n > 0) {
			return value.Value{}, errOverflow
		}
		total += n
	}
	if kind == types.DurationKind || len(items) > 0 && !items[0].IsNumber() {
		return value.Duration(time.Duration(total)), nil
	}
	return value.Int(total), nil
}

func rounding(round func(float64) float64) call {
	return fallible(func(args []value.Value) (value.Value, error) {
		if f := round(args[0].Float()); f >= math.MinInt64 && f < math.MaxInt64 {
			return value.Int(int64(f)), nil
		}
		return value.Value{}, errOverflow
	})
}
