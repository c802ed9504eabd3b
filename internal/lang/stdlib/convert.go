package stdlib

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"

	"tend/internal/lang/builtin"
	"tend/internal/model/types"
	"tend/internal/model/value"
	"tend/internal/model/versions"
)

// strConvertFuncs are the str functions that turn text into other values, and back.
func strConvertFuncs() []*builtin.Func {
	s := strParams("s")
	return []*builtin.Func{
		{
			Name: "format", Doc: "Fills in a printf pattern. It knows `%s` and `%v` (any scalar), `%q` (quoted), `%d %b %o %x %X %c` (int), `%f %e %g` (number), `%t` (bool) and `%%`, with flags, width and precision. A wrong type or number of arguments is an error.",
			Example: `str.format("%-5s %03d %.1f%%", "web", 7, 99.44)`, Gives: `"web   007 99.4%"`,
			Params: params(param("format", types.Str), variadic("args", types.Any)), Result: types.Str, Call: linear(format),
		},
		{
			Name: "from", Doc: "Writes a scalar as interpolation does.", Example: `str.from(90s)`, Gives: `"1m30s"`,
			Params: params(param("x", types.Union(types.Str, types.Bool, types.Int, types.Float, types.Duration))), Result: types.Str,
			Call: pure(func(args []value.Value) value.Value {
				text, _ := args[0].Text()
				return value.Str(text)
			}),
		},
		{
			Name: "to_int", Doc: "Reads an int. White space around it is ignored, here and in the other `to_` functions.",
			Example: `[str.to_int("42\n"), str.to_int("0644", 8)]`, Gives: `[42, 420]`,
			Params: params(s[0], optional("base", types.Int, value.Int(10))), Result: types.Int, Call: fallible(toInt),
		},
		{
			Name: "to_float", Doc: "Reads a float.", Example: `str.to_float("0.75")`, Gives: `0.75`,
			Params: s, Result: types.Float, Call: parsing("a number", parseFloat),
		},
		{
			Name: "to_bool", Doc: "Reads true, yes, on or 1, and false, no, off or 0, in any case.", Example: `str.to_bool("Yes")`, Gives: `true`,
			Params: s, Result: types.Bool, Call: parsing("true, yes, on, 1, false, no, off or 0", parseBool),
		},
		{
			Name: "to_duration", Doc: "Reads a duration in ns, us, ms, s, m, h or d.", Example: `str.to_duration("1d12h")`, Gives: `36h`,
			Params: s, Result: types.Duration, Call: parsing("a duration such as 30s or 1h30m", parseDuration),
		},
		{
			Name: "to_bytes", Doc: "Reads a size as a number of bytes. K, M, G, T and Ki, KiB and so on count in 1024s; KB, MB, GB and TB in 1000s.",
			Example: `[str.to_bytes("1.5K"), str.to_bytes("2 MB")]`, Gives: `[1536, 2000000]`,
			Params: s, Result: types.Int, Call: parsing("a size such as 512M or 2 GB", parseBytes),
		},
		{
			Name: "compare_versions", Doc: "Gives -1, 0 or 1 as version `a` is older than, the same as or newer than `b`. It orders as dpkg does: runs of digits by value, and `~` before everything.",
			Example: `[str.compare_versions("1.10", "1.9"), str.compare_versions("2.0~rc1", "2.0")]`, Gives: `[1, -1]`,
			Params: strParams("a", "b"), Result: types.Int,
			Call: pure(func(args []value.Value) value.Value {
				return value.Int(int64(versions.Compare(args[0].Str(), args[1].Str())))
			}),
		},
	}
}

func format(c builtin.Context, args []value.Value) (value.Value, error) {
	var out strings.Builder
	rest, operands := args[0].Str(), args[1].Items()
	for {
		before, after, found := strings.Cut(rest, "%")
		if out.WriteString(before); !found {
			break
		}
		modifiers := len(after) - len(strings.TrimLeft(after, "+-# 0123456789."))
		if modifiers == len(after) {
			return value.Value{}, errors.New("the format ends in the middle of a % verb; write %% for a percent sign")
		}
		verb := "%" + after[:modifiers+1]
		if rest = after[modifiers+1:]; verb == "%%" {
			out.WriteByte('%')
			continue
		}
		if len(operands) == 0 {
			return value.Value{}, fmt.Errorf("there is no argument left for %s", verb)
		}
		text, err := formatOne(verb, operands[0])
		if err = cmp.Or(err, c.Reserve(int64(out.Len()+len(text)))); err != nil {
			return value.Value{}, err
		}
		out.WriteString(text)
		operands = operands[1:]
	}
	if len(operands) > 0 {
		return value.Value{}, fmt.Errorf("the format uses %d arguments, but got %d", args[1].Len()-len(operands), args[1].Len())
	}
	return value.Str(out.String()), c.Spend(int64(out.Len()) / bytesPerStep)
}

