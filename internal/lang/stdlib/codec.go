package stdlib

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"tend/internal/lang/builtin"
	"tend/internal/lang/stdlib/source"
	"tend/internal/model/data"
	"tend/internal/model/types"
	"tend/internal/model/value"
)

func jsonModule() builtin.Module {
	return builtin.Module{
		Name: "json", Doc: "JSON. Comments and trailing commas are accepted. An integer too large for an int becomes a str of its digits.",
		Funcs: append(decodeFuncs(data.JSON, `'{"port": 80}'`), &builtin.Func{
			Name: "encode", Doc: "Writes JSON with its keys in order: on one line, or with `indent` on many and with a final line end.",
			Example: `json.encode({port = 80, hosts = ["a"]})`, Gives: `'{"hosts":["a"],"port":80}'`,
			Params: params(param("x", types.Any), optional("indent", types.Int, value.Int(0))), Result: types.Str, Call: fallible(encodeJSON),
		}),
	}
}

func yamlModule() builtin.Module {
	return builtin.Module{
		Name: "yaml", Doc: "YAML 1.2, with merge keys. `no`, `0644`, dates and integers too large for an int are text.",
		Funcs: append(decodeFuncs(data.YAML, `"port: 80"`), encodeFunc(data.YAML, `"port: 80\n"`), &builtin.Func{
			Name: "decode_all", Doc: "Lists the documents in a text, less the empty ones.",
			Example: `yaml.decode_all("1\n---\n2\n")`, Gives: `[1, 2]`,
			Params: strParams("text"), Result: types.List(types.Any), Selects: true, Call: decodeWith(data.DecodeYAMLStream),
		}),
	}
}

func tomlModule() builtin.Module {
	return builtin.Module{
		Name: "toml", Doc: "TOML. Dates and times are text. Encoding leaves out the entries that are null.",
		Funcs: append(decodeFuncs(data.TOML, `"port = 80"`), encodeFunc(data.TOML, `"port = 80\n"`)),
	}
}

// decodeFuncs defines what all formats share. The expression sample holds a port of 80.
func decodeFuncs(format data.Format, sample string) []*builtin.Func {
	module := strings.ToLower(string(format))
	return []*builtin.Func{
		{
			Name: "decode", Doc: "Reads " + string(format) + " text. All that is read from a secret is secret, except the keys.",
			Example: module + ".decode(" + sample + ")", Gives: `{"port": 80}`,
			Params: strParams("text"), Result: types.Any, Selects: true, Call: decodeWith(format.Decode),
		},
		{
			Name: "load", Doc: "Reads a " + string(format) + " file, and follows it live. It is absent if there is no such file.",
			Example: module + `.load("/no/such/site.` + module + `") ?? {"port": 80}`, Gives: `{"port": 80}`,
			Params: strParams("path"), Result: types.Any,
			Selects: true, Call: readPath(func(p source.Place) builtin.Source { return source.Data{Place: p, Format: format} }),
		},
		{
			Name: "layers", Doc: "Loads files in order and merges them as `map.merge` does, skipping those that are missing. `lists` says what becomes of two lists: \"replace\", \"append\", or \"unique\" to append without repeats. With `nulls = \"remove\"`, a key whose last value is null is left out, so that a later file can remove it.",
			Example: fmt.Sprintf(`%[1]s.layers(["data/defaults.%[1]s", "data/host/${host.name}.%[1]s"])`, module),
			Params:  params(param("paths", strs), optional("lists", types.Str, value.Str("replace")), optional("nulls", types.Str, value.Str("keep"))),
			Result:  types.Any,
			Call: func(c builtin.Context, args []value.Value) (value.Value, error) {
				return layers(c, format, args[0], args[1], args[2])
			},
		},
	}
}

func encodeFunc(format data.Format, gives string) *builtin.Func {
	return &builtin.Func{
		Name: "encode", Doc: "Writes " + string(format) + " with its keys in order, and a final line end.",
		Example: strings.ToLower(string(format)) + ".encode({port = 80})", Gives: gives,
		Params: params(param("x", types.Any)), Result: types.Str,
		Call: fallible(func(args []value.Value) (value.Value, error) {
			text, err := format.Encode(args[0])
			return value.Str(text), err
		}),
	}
}

func encodeJSON(args []value.Value) (value.Value, error) {
	const widestIndent = 8
	var text string
	var err error
	switch spaces := args[1].Int(); {
	case spaces < 0 || spaces > widestIndent:
		err = fmt.Errorf("indent must be from 0 to %d, not %d", widestIndent, spaces)
	case spaces == 0:
		text, err = data.JSON.Encode(args[0])
	default:
		text, err = data.IndentedJSON(args[0], int(spaces))
	}
	return value.Str(text), err
}

// decodeWith sees to secrecy itself, so that a fault in a secret still has its file and line.
func decodeWith(decode func(file, text string) (value.Value, error)) call {
	return linear(func(c builtin.Context, args []value.Value) (value.Value, error) {
		text, file := args[0], ""
		// Only a whole file has an origin with no line; a str inside a data file has lines of its own.
		if origin := text.Origin(); origin != nil && origin.Line == 0 && !origin.Literal {
			file = origin.File
		}
		v, err := decode(file, text.Str())
		if fault := new(data.Error); text.IsSecret() && errors.As(err, &fault) {
			fault.Message = "the secret is not well-formed here"
			return value.Value{}, errors.New(fault.Error())
		} else if err != nil {
			return value.Value{}, source.Located(err)
		}
		return chosenBy(v, text), c.Spend(v.Size() / bytesPerStep)
	})
}

func layers(c builtin.Context, format data.Format, paths, lists, nulls value.Value) (value.Value, error) {
	joinLists, known := map[string]func(base, over []value.Value) []value.Value{
		"replace": nil,
		"append":  func(base, over []value.Value) []value.Value { return slices.Concat(base, over) },
		"unique":  union,
	}[lists.Str()]
	if !known {
		return value.Value{}, fmt.Errorf(`lists must be "replace", "append" or "unique", not %s`, lists)
	}
	if nulls.Str() != "keep" && nulls.Str() != "remove" {
		return value.Value{}, fmt.Errorf(`nulls must be "keep" or "remove", not %s`, nulls)
	}
	loaded, err := readPaths(c, paths.Items(), func(p source.Place) builtin.Source { return source.Data{Place: p, Format: format} })
	if err != nil {
		return value.Value{}, err
	}
	loaded = slices.DeleteFunc(loaded, value.Value.IsNull)
	for _, layer := range loaded {
		if !data.IsKeyed(layer) {
			return value.Value{}, fmt.Errorf("%s holds a %s, but a layer must be a map", layer.Origin().File, layer.Kind())
		}
	}
	merged, err := mergeAll(c, loaded, joinLists)
	if err != nil || nulls.Str() == "keep" {
		return merged, err
	}
	return data.WithoutNulls(merged), nil
}
