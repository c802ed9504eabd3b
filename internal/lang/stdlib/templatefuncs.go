package stdlib

import (
	"errors"
	"fmt"
	"html"
	"math/big"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"tend/internal/lang/builtin"
	"tend/internal/lang/stdlib/render"
	"tend/internal/model/data"
	"tend/internal/model/types"
	"tend/internal/model/value"
)

// templateFuncs names the functions of templates as Go and Helm do. Most are built-ins under another name.
func templateFuncs(modules []builtin.Module) map[string]*builtin.Func {
	library := map[string]*builtin.Func{}
	for _, module := range modules {
		for _, f := range module.Funcs {
			library[module.Name+"."+f.Name] = f
		}
	}
	funcs := templateOnlyFuncs()
	for name, original := range map[string]string{
		"printf": "str.format", "toString": "str.from", "atoi": "str.to_int", "upper": "str.upper", "lower": "str.lower",
		"trim": "str.trim", "chomp": "str.chomp", "lines": "str.lines",
		"first": "list.first", "last": "list.last", "sort": "list.sort", "sortAlpha": "list.sort", "uniq": "list.unique",
		"reverse": "list.reverse", "keys": "map.keys", "values": "map.values", "hasKey": "map.has",
		"min": "math.min", "max": "math.max", "floor": "math.floor", "ceil": "math.ceil", "round": "math.round",
		"toJson": "json.encode", "toToml": "toml.encode", "b64enc": "base64.encode", "b64dec": "base64.decode",
		"sha256sum": "hash.sha256", "base": "path.base", "dir": "path.dir", "shellQuote": "shell.quote", "seconds": "time.seconds",
	} {
		funcs[name] = library[original]
	}
	for name, f := range map[string]struct {
		original string
		arity    int
	}{
		"trimPrefix": {"str.trim_prefix", 2}, "trimSuffix": {"str.trim_suffix", 2}, "replace": {"str.replace", 3},
		"repeat": {"str.repeat", 2}, "indent": {"str.indent", 2}, "join": {"str.join", 2},
		"split": {"str.split", 2}, "splitList": {"str.split", 2}, "contains": {"str.contains", 2},
		"hasPrefix": {"str.starts_with", 2}, "hasSuffix": {"str.ends_with", 2}, "has": {"list.contains", 2},
		"regexMatch": {"regex.match", 2}, "regexReplace": {"regex.replace", 3},
	} {
		funcs[name] = subjectLast(library[f.original], f.arity)
	}
	funcs["nindent"] = thenText(funcs["indent"], func(s string) string { return "\n" + s })
	funcs["toYaml"] = thenText(library["yaml.encode"], func(s string) string { return strings.TrimSuffix(s, "\n") })
	funcs["quote"] = thenText(library["str.from"], strconv.Quote)
	funcs["html"] = thenText(library["str.from"], html.EscapeString)
	funcs["urlquery"] = thenText(library["str.from"], url.QueryEscape)
	return funcs
}

// subjectLast moves the first of arity arguments to the end, where a pipeline supplies it.
func subjectLast(f *builtin.Func, arity int) *builtin.Func {
	moved := *f
	moved.Params = slices.Concat(f.Params[1:arity], f.Params[:1])
	for i := range moved.Params {
		moved.Params[i].Default = nil
	}
	moved.Call = func(c builtin.Context, args []value.Value) (value.Value, error) {
		args = slices.Concat(args[arity-1:], args[:arity-1])
		for _, p := range f.Params[arity:] {
			args = append(args, *p.Default)
		}
		return f.Call(c, args)
	}
	return &moved
}

// thenText passes the result of f through change.
func thenText(f *builtin.Func, change func(string) string) *builtin.Func {
	return &builtin.Func{Params: f.Params, Call: linear(func(c builtin.Context, args []value.Value) (value.Value, error) {
		text, err := f.Call(c, args)
		return value.Str(change(text.Str())), err
	})}
}

