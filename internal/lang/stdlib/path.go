package stdlib

import (
	"fmt"
	"path/filepath"
	"strings"

	"tend/internal/lang/builtin"
	"tend/internal/model/types"
	"tend/internal/model/value"
)

func pathModule() builtin.Module {
	path := strParams("path")
	return builtin.Module{Name: "path", Doc: "Paths as text. Nothing here looks at the disk.", Funcs: []*builtin.Func{
		{
			Name: "join", Doc: "Joins parts with slashes, and cleans the result.", Example: `path.join("/etc/", "nginx", "a.conf")`, Gives: `"/etc/nginx/a.conf"`,
			Params: params(variadic("parts", types.Str)), Result: types.Str,
			Call: pure(func(args []value.Value) value.Value { return value.Str(filepath.Join(texts(args[0])...)) }),
		},
		{
			Name: "dir", Doc: "Gives the parent folder.", Example: `path.dir("/etc/nginx/a.conf")`, Gives: `"/etc/nginx"`,
			Params: path, Result: types.Str, Call: mapText(func(p string) string { return filepath.Dir(filepath.Clean(p)) }),
		},
		{
			Name: "base", Doc: "Gives the last part.", Example: `path.base("/etc/nginx/a.conf")`, Gives: `"a.conf"`,
			Params: path, Result: types.Str, Call: mapText(filepath.Base),
		},
		{
			Name: "ext", Doc: "Gives the last extension, with its dot. A leading dot starts none.",
			Example: `[path.ext("a.tar.gz"), path.ext(".bashrc")]`, Gives: `[".gz", ""]`,
			Params: path, Result: types.Str, Call: mapText(extension),
		},
		{
			Name: "stem", Doc: "Gives the last part, without its extension.", Example: `path.stem("/etc/nginx/a.conf")`, Gives: `"a"`,
			Params: path, Result: types.Str,
			Call: mapText(func(p string) string { return strings.TrimSuffix(filepath.Base(p), extension(p)) }),
		},
		{
			Name: "clean", Doc: "Removes `.`, `..` and doubled or final slashes.", Example: `path.clean("/a//b/../c/")`, Gives: `"/a/c"`,
			Params: path, Result: types.Str, Call: mapText(filepath.Clean),
		},
		{
			Name: "is_absolute", Doc: "Tells whether the path starts at the root.", Example: `path.is_absolute("etc")`, Gives: `false`,
			Params: path, Result: types.Bool,
			Call: pure(func(args []value.Value) value.Value { return value.Bool(filepath.IsAbs(args[0].Str())) }),
		},
		{
			Name: "absolute", Doc: "Makes a path absolute, from the folder of the file that holds the call.",
			Example: `path.is_absolute(path.absolute("files/motd"))`, Gives: `true`,
			Params: path, Result: types.Str,
			Call: linear(func(c builtin.Context, args []value.Value) (value.Value, error) {
				p, err := place(c, args[0])
				return value.Str(p.Path), err
			}),
		},
		{
			Name: "relative", Doc: "Gives the way to `path` from the folder `base`.",
			Example: `path.relative("/etc/available/a", "/etc/enabled")`, Gives: `"../available/a"`,
			Params: strParams("path", "base"), Result: types.Str,
			Call: fallible(func(args []value.Value) (value.Value, error) {
				relative, err := filepath.Rel(args[1].Str(), args[0].Str())
				if err != nil {
					return value.Value{}, fmt.Errorf("there is no way to %s from %s; make both absolute", args[0], args[1])
				}
				return value.Str(relative), nil
			}),
		},
		{
			Name: "match", Doc: "Tells whether the whole path fits a pattern with `*`, `?` and `[a-z]`, none of which matches a slash.",
			Example: `path.match("/etc/a.conf", "/etc/*.conf")`, Gives: `true`,
			Params: strParams("path", "pattern"), Result: types.Bool,
			Call: func(c builtin.Context, args []value.Value) (value.Value, error) {
				matched, err := matchName(c, args[1].Str(), args[0].Str())
				return value.Bool(matched), err
			},
		},
	}}
}

func extension(path string) string { return filepath.Ext(strings.TrimLeft(filepath.Base(path), ".")) }

func matchName(c builtin.Context, pattern, name string) (bool, error) {
	if err := c.Spend(1 + int64(len(pattern))*int64(len(name))/bytesPerStep); err != nil {
		return false, err
	}
	matched, err := filepath.Match(pattern, name)
	if err != nil {
		return false, fmt.Errorf("%s is not a valid pattern", value.Str(pattern))
	}
	return matched, nil
}