func formatOne(verb string, v value.Value) (string, error) {
	const longestNumber = len("999999") // fmt refuses widths above a million
	width, precision, _ := strings.Cut(strings.TrimLeft(verb[1:len(verb)-1], "+-# 0"), ".")
	if strings.Trim(width+precision, "0123456789") != "" || max(len(width), len(precision)) > longestNumber {
		return "", fmt.Errorf("%s has a bad width or precision", verb)
	}
	isOneOf := func(letters string) bool { return strings.ContainsAny(verb[len(verb)-1:], letters) }
	text, scalar := v.Text()
	switch {
	case !isOneOf("svqdboxXcfFeEgGt"):
		return "", fmt.Errorf("%q is not a verb; write %%%% for a percent sign", verb)
	case isOneOf("svq") && scalar, isOneOf("xX") && v.Kind() == value.StrKind:
		return fmt.Sprintf(verb, text), nil
	case isOneOf("dboxXc") && v.Kind() == value.IntKind:
		return fmt.Sprintf(verb, v.Int()), nil
	case isOneOf("fFeEgG") && v.IsNumber():
		return fmt.Sprintf(verb, v.Float()), nil
	case isOneOf("t") && v.Kind() == value.BoolKind:
		return fmt.Sprintf(verb, v.Bool()), nil
	}
	return "", fmt.Errorf("%s cannot format the %s %s", verb, v.Kind(), v)
}

func toInt(args []value.Value) (value.Value, error) {
	base := args[1].Int()
	if base < 2 || base > 36 {
		return value.Value{}, fmt.Errorf("base must be from 2 to 36, not %d", base)
	}
	n, err := strconv.ParseInt(strings.TrimSpace(args[0].Str()), int(base), 64)
	if errors.Is(err, strconv.ErrRange) {
		return value.Value{}, fmt.Errorf("%s is too large for an int", args[0])
	} else if err != nil {
		return value.Value{}, fmt.Errorf("%s is not an int", args[0])
	}
	return value.Int(n), nil
}

func parsing(expected string, parse func(string) (value.Value, bool)) call {
	return fallible(func(args []value.Value) (value.Value, error) {
		v, ok := parse(strings.TrimSpace(args[0].Str()))
		if !ok {
			return value.Value{}, fmt.Errorf("%s is not %s", args[0], expected)
		}
		return v, nil
	})
}

func parseFloat(text string) (value.Value, bool) {
	f, err := strconv.ParseFloat(text, 64)
	return value.Float(f), err == nil && !math.IsNaN(f) && !math.IsInf(f, 0)
}

func parseBool(text string) (value.Value, bool) {
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1":
		return value.Bool(true), true
	case "false", "no", "off", "0":
		return value.Bool(false), true
	}
	return value.Value{}, false
}

func parseDuration(text string) (value.Value, bool) {
	// Go has no unit for days, so they are rewritten as hours.
	if days, rest, found := strings.Cut(text, "d"); found {
		n, err := strconv.ParseFloat(days, 64)
		if err != nil {
			return value.Value{}, false
		}
		text = strconv.FormatFloat(n*24, 'f', -1, 64) + "h" + rest
	}
	d, err := time.ParseDuration(text)
	return value.Duration(d), err == nil
}

func parseBytes(text string) (value.Value, bool) {
	digits := strings.TrimRightFunc(text, unicode.IsLetter)
	unit, scale := strings.ToUpper(text[len(digits):]), 1.0
	if unit != "" && unit != "B" {
		power := float64(strings.IndexByte("KMGTP", unit[0]) + 1)
		base, known := map[string]float64{"": 1024, "I": 1024, "IB": 1024, "B": 1000}[unit[1:]]
		if power == 0 || !known {
			return value.Value{}, false
		}
		scale = math.Pow(base, power)
	}
	n, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	return value.Int(int64(math.Round(n * scale))), err == nil && n >= 0 && n*scale < math.MaxInt64
}
