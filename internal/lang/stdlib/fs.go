package stdlib

import (
	"errors"
	"path/filepath"
	"strings"

	"tend/internal/lang/builtin"
	"tend/internal/lang/modules"
	"tend/internal/lang/stdlib/source"
	"tend/internal/model/types"
	"tend/internal/model/value"
)

func fsModule() builtin.Module {
	path := strParams("path")
	return builtin.Module{
		Name: "fs",
		Doc:  "Files, followed live. A relative path starts at the folder of the file that names it. Symbolic links are followed.",
		Funcs: []*builtin.Func{
			{
				Name: "read", Doc: "Gives a file's content. It is absent if there is no such file; a file that cannot be read, is not a regular file or is over 64 MB holds the statement.",
				Example: `fs.read("/no/such/notice") ?? "all well"`, Gives: `"all well"`,
				Params: path, Result: types.Str,
				Selects: true, Call: readPath(func(p source.Place) builtin.Source { return source.File{Place: p} }),
			},
			{
				Name: "exists", Doc: "Tells whether there is a file, folder or anything else at a path. A broken symbolic link does not count.",
				Example: `fs.exists("/no/such/file")`, Gives: `false`,
				Params: path, Result: types.Bool,
				Selects: true, Call: readPath(func(p source.Place) builtin.Source { return source.Exists{Place: p} }),
			},
			{
				Name: "stat", Doc: "Gives the metadata of what is at a path. It is absent if nothing is. `type` is \"file\", \"dir\" or \"other\", `mode` is like \"0644\", and `modified` is a Unix time.",
				Example: `fs.stat("/").type`, Gives: `"dir"`,
				Params: path, Result: types.Record(field("type", types.Str), field("mode", types.Str), field("uid", types.Int),
					field("gid", types.Int), field("size", types.Int), field("modified", types.Int)),
				Selects: true, Call: readPath(func(p source.Place) builtin.Source { return source.Stat{Place: p} }),
			},
			{
				Name: "list", Doc: "Lists the names in a folder, in order. It is absent if there is no such folder.",
				Example: `fs.list("/no/such/folder") ?? ["none"]`, Gives: `["none"]`,
				Params: path, Result: strs, Selects: true, Call: listFolder,
			},
			{
				Name: "glob", Doc: "Lists the paths that fit a pattern, in order; they are relative if it is. Any part may hold `*`, `?` or `[a-z]`, and a part `**` stands for any number of folders. As in the shell, a name that starts with a dot is matched only by a dot.",
				Example: `len(fs.glob("/no/such/*/site.conf"))`, Gives: `0`,
				Params: strParams("pattern"), Result: strs, Call: glob,
			},
		},
	}
}

func listFolder(c builtin.Context, args []value.Value) (value.Value, error) {
	listing, err := readPath(func(p source.Place) builtin.Source { return source.Listing{Place: p} })(c, args)
	if err != nil {
		return value.Value{}, err
	}
	return eachEntry(func(e value.Entry) value.Value { return e.Key })(c, []value.Value{listing})
}

// readPath makes a body that reads the source for the path in its first argument.
func readPath(at func(source.Place) builtin.Source) call {
	return func(c builtin.Context, args []value.Value) (value.Value, error) {
		p, err := place(c, args[0])
		if err != nil {
			return value.Value{}, err
		}
		return c.Read(at(p))
	}
}

// readPaths gives null for a source that is absent. It asks for every source
// before it fails, so that all are loaded in one round.
func readPaths(c builtin.Context, paths []value.Value, at func(source.Place) builtin.Source) (values []value.Value, failure error) {
	values = make([]value.Value, len(paths))
	for i := range paths {
		v, err := readPath(at)(c, paths[i:])
		var unknown *value.Unknown
		switch {
		case err == nil:
			values[i] = v
		case errors.As(err, &unknown) && unknown.Reason == value.Absent:
		case failure == nil:
			failure = err
		}
	}
	return values, failure
}

// place resolves a path from the file in which it is written. That is known
// only to a built-in marked Selects; others use the file of the call.
func place(c builtin.Context, path value.Value) (source.Place, error) {
	text := path.Str()
	switch {
	case path.IsSecret():
		return source.Place{}, errors.New("a path cannot be a secret, because status and logs show it")
	case text == "":
		return source.Place{}, errors.New("the path is empty")
	case strings.ContainsRune(text, 0):
		return source.Place{}, errors.New("a path cannot hold a NUL byte")
	case filepath.IsAbs(text):
		return source.Place{Path: filepath.Clean(text)}, nil
	}
	dir := c.Dir()
	if origin := path.Origin(); origin != nil && origin.Literal && origin.File != "" {
		dir = filepath.Dir(origin.File)
	}
	joined, err := modules.Join(dir, text)
	return source.Place{Path: joined, Relative: true}, err
}
