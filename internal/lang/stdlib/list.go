package stdlib

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"tend/internal/lang/builtin"
	"tend/internal/model/types"
	"tend/internal/model/value"
)

func listModule() builtin.Module {
	return builtin.Module{
		Name: "list", Doc: "Lists. To change or pick items, a comprehension also serves: `[f(x) for x in xs if c]`.",
		Funcs: slices.Concat(listShapeFuncs(), listSetFuncs(), listLambdaFuncs()),
	}
}

func listShapeFuncs() []*builtin.Func {
	items := param("items", listT)
	return []*builtin.Func{
		{
			Name: "first", Doc: "Gives the first item. It is absent if the list is empty.", Example: `list.first([3, 4])`, Gives: `3`,
			Params: params(items), Result: typeT, Selects: true, Call: itemAt(func(int) int { return 0 }),
		},
		{
			Name: "last", Doc: "Gives the last item. It is absent if the list is empty.", Example: `list.last([3, 4])`, Gives: `4`,
			Params: params(items), Result: typeT, Selects: true, Call: itemAt(func(length int) int { return length - 1 }),
		},
		{
			Name: "slice", Doc: "Gives the items from `start` up to, but not including, `end`. A negative position counts from the end.",
			Example: `[list.slice([1, 2, 3], 1), list.slice([1, 2, 3], 0, -1)]`, Gives: `[[2, 3], [1, 2]]`,
			Params: append(params(items), sliceParams()...), Result: listT, Selects: true, Call: pure(sliceList),
		},
		{
			Name: "reverse", Doc: "Reverses the order.", Example: `list.reverse([1, 2, 3])`, Gives: `[3, 2, 1]`,
			Params: params(items), Result: listT, Selects: true, Call: pure(reverse),
		},
		{
			Name: "concat", Doc: "Joins lists end to end.", Example: `list.concat([1], [2, 3], [4])`, Gives: `[1, 2, 3, 4]`,
			Params: params(variadic("lists", listT)), Result: listT, Selects: true, Call: pure(flatten),
		},
		{
			Name: "flatten", Doc: "Joins a list of lists into one list. It goes one level deep.",
			Example: `list.flatten([[1], [2, 3]])`, Gives: `[1, 2, 3]`,
			Params: params(param("lists", types.List(listT))), Result: listT, Selects: true, Call: pure(flatten),
		},
		{
			Name: "compact", Doc: "Drops the items that are null.", Example: `list.compact([1, null, 2])`, Gives: `[1, 2]`,
			Params: params(param("items", types.List(types.Optional(typeT)))), Result: listT, Selects: true,
			Call: pure(func(args []value.Value) value.Value {
				return value.List(slices.DeleteFunc(slices.Clone(args[0].Items()), value.Value.IsNull)...)
			}),
		},
		{
			Name: "chunk", Doc: "Cuts a list into lists of `size` items; the last may be shorter.",
			Example: `list.chunk([1, 2, 3], 2)`, Gives: `[[1, 2], [3]]`,
			Params: params(items, param("size", types.Int)), Result: types.List(listT), Selects: true, Call: fallible(chunk),
		},
		{
			Name: "enumerate", Doc: "Pairs each item with its position, from 0.",
			Example: `list.enumerate(["a"])`, Gives: `[{index = 0, value = "a"}]`,
			Params: params(items), Result: types.List(types.Record(field("index", types.Int), field("value", typeT))),
			Selects: true, Call: pure(enumerate),
		},
		{
			Name: "zip", Doc: "Pairs the items of two lists of one length.",
			Example: `list.zip(["a"], [1])`, Gives: `[{first = "a", second = 1}]`,
			Params: params(param("first", listT), param("second", types.List(typeU))),
			Result: types.List(types.Record(field("first", typeT), field("second", typeU))), Selects: true, Call: fallible(zip),
		},
	}
}

func listSetFuncs() []*builtin.Func {
	items := param("items", listT)
	pair := params(items, param("others", listT))
	return []*builtin.Func{
		{
			Name: "sort", Doc: "Sorts from least to greatest. Text is sorted by its bytes.",
			Example: `list.sort([10, 9, 2])`, Gives: `[2, 9, 10]`,
			Params: params(items), Result: listT,
			Call: sorting(func(args []value.Value) []value.Value { return sorted(args[0].Items()) }),
		},
		{
			Name: "unique", Doc: "Drops repeats, and keeps the order.", Example: `list.unique([2, 1, 2])`, Gives: `[2, 1]`,
			Params: params(items), Result: listT,
			Call: sorting(func(args []value.Value) []value.Value { return unique(args[0].Items()) }),
		},
		{
			Name: "union", Doc: "Gives the items of both lists, without repeats.", Example: `list.union([1, 2], [2, 3])`, Gives: `[1, 2, 3]`,
			Params: pair, Result: listT,
			Call: sorting(func(args []value.Value) []value.Value { return union(args[0].Items(), args[1].Items()) }),
		},
		{
			Name: "intersection", Doc: "Keeps the items that are also in `others`.", Example: `list.intersection([1, 2], [2, 3])`, Gives: `[2]`,
			Params: pair, Result: listT, Call: keepByMembership(true),
		},
		{
			Name: "difference", Doc: "Keeps the items that are not in `others`.", Example: `list.difference([1, 2], [2, 3])`, Gives: `[1]`,
			Params: pair, Result: listT, Call: keepByMembership(false),
		},
		{
			Name: "contains", Doc: "Tells whether `item` is in the list, as `in` does.", Example: `list.contains([1, 2], 2)`, Gives: `true`,
			Params: params(items, param("item", typeT)), Result: types.Bool,
			Call: pure(func(args []value.Value) value.Value { return value.Bool(position(args[0], args[1]) >= 0) }),
		},
		{
			Name: "index", Doc: "Gives the position of the first `item`. It is absent if there is none.",
			Example: `list.index(["a", "b"], "b")`, Gives: `1`,
			Params: params(items, param("item", typeT)), Result: types.Int,
			Call: fallible(func(args []value.Value) (value.Value, error) {
				if i := position(args[0], args[1]); i >= 0 {
					return value.Int(int64(i)), nil
				}
				return absent("%s is not in the list", args[1])
			}),
		},
	}
}

