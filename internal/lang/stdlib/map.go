package stdlib

import (
	"slices"

	"tend/internal/lang/builtin"
	"tend/internal/model/data"
	"tend/internal/model/types"
	"tend/internal/model/value"
)

func mapModule() builtin.Module {
	m, key := param("m", mapKV), param("key", typeK)
	maps := params(variadic("maps", types.Map(types.Any, types.Any)))
	entries := types.List(types.Record(field("key", typeK), field("value", typeV)))
	funcs := []*builtin.Func{
		{
			Name: "keys", Doc: "Lists the keys, in order.", Example: `map.keys({"b": 1, "a": 2})`, Gives: `["a", "b"]`,
			Params: params(m), Result: types.List(typeK),
			Call: eachEntry(func(e value.Entry) value.Value { return e.Key }),
		},
		{
			Name: "values", Doc: "Lists the values, in the order of their keys.", Example: `map.values({"b": 1, "a": 2})`, Gives: `[2, 1]`,
			Params: params(m), Result: types.List(typeV),
			Call: eachEntry(func(e value.Entry) value.Value { return e.Value }),
		},
		{
			Name: "entries", Doc: "Lists the keys with their values, in order.", Example: `map.entries({"a": 1})`, Gives: `[{key = "a", value = 1}]`,
			Params: params(m), Result: entries,
			Call: eachEntry(func(e value.Entry) value.Value {
				return value.Record(value.Field("key", e.Key), value.Field("value", e.Value))
			}),
		},
		{
			Name: "from_entries", Doc: "Makes a map from records of a key and a value. The last of equal keys wins.",
			Example: `map.from_entries([{key = s, value = len(s)} for s in ["a", "bc"]])`, Gives: `{"a": 1, "bc": 2}`,
			Params: params(param("entries", entries)), Result: mapKV, Call: pure(fromEntries),
		},
		{
			Name: "zip", Doc: "Makes a map from a list of keys and a list of as many values.",
			Example: `map.zip(["a", "b"], [1, 2])`, Gives: `{"a": 1, "b": 2}`,
			Params: params(param("keys", types.List(typeK)), param("values", types.List(typeV))), Result: mapKV, Call: fallible(zipMap),
		},
		{
			Name: "has", Doc: "Tells whether the map has `key`, as `in` does.", Example: `map.has({"a": 1}, "b")`, Gives: `false`,
			Params: params(m, key), Result: types.Bool, Call: hasKey,
		},
		{
			Name: "get", Doc: "Gives the value of `key`, or `default` if there is no such key.", Example: `map.get({"a": 1}, "b", 0)`, Gives: `0`,
			Params: params(m, key, param("default", typeV)), Result: typeV, Call: getKey,
		},
		{
			Name: "set", Doc: "Gives the map with `key` set to `value`.", Example: `map.set({"a": 1}, "b", 2)`, Gives: `{"a": 1, "b": 2}`,
			Params: params(m, key, param("value", typeV)), Result: mapKV,
			Call: pure(func(args []value.Value) value.Value {
				return value.Map(append(slices.Clone(args[0].Entries()), value.Entry{Key: args[1], Value: args[2]})...)
			}),
		},
		{
			Name: "pick", Doc: "Keeps only the given keys.", Example: `map.pick({"a": 1, "b": 2}, ["a", "c"])`, Gives: `{"a": 1}`,
			Params: params(m, param("keys", types.List(typeK))), Result: mapKV, Call: keepKeys(true),
		},
		{
			Name: "omit", Doc: "Drops the given keys.", Example: `map.omit({"a": 1, "b": 2}, ["a"])`, Gives: `{"b": 2}`,
			Params: params(m, param("keys", types.List(typeK))), Result: mapKV, Call: keepKeys(false),
		},
		{
			Name: "filter", Doc: "Keeps the entries that pass `test`.",
			Example: `map.filter({"a": 1, "b": 2}, fn(k: str, v: int) => v > 1)`, Gives: `{"b": 2}`,
			Params: params(m, param("test", types.Func(types.Bool, field("key", typeK), field("value", typeV)))),
			Result: mapKV, Call: linear(filterEntries),
		},
		{
			Name: "map_values", Doc: "Replaces each value with what `change` makes of it.",
			Example: `map.map_values({"a": 1}, fn(v: int) => v * 2)`, Gives: `{"a": 2}`,
			Params: params(m, param("change", types.Func(typeU, field("value", typeV)))),
			Result: types.Map(typeK, typeU), Call: linear(mapValues),
		},
		{
			Name: "merge", Doc: "Merges maps or records deeply; later ones win. Where both sides hold a map, those merge too. Anything else, lists and null included, is replaced.",
			Example: `map.merge({"web": {"port": 80, "workers": 2}}, {"web": {"port": 81}})`, Gives: `{"web": {"port": 81, "workers": 2}}`,
			Params: maps, Result: types.Any,
			Call: func(c builtin.Context, args []value.Value) (value.Value, error) {
				return mergeAll(c, args[0].Items(), nil)
			},
		},
		{
			Name: "merge_shallow", Doc: "Merges only the top level of maps or records: a later value replaces an earlier one whole.",
			Example: `map.merge_shallow({"web": {"workers": 2}}, {"web": {"port": 81}})`, Gives: `{"web": {"port": 81}}`,
			Params: maps, Result: types.Any, Call: pure(mergeShallow),
		},
	}
	for _, f := range funcs {
		f.Selects = true
	}
	return builtin.Module{Name: "map", Doc: "Maps. A record serves as a map with str keys.", Funcs: funcs}
}

