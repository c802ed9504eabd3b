package stdlib

import (
	"path/filepath"
	"slices"
	"strings"

	"tend/internal/lang/builtin"
	"tend/internal/lang/stdlib/source"
	"tend/internal/model/value"
)

// glob expands a pattern part by part. Each folder that it looks into is a
// source of its own, so exactly those are watched, and never a whole tree.
func glob(c builtin.Context, args []value.Value) (value.Value, error) {
	if _, err := place(c, args[0]); err != nil {
		return value.Value{}, err
	}
	pattern := filepath.Clean(args[0].Str())
	if filepath.Base(pattern) == "**" {
		pattern += "/*"
	}
	paths := []string{"."}
	if filepath.IsAbs(pattern) {
		paths = []string{"/"}
	}
	var err error
	for part := range strings.SplitSeq(pattern, "/") {
		if paths, err = expand(c, paths, part); err != nil {
			return value.Value{}, err
		}
	}
	if !hasWildcard(filepath.Base(pattern)) {
		paths, err = existing(c, paths)
	}
	return value.Strs(paths), err
}

func hasWildcard(part string) bool { return strings.ContainsAny(part, `*?[\`) }

// expand gives, in order, the paths that one part of a pattern leads to from dirs.
func expand(c builtin.Context, dirs []string, part string) (paths []string, err error) {
	switch {
	case part == "**":
		for len(dirs) > 0 && err == nil {
			paths = append(paths, dirs...)
			dirs, err = children(c, dirs, "*", true)
		}
	case hasWildcard(part):
		paths, err = children(c, dirs, part, false)
	default:
		for _, dir := range dirs {
			paths = append(paths, filepath.Join(dir, part))
		}
		err = c.Spend(int64(len(paths)))
	}
	slices.Sort(paths)
	return slices.Compact(paths), err
}

func children(c builtin.Context, dirs []string, pattern string, onlyFolders bool) ([]string, error) {
	// A bad pattern is refused even while the folders are empty.
	if _, err := matchName(c, pattern, ""); err != nil {
		return nil, err
	}
	listings, err := readPaths(c, value.Strs(dirs).Items(), func(p source.Place) builtin.Source { return source.Listing{Place: p} })
	if err != nil {
		return nil, err
	}
	var paths []string
	for i, listing := range listings {
		for _, entry := range listing.Entries() {
			name := entry.Key.Str()
			matched, err := matchName(c, pattern, name)
			if err != nil {
				return nil, err
			}
			if matched && (name[0] != '.' || pattern[0] == '.') && (entry.Value.Bool() || !onlyFolders) {
				paths = append(paths, filepath.Join(dirs[i], name))
			}
		}
	}
	return paths, nil
}

func existing(c builtin.Context, paths []string) ([]string, error) {
	verdicts, err := readPaths(c, value.Strs(paths).Items(), func(p source.Place) builtin.Source { return source.Exists{Place: p} })
	var found []string
	for i, exists := range verdicts {
		if exists.Bool() {
			found = append(found, paths[i])
		}
	}
	return found, err
}
