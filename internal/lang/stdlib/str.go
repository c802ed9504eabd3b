package stdlib

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"tend/internal/lang/builtin"
	"tend/internal/model/types"
	"tend/internal/model/value"
)

func strModule() builtin.Module {
	funcs := slices.Concat(strEditFuncs(), strSearchFuncs(), strConvertFuncs())
	return builtin.Module{Name: "str", Doc: "Text. Positions and widths count characters, from 0.", Funcs: funcs}
}

func strEditFuncs() []*builtin.Func {
	s := strParams("s")
	padding := params(param("s", types.Str), param("width", types.Int), optional("fill", types.Str, value.Str(" ")))
	return []*builtin.Func{
		{
			Name: "upper", Doc: "Turns every letter to upper case.", Example: `str.upper("web")`, Gives: `"WEB"`,
			Params: s, Result: types.Str, Call: mapText(strings.ToUpper),
		},
		{
			Name: "lower", Doc: "Turns every letter to lower case.", Example: `str.lower("WEB")`, Gives: `"web"`,
			Params: s, Result: types.Str, Call: mapText(strings.ToLower),
		},
		{
			Name: "capitalize", Doc: "Turns the first character to upper case.", Example: `str.capitalize("web tier")`, Gives: `"Web tier"`,
			Params: s, Result: types.Str, Call: mapText(capitalize),
		},
		{
			Name: "trim", Doc: "Removes white space, or else any of `chars`, from both ends.",
			Example: `[str.trim(" a b\n"), str.trim("/srv/", "/")]`, Gives: `["a b", "srv"]`,
			Params: params(param("s", types.Str), optional("chars", types.Optional(types.Str), value.Null())),
			Result: types.Str, Call: pure(trim),
		},
		{
			Name: "trim_prefix", Doc: "Removes `prefix` from the start, if it is there.",
			Example: `str.trim_prefix("v1.2", "v")`, Gives: `"1.2"`,
			Params: strParams("s", "prefix"), Result: types.Str, Call: editText(strings.TrimPrefix),
		},
		{
			Name: "trim_suffix", Doc: "Removes `suffix` from the end, if it is there.",
			Example: `str.trim_suffix("site.conf", ".conf")`, Gives: `"site"`,
			Params: strParams("s", "suffix"), Result: types.Str, Call: editText(strings.TrimSuffix),
		},
		{
			Name: "chomp", Doc: "Removes the line ends at the end.", Example: `str.chomp("a \n")`, Gives: `"a "`,
			Params: s, Result: types.Str, Call: mapText(func(s string) string { return strings.TrimRight(s, "\r\n") }),
		},
		{
			Name: "replace", Doc: "Replaces every `old` with `new`. For patterns, see `regex.replace`.",
			Example: `str.replace("a.b.c", ".", "-")`, Gives: `"a-b-c"`,
			Params: strParams("s", "old", "new"), Result: types.Str, Call: linear(replace),
		},
		{
			Name: "repeat", Doc: "Repeats `s` `count` times.", Example: `str.repeat("=", 3)`, Gives: `"==="`,
			Params: params(param("s", types.Str), param("count", types.Int)), Result: types.Str, Call: repeat,
		},
		{
			Name: "pad_left", Doc: "Adds `fill` at the start until `s` is `width` characters long.",
			Example: `str.pad_left("7", 3, "0")`, Gives: `"007"`,
			Params: padding, Result: types.Str, Call: pad(func(s, fill string) string { return fill + s }),
		},
		{
			Name: "pad_right", Doc: "Adds `fill` at the end until `s` is `width` characters long.",
			Example: `str.pad_right("ab", 4)`, Gives: `"ab  "`,
			Params: padding, Result: types.Str, Call: pad(func(s, fill string) string { return s + fill }),
		},
		{
			Name: "indent", Doc: "Puts `spaces` spaces before every line that is not empty.",
			Example: `str.indent("a\n\nb\n", 2)`, Gives: `"  a\n\n  b\n"`,
			Params: params(param("s", types.Str), param("spaces", types.Int)), Result: types.Str, Call: linear(indent),
		},
		{
			Name: "slice", Doc: "Gives the characters from `start` up to, but not including, `end`. A negative position counts from the end.",
			Example: `[str.slice("web01", 0, 3), str.slice("web01", -2)]`, Gives: `["web", "01"]`,
			Params: append(strParams("s"), sliceParams()...), Result: types.Str, Call: pure(sliceText),
		},
		{
			Name: "join", Doc: "Joins scalars into one str, with `sep` between them.",
			Example: `str.join(["a", "b"], ", ")`, Gives: `"a, b"`,
			Params: params(param("items", types.List(types.Any)), optional("sep", types.Str, value.Str(""))),
			Result: types.Str, Call: linear(join),
		},
	}
}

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