func templateOnlyFuncs() map[string]*builtin.Func {
	x, y, rest := param("x", types.Any), param("y", types.Any), variadic("others", types.Any)
	sequence := param("x", types.Union(types.Str, listT))
	return map[string]*builtin.Func{
		"len":     {Params: params(param("x", types.Union(types.Str, listT, mapKV))), Selects: true, Call: length},
		"index":   {Params: params(x, variadic("keys", types.Any)), Selects: true, Call: indexPath},
		"slice":   {Params: append(params(sequence), sliceParams()...), Call: pure(sliceEither)},
		"list":    {Params: params(rest), Selects: true, Call: pure(func(args []value.Value) value.Value { return args[0] })},
		"dict":    {Params: params(rest), Selects: true, Call: fallible(dict)},
		"print":   {Params: params(rest), Call: printing("", "")},
		"println": {Params: params(rest), Call: printing(" ", "\n")},
		"get":     {Params: params(param("m", mapKV), param("key", typeK), optional("default", typeV, value.Null())), Selects: true, Call: getKey},
		"not": {Params: params(x), Call: func(_ builtin.Context, args []value.Value) (value.Value, error) {
			return value.Bool(!render.Truth(args[0])), nil
		}},
		"default": {Params: params(param("default", types.Any), x), Selects: true, Call: pure(func(args []value.Value) value.Value {
			if args[1].IsNull() || args[1].Kind() == value.StrKind && args[1].Str() == "" {
				return args[0]
			}
			return args[1]
		})},
		"eq":  {Params: params(x, y, rest), Call: fallible(equalsAny)},
		"ne":  comparison(false, func(order int) bool { return order != 0 }),
		"lt":  comparison(true, func(order int) bool { return order < 0 }),
		"le":  comparison(true, func(order int) bool { return order <= 0 }),
		"gt":  comparison(true, func(order int) bool { return order > 0 }),
		"ge":  comparison(true, func(order int) bool { return order >= 0 }),
		"add": arithmetic(false, (*big.Int).Add),
		"sub": arithmetic(false, (*big.Int).Sub),
		"mul": arithmetic(false, (*big.Int).Mul),
		"div": arithmetic(true, (*big.Int).Quo),
		"mod": arithmetic(true, (*big.Int).Rem),
	}
}

func indexPath(_ builtin.Context, args []value.Value) (value.Value, error) {
	v := args[0]
	for _, key := range args[1].Items() {
		next, found := v.Get(key)
		if i := key.Int(); key.Kind() == value.IntKind && i >= 0 && i < int64(len(v.Items())) {
			next, found = v.Items()[i], true
		}
		if !found && data.IsKeyed(v) {
			return value.Value{}, fmt.Errorf("the data has no key %s", key)
		} else if !found {
			return value.Value{}, fmt.Errorf("the %s has no item %s", v.Kind(), key)
		}
		v = chosenBy(next, key)
	}
	return v, nil
}

func sliceEither(args []value.Value) value.Value {
	if args[0].Kind() == value.StrKind {
		return sliceText(args)
	}
	return sliceList(args)
}

func dict(args []value.Value) (value.Value, error) {
	if args[0].Len()%2 != 0 {
		return value.Value{}, errors.New("it takes keys and values in turn, and the last key has no value")
	}
	var entries []value.Entry
	for pair := range slices.Chunk(args[0].Items(), 2) {
		entries = append(entries, value.Entry{Key: pair[0], Value: pair[1]})
	}
	return value.Map(entries...), nil
}

// printing puts sep between its arguments, or as Go does, a space between two that are not text.
func printing(sep, end string) call {
	return fallible(func(args []value.Value) (value.Value, error) {
		parts, err := scalarTexts(args[0])
		for i, items := 1, args[0].Items(); i < len(parts) && sep == ""; i++ {
			if items[i-1].Kind() != value.StrKind && items[i].Kind() != value.StrKind {
				parts[i] = " " + parts[i]
			}
		}
		return value.Str(strings.Join(parts, sep) + end), err
	})
}

// compare refuses values of different kinds, which are a slip such as 80 for "80". Null equals only null.
func compare(a, b value.Value, ordered bool) (int, error) {
	alike := a.Kind() == b.Kind() || a.IsNumber() && b.IsNumber() || data.IsKeyed(a) && data.IsKeyed(b)
	if !alike && (ordered || !a.IsNull() && !b.IsNull()) {
		return 0, fmt.Errorf("cannot compare %s with %s", a.Kind(), b.Kind())
	}
	return value.Compare(a, b), nil
}

func comparison(ordered bool, holds func(order int) bool) *builtin.Func {
	return &builtin.Func{
		Params: params(param("x", types.Any), param("y", types.Any)),
		Call: fallible(func(args []value.Value) (value.Value, error) {
			order, err := compare(args[0], args[1], ordered)
			return value.Bool(holds(order)), err
		}),
	}
}

func equalsAny(args []value.Value) (value.Value, error) {
	for _, other := range slices.Concat(args[1:2], args[2].Items()) {
		if order, err := compare(args[0], other, false); order == 0 {
			return value.Bool(true), err
		}
	}
	return value.Bool(false), nil
}

func arithmetic(divides bool, operate func(z, x, y *big.Int) *big.Int) *builtin.Func {
	return &builtin.Func{
		Params: params(param("x", types.Int), param("y", types.Int)),
		Call: fallible(func(args []value.Value) (value.Value, error) {
			if divides && args[1].Int() == 0 {
				return value.Value{}, errors.New("division by zero")
			}
			result := operate(new(big.Int), big.NewInt(args[0].Int()), big.NewInt(args[1].Int()))
			if !result.IsInt64() {
				return value.Value{}, errOverflow
			}
			return value.Int(result.Int64()), nil
		}),
	}
}
