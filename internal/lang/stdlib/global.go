package stdlib

import (
	"errors"
	"unicode/utf8"

	"tend/internal/lang/builtin"
	"tend/internal/model/types"
	"tend/internal/model/value"
)

func globalModule(others []builtin.Module) builtin.Module {
	return builtin.Module{Doc: "Built-ins that need no prefix.", Funcs: []*builtin.Func{
		{
			Name: "len", Doc: "Counts the characters of a str, the items of a list or the entries of a map.",
			Example: `len("héllo") + len([1, 2])`, Gives: `7`,
			Params: params(param("x", types.Union(types.Str, types.List(types.Any), types.Map(types.Any, types.Any)))),
			Result: types.Int, Selects: true, Call: length,
		},
		{
			Name: "range", Doc: "Lists the ints from `start` up to, but not including, `stop`. With one argument it counts from 0 up to that.",
			Example: `[range(3), range(1, 4), range(10, 0, -5)]`, Gives: `[[0, 1, 2], [1, 2, 3], [10, 5]]`,
			Params: params(param("start", types.Int), optional("stop", types.Optional(types.Int), value.Null()),
				optional("step", types.Int, value.Int(1))),
			Result: types.List(types.Int), Call: intRange,
		},
		{
			Name: "fail", Doc: "Is an error with this message, in place of a value of any type. As a statement, use `assert`.",
			Example: `{"http": 80}["http"] ?? fail("no port for http")`, Gives: `80`,
			Params: strParams("message"), Result: typeT, Fails: true,
			Call: func(_ builtin.Context, args []value.Value) (value.Value, error) {
				return value.Value{}, value.Unknownf(value.Invalid, "%.2000s", args[0].Str())
			},
		},
		templateFunc(others),
	}}
}

// length keeps the length of a secret str secret; how many secrets a list holds is not.
func length(c builtin.Context, args []value.Value) (value.Value, error) {
	x := args[0]
	if x.Kind() != value.StrKind {
		return value.Int(int64(x.Len())), nil
	}
	n := value.Int(int64(utf8.RuneCountInString(x.Str())))
	if x.IsSecret() {
		n = n.Conceal()
	}
	return n, c.Spend(x.Size() / bytesPerStep)
}

func intRange(c builtin.Context, args []value.Value) (value.Value, error) {
	start, stop, step := args[0].Int(), args[1].Int(), args[2].Int()
	if args[1].IsNull() {
		start, stop = 0, start
	}
	// Unsigned arithmetic, because the distance between two ints may not fit in one.
	var count uint64
	switch {
	case step == 0:
		return value.Value{}, errors.New("the step of a range cannot be 0")
	case step > 0 && start < stop:
		count = (uint64(stop-start)-1)/uint64(step) + 1
	case step < 0 && start > stop:
		count = (uint64(start-stop)-1)/uint64(-step) + 1
	}
	if err := afford(c, int64(min(count, 1<<62)), slotSize); err != nil {
		return value.Value{}, err
	}
	items := make([]value.Value, count)
	for i := range items {
		items[i] = value.Int(start + int64(i)*step)
	}
	return value.List(items...), nil
}
