package stdlib

import (
	"errors"
	"path/filepath"
	"strings"

	"tend/internal/types"
	"tend/internal/value"
	"tend/lang/internal/builtin"
	"tend/lang/internal/stdlib/source"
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
				Call: readPath(func(p source.Place) builtin.Source { return source.File{Place: p} }),
			},
			{
				Name: "exists", Doc: "Tells whether there is a file, folder or anything else at a path. A broken symbolic link does not count.",
				Example: `fs.exists("/no/such/file")`, Gives: `false`,
				Params: path, Result: types.Bool,
				Call: readPath(func(p source.Place) builtin.Source { return source.Exists{Place: p} }),
			},
		},
	}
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

// place resolves a path that a program names.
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
	return source.Place{Path: filepath.Join(c.Dir(), text), Relative: true}, nil
}