func eachEntry(part func(value.Entry) value.Value) call {
	return func(c builtin.Context, args []value.Value) (value.Value, error) {
		items := make([]value.Value, args[0].Len())
		for i, entry := range args[0].Entries() {
			items[i] = part(entry)
		}
		return value.List(items...), afford(c, int64(len(items)), bytesPerStep)
	}
}

func entryValues(entries []value.Entry) []value.Value {
	values := make([]value.Value, len(entries))
	for i, entry := range entries {
		values[i] = entry.Value
	}
	return values
}

func fromEntries(args []value.Value) value.Value {
	entries := make([]value.Entry, args[0].Len())
	for i, record := range args[0].Items() {
		entries[i].Key, _ = record.Field("key")
		entries[i].Value, _ = record.Field("value")
	}
	return value.Map(entries...)
}

func zipMap(args []value.Value) (value.Value, error) {
	if err := sameLength(args[0], args[1]); err != nil {
		return value.Value{}, err
	}
	return value.Map(sortedByKey(args[1].Items(), args[0].Items())...), nil
}

func hasKey(_ builtin.Context, args []value.Value) (value.Value, error) {
	_, found := args[0].Get(args[1])
	return chosenBy(value.Bool(found), args[1]), nil
}

func getKey(_ builtin.Context, args []value.Value) (value.Value, error) {
	v, found := args[0].Get(args[1])
	if !found {
		v = args[2]
	}
	return chosenBy(v, args[1]), nil
}

func keepKeys(wanted bool) call {
	return pure(func(args []value.Value) value.Value {
		keys := sorted(args[1].Items())
		kept := slices.DeleteFunc(slices.Clone(args[0].Entries()), func(entry value.Entry) bool {
			_, named := slices.BinarySearchFunc(keys, entry.Key, value.Compare)
			return named != wanted
		})
		return chosenBy(value.Map(kept...), args[1])
	})
}

func filterEntries(c builtin.Context, args []value.Value) (value.Value, error) {
	var kept []value.Entry
	var verdicts []value.Value
	for _, entry := range args[0].Entries() {
		verdict, err := c.Apply(args[1], entry.Key, entry.Value)
		if err != nil {
			return value.Value{}, err
		}
		if verdicts = append(verdicts, verdict); verdict.Bool() {
			kept = append(kept, entry)
		}
	}
	return chosenBy(value.Map(kept...), verdicts...), nil
}

func mapValues(c builtin.Context, args []value.Value) (value.Value, error) {
	entries := slices.Clone(args[0].Entries())
	results, err := applyToEach(c, args[1], entryValues(entries))
	for i, result := range results {
		entries[i].Value = result
	}
	return value.Map(entries...), err
}

func mergeAll(c builtin.Context, layers []value.Value, joinLists func(base, over []value.Value) []value.Value) (value.Value, error) {
	if len(layers) == 0 {
		return value.Map(), nil
	}
	merged := layers[0]
	for _, layer := range layers[1:] {
		if err := c.Spend(int64(merged.Len()) + layer.Size()/bytesPerStep); err != nil {
			return value.Value{}, err
		}
		merged = data.Merge(merged, layer, joinLists)
	}
	return merged, c.Reserve(merged.Size())
}

func mergeShallow(args []value.Value) value.Value {
	var entries []value.Entry
	for _, m := range args[0].Items() {
		entries = append(entries, m.Entries()...)
	}
	return value.Map(entries...)
}
