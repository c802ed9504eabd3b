package stdlib

import (
	"errors"
	"strings"
	"unicode/utf8"

	"tend/internal/lang/builtin"
	"tend/internal/model/types"
	"tend/internal/model/value"
)

func strSearchFuncs() []*builtin.Func {
	return []*builtin.Func{
		{
			Name: "split", Doc: "Cuts `s` at every `sep`. An empty `s` gives no parts. With `limit`, the last of at most that many parts holds the rest.",
			Example: `[str.split("a,b,,c", ","), str.split("k=v=w", "=", 2)]`, Gives: `[["a", "b", "", "c"], ["k", "v=w"]]`,
			Params: append(strParams("s", "sep"), optional("limit", types.Int, value.Int(0))), Result: strs, Call: linear(split),
		},
		{
			Name: "lines", Doc: "Cuts `s` into lines, without their ends (LF or CRLF). A final line end starts no further line.",
			Example: `str.lines("a\n\nb\n")`, Gives: `["a", "", "b"]`,
			Params: strParams("s"), Result: strs, Call: linear(lines),
		},
		{
			Name: "fields", Doc: "Cuts `s` at runs of white space.", Example: `str.fields(" a  b\tc\n")`, Gives: `["a", "b", "c"]`,
			Params: strParams("s"), Result: strs,
			Call: linear(func(c builtin.Context, args []value.Value) (value.Value, error) {
				return collect(c, strings.FieldsSeq(args[0].Str()))
			}),
		},
		{
			Name: "contains", Doc: "Tells whether `part` is in `s`.", Example: `str.contains("web01", "eb")`, Gives: `true`,
			Params: strParams("s", "part"), Result: types.Bool, Call: testText(strings.Contains),
		},
		{
			Name: "starts_with", Doc: "Tells whether `s` starts with `prefix`.", Example: `str.starts_with("web01", "web")`, Gives: `true`,
			Params: strParams("s", "prefix"), Result: types.Bool, Call: testText(strings.HasPrefix),
		},
		{
			Name: "ends_with", Doc: "Tells whether `s` ends with `suffix`.", Example: `str.ends_with("a.conf", ".conf")`, Gives: `true`,
			Params: strParams("s", "suffix"), Result: types.Bool, Call: testText(strings.HasSuffix),
		},
		{
			Name: "index", Doc: "Gives the position of the first `part` in `s`. It is absent if there is none.",
			Example: `[str.index("a=b", "="), str.index("ab", "=") ?? -1]`, Gives: `[1, -1]`,
			Params: strParams("s", "part"), Result: types.Int, Call: fallible(indexText),
		},
		{
			Name: "count", Doc: "Counts how often `part` is in `s`, without overlaps.", Example: `str.count("a.b.c", ".")`, Gives: `2`,
			Params: strParams("s", "part"), Result: types.Int,
			Call: pure(func(args []value.Value) value.Value {
				return value.Int(int64(strings.Count(args[0].Str(), args[1].Str())))
			}),
		},
	}
}

func testText(test func(s, part string) bool) call {
	return pure(func(args []value.Value) value.Value { return value.Bool(test(args[0].Str(), args[1].Str())) })
}

func split(c builtin.Context, args []value.Value) (value.Value, error) {
	s, sep, limit := args[0].Str(), args[1].Str(), args[2].Int()
	if limit < 0 {
		return value.Value{}, errors.New("limit cannot be negative; 0 means no limit")
	}
	if s == "" {
		return value.List(), nil
	}
	count := int64(strings.Count(s, sep)) + 1
	if limit > 0 {
		count = min(count, limit)
	}
	if err := afford(c, count, slotSize); err != nil {
		return value.Value{}, err
	}
	return value.Strs(strings.SplitN(s, sep, int(count))), nil
}

func lines(c builtin.Context, args []value.Value) (value.Value, error) {
	return collect(c, func(yield func(string) bool) {
		for line := range strings.Lines(args[0].Str()) {
			if !yield(withoutLineEnd(line)) {
				return
			}
		}
	})
}

func withoutLineEnd(line string) string {
	return strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
}

// collect makes a list of parts, and stops as soon as it would be too large.
func collect(c builtin.Context, parts func(yield func(string) bool)) (value.Value, error) {
	var items []value.Value
	for part := range parts {
		if err := c.Reserve(int64(len(items)) * slotSize); err != nil {
			return value.Value{}, err
		}
		items = append(items, value.Str(part))
	}
	return value.List(items...), c.Spend(int64(len(items)))
}

func indexText(args []value.Value) (value.Value, error) {
	before, _, found := strings.Cut(args[0].Str(), args[1].Str())
	if !found {
		return absent("%s is not in %s", args[1], args[0])
	}
	return value.Int(int64(utf8.RuneCountInString(before))), nil
}