func itemAt(pick func(length int) int) call {
	return func(_ builtin.Context, args []value.Value) (value.Value, error) {
		if args[0].Len() == 0 {
			return absent("the list is empty")
		}
		return args[0].Items()[pick(args[0].Len())], nil
	}
}

func sliceParams() []builtin.Param {
	return params(param("start", types.Int), optional("end", types.Optional(types.Int), value.Null()))
}

// sliceBounds fits the arguments of sliceParams to a length.
func sliceBounds(length int, start, end value.Value) (from, to int) {
	fit := func(n int64) int {
		if n < 0 {
			n += int64(length)
		}
		return int(min(max(n, 0), int64(length)))
	}
	if end.IsNull() {
		return fit(start.Int()), length
	}
	return fit(start.Int()), max(fit(start.Int()), fit(end.Int()))
}

func sliceList(args []value.Value) value.Value {
	from, to := sliceBounds(args[0].Len(), args[1], args[2])
	return chosenBy(value.List(args[0].Items()[from:to:to]...), args[1:]...)
}

func reverse(args []value.Value) value.Value {
	items := slices.Clone(args[0].Items())
	slices.Reverse(items)
	return value.List(items...)
}

func flatten(args []value.Value) value.Value {
	var items []value.Value
	for _, list := range args[0].Items() {
		items = append(items, list.Items()...)
	}
	return value.List(items...)
}

func chunk(args []value.Value) (value.Value, error) {
	if args[1].Int() < 1 {
		return value.Value{}, errors.New("size must be at least 1")
	}
	var chunks []value.Value
	for items := range slices.Chunk(args[0].Items(), int(args[1].Int())) {
		chunks = append(chunks, value.List(items...))
	}
	return chosenBy(value.List(chunks...), args[1]), nil
}

func enumerate(args []value.Value) value.Value {
	pairs := make([]value.Value, args[0].Len())
	for i, item := range args[0].Items() {
		pairs[i] = value.Record(value.Field("index", value.Int(int64(i))), value.Field("value", item))
	}
	return value.List(pairs...)
}

func zip(args []value.Value) (value.Value, error) {
	if err := sameLength(args[0], args[1]); err != nil {
		return value.Value{}, err
	}
	pairs := make([]value.Value, args[0].Len())
	for i, item := range args[0].Items() {
		pairs[i] = value.Record(value.Field("first", item), value.Field("second", args[1].Items()[i]))
	}
	return value.List(pairs...), nil
}

func sameLength(a, b value.Value) error {
	if a.Len() != b.Len() {
		return fmt.Errorf("the lists differ in length: %d and %d", a.Len(), b.Len())
	}
	return nil
}

// sorting charges for sorting each argument.
func sorting(body func(args []value.Value) []value.Value) call {
	return linear(func(c builtin.Context, args []value.Value) (value.Value, error) {
		for _, arg := range args {
			if err := spendOnSort(c, arg); err != nil {
				return value.Value{}, err
			}
		}
		return value.List(body(args)...), nil
	})
}

func spendOnSort(c builtin.Context, list value.Value) error {
	return c.Spend(list.Size() / bytesPerStep * int64(bits.Len(uint(list.Len()))))
}

func sorted(items []value.Value) []value.Value {
	return slices.SortedStableFunc(slices.Values(items), value.Compare)
}

func unique(items []value.Value) []value.Value {
	ordered := sorted(items)
	taken := make([]bool, len(ordered))
	var kept []value.Value
	for _, item := range items {
		if first, _ := slices.BinarySearchFunc(ordered, item, value.Compare); !taken[first] {
			taken[first] = true
			kept = append(kept, item)
		}
	}
	return kept
}

func union(a, b []value.Value) []value.Value { return unique(slices.Concat(a, b)) }

func keepByMembership(wanted bool) call {
	return sorting(func(args []value.Value) []value.Value {
		others := sorted(args[1].Items())
		return slices.DeleteFunc(slices.Clone(args[0].Items()), func(item value.Value) bool {
			_, member := slices.BinarySearchFunc(others, item, value.Compare)
			return member != wanted
		})
	})
}

func position(list, item value.Value) int {
	return slices.IndexFunc(list.Items(), func(v value.Value) bool { return value.Compare(v, item) == 0 })
}
