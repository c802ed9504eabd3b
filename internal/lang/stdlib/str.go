package stdlib

import (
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

func editText(edit func(s, part string) string) call {
	return pure(func(args []value.Value) value.Value { return value.Str(edit(args[0].Str(), args[1].Str())) })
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