func editText(edit func(s, part string) string) call {
	return pure(func(args []value.Value) value.Value { return value.Str(edit(args[0].Str(), args[1].Str())) })
}

func testText(test func(s, part string) bool) call {
	return pure(func(args []value.Value) value.Value { return value.Bool(test(args[0].Str(), args[1].Str())) })
}

func capitalize(s string) string {
	first, size := utf8.DecodeRuneInString(s)
	if first == utf8.RuneError {
		return s
	}
	return string(unicode.ToTitle(first)) + s[size:]
}

func trim(args []value.Value) value.Value {
	if args[1].IsNull() {
		return value.Str(strings.TrimSpace(args[0].Str()))
	}
	// A set, because strings.Trim scans its cutset once for each character.
	cut := map[rune]bool{}
	for _, r := range args[1].Str() {
		cut[r] = true
	}
	return value.Str(strings.TrimFunc(args[0].Str(), func(r rune) bool { return cut[r] }))
}

func replace(c builtin.Context, args []value.Value) (value.Value, error) {
	s, old, replacement := args[0].Str(), args[1].Str(), args[2].Str()
	if err := afford(c, int64(strings.Count(s, old)), int64(len(replacement))); err != nil {
		return value.Value{}, err
	}
	return value.Str(strings.ReplaceAll(s, old, replacement)), nil
}

func repeat(c builtin.Context, args []value.Value) (value.Value, error) {
	s, count := args[0].Str(), args[1].Int()
	if count < 0 {
		return value.Value{}, fmt.Errorf("cannot repeat %d times", count)
	}
	if err := afford(c, count, int64(len(s))); err != nil {
		return value.Value{}, err
	}
	return value.Str(strings.Repeat(s, int(count))), nil
}

func pad(attach func(s, fill string) string) call {
	return linear(func(c builtin.Context, args []value.Value) (value.Value, error) {
		s, fill := args[0].Str(), args[2].Str()
		if utf8.RuneCountInString(fill) != 1 {
			return value.Value{}, fmt.Errorf("fill must be one character, not %s", args[2])
		}
		missing := max(max(args[1].Int(), 0)-int64(utf8.RuneCountInString(s)), 0)
		if err := afford(c, missing, int64(len(fill))); err != nil {
			return value.Value{}, err
		}
		return value.Str(attach(s, strings.Repeat(fill, int(missing)))), nil
	})
}

func indent(c builtin.Context, args []value.Value) (value.Value, error) {
	s, spaces := args[0].Str(), args[1].Int()
	if spaces < 0 {
		return value.Value{}, fmt.Errorf("cannot indent by %d spaces", spaces)
	}
	if err := afford(c, spaces, int64(strings.Count(s, "\n")+1)); err != nil {
		return value.Value{}, err
	}
	margin := strings.Repeat(" ", int(spaces))
	var out strings.Builder
	for line := range strings.Lines(s) {
		if withoutLineEnd(line) != "" {
			out.WriteString(margin)
		}
		out.WriteString(line)
	}
	return value.Str(out.String()), nil
}

func sliceText(args []value.Value) value.Value {
	s := args[0].Str()
	start, end := sliceBounds(utf8.RuneCountInString(s), args[1], args[2])
	s = s[offsetOf(s, start):]
	return value.Str(s[:offsetOf(s, end-start)])
}

// offsetOf gives the byte at which character n starts.
func offsetOf(s string, n int) int {
	for offset := range s {
		if n == 0 {
			return offset
		}
		n--
	}
	return len(s)
}

func join(c builtin.Context, args []value.Value) (value.Value, error) {
	parts, err := scalarTexts(args[0])
	if err != nil {
		return value.Value{}, err
	}
	if err := afford(c, int64(len(parts)), int64(len(args[1].Str()))); err != nil {
		return value.Value{}, err
	}
	return value.Str(strings.Join(parts, args[1].Str())), nil
}

// scalarTexts gives the items of a list as interpolation writes them.
func scalarTexts(list value.Value) ([]string, error) {
	parts := make([]string, list.Len())
	for i, item := range list.Items() {
		text, ok := item.Text()
		if !ok {
			return nil, fmt.Errorf("item %d is a %s, which cannot be written as text", i, item.Kind())
		}
		parts[i] = text
	}
	return parts, nil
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
