package stdlib

import (
	"slices"

	"tend/internal/lang/builtin"
	"tend/internal/model/types"
	"tend/internal/model/value"
)

// listLambdaFuncs are the list functions that take a function.
func listLambdaFuncs() []*builtin.Func {
	items, item := param("items", listT), field("item", typeT)
	withTest := params(items, param("test", types.Func(types.Bool, item)))
	withKey := params(items, param("key", types.Func(typeK, item)))
	return []*builtin.Func{
		{
			Name: "map", Doc: "Gives what `change` makes of each item.", Example: `list.map([1, 2], fn(n: int) => n * 2)`, Gives: `[2, 4]`,
			Params: params(items, param("change", types.Func(typeU, item))), Result: types.List(typeU), Selects: true,
			Call: withResults(func(_, results []value.Value) value.Value { return value.List(results...) }),
		},
		{
			Name: "filter", Doc: "Keeps the items that pass `test`.", Example: `list.filter([1, 2, 3], fn(n: int) => n > 1)`, Gives: `[2, 3]`,
			Params: withTest, Result: listT, Selects: true, Call: withResults(filter),
		},
		{
			Name: "find", Doc: "Gives the first item that passes `test`. It is absent if none does.",
			Example: `list.find([1, 2, 3], fn(n: int) => n > 1)`, Gives: `2`,
			Params: withTest, Result: typeT, Selects: true, Call: find,
		},
		{
			Name: "any", Doc: "Tells whether some item passes `test`.", Example: `list.any([1, 2], fn(n: int) => n > 1)`, Gives: `true`,
			Params: withTest, Result: types.Bool, Selects: true, Call: quantify(true),
		},
		{
			Name: "all", Doc: "Tells whether every item passes `test`.", Example: `list.all([1, 2], fn(n: int) => n > 1)`, Gives: `false`,
			Params: withTest, Result: types.Bool, Selects: true, Call: quantify(false),
		},
		{
			Name: "sort_by", Doc: "Sorts by what `key` gives. Items with equal keys keep their order.",
			Example: `list.sort_by(["ccc", "a", "bb"], fn(s: str) => len(s))`, Gives: `["a", "bb", "ccc"]`,
			Params: withKey, Result: listT, Selects: true, Call: withResults(sortBy),
		},
		{
			Name: "group_by", Doc: "Makes a map from each `key` to the items that have it.",
			Example: `list.group_by(["ab", "c", "de"], fn(s: str) => len(s))`, Gives: `{1: ["c"], 2: ["ab", "de"]}`,
			Params: withKey, Result: types.Map(typeK, listT), Selects: true, Call: withResults(groupBy),
		},
		{
			Name: "reduce", Doc: "Folds a list into one value: `step` gets the result so far, at first `start`, and an item.",
			Example: `list.reduce([1, 2, 3], 10, fn(sum: int, n: int) => sum + n)`, Gives: `16`,
			Params: params(items, param("start", typeU), param("step", types.Func(typeU, field("result", typeU), item))),
			Result: typeU, Selects: true, Call: reduce,
		},
	}
}

// withResults applies the second argument to each item of the first, and hands both to finish.
func withResults(finish func(items, results []value.Value) value.Value) call {
	return linear(func(c builtin.Context, args []value.Value) (value.Value, error) {
		results, err := applyToEach(c, args[1], args[0].Items())
		if err != nil {
			return value.Value{}, err
		}
		return finish(args[0].Items(), results), nil
	})
}

func applyToEach(c builtin.Context, fn value.Value, items []value.Value) ([]value.Value, error) {
	results := make([]value.Value, len(items))
	var size int64
	for i, item := range items {
		result, err := c.Apply(fn, item)
		if err != nil {
			return nil, err
		}
		size += result.Size()
		if err := c.Reserve(size); err != nil {
			return nil, err
		}
		results[i] = result
	}
	return results, c.Spend(size / bytesPerStep)
}

func filter(items, verdicts []value.Value) value.Value {
	var kept []value.Value
	for i, item := range items {
		if verdicts[i].Bool() {
			kept = append(kept, item)
		}
	}
	return chosenBy(value.List(kept...), verdicts...)
}

// search tests items until one gives the wanted verdict, which is then the last of verdicts.
func search(c builtin.Context, items, test value.Value, wanted bool) (verdicts []value.Value, found bool, err error) {
	for _, item := range items.Items() {
		verdict, err := c.Apply(test, item)
		if err != nil {
			return nil, false, err
		}
		if verdicts = append(verdicts, verdict); verdict.Bool() == wanted {
			return verdicts, true, nil
		}
	}
	return verdicts, false, nil
}

func find(c builtin.Context, args []value.Value) (value.Value, error) {
	verdicts, found, err := search(c, args[0], args[1], true)
	if err != nil {
		return value.Value{}, err
	}
	if !found {
		return absent("no item passes the test")
	}
	return chosenBy(args[0].Items()[len(verdicts)-1], verdicts...), nil
}

// quantify gives decisive if some item's verdict is, and its opposite otherwise.
func quantify(decisive bool) call {
	return func(c builtin.Context, args []value.Value) (value.Value, error) {
		verdicts, found, err := search(c, args[0], args[1], decisive)
		return chosenBy(value.Bool(found == decisive), verdicts...), err
	}
}

func sortedByKey(items, keys []value.Value) []value.Entry {
	pairs := make([]value.Entry, len(items))
	for i, item := range items {
		pairs[i] = value.Entry{Key: keys[i], Value: item}
	}
	slices.SortStableFunc(pairs, func(a, b value.Entry) int { return value.Compare(a.Key, b.Key) })
	return pairs
}

func sortBy(items, keys []value.Value) value.Value {
	return chosenBy(value.List(entryValues(sortedByKey(items, keys))...), keys...)
}

func groupBy(items, keys []value.Value) value.Value {
	var groups []value.Entry
	for pairs := sortedByKey(items, keys); len(pairs) > 0; {
		size := 1
		for size < len(pairs) && value.Compare(pairs[0].Key, pairs[size].Key) == 0 {
			size++
		}
		groups = append(groups, value.Entry{Key: pairs[0].Key, Value: value.List(entryValues(pairs[:size])...)})
		pairs = pairs[size:]
	}
	return chosenBy(value.Map(groups...), keys...)
}

func reduce(c builtin.Context, args []value.Value) (result value.Value, err error) {
	result = args[1]
	for _, item := range args[0].Items() {
		if result, err = c.Apply(args[2], result, item); err != nil {
			break
		}
	}
	return result, err
}
