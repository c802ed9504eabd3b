package revision

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"tend/internal/sourcefiles"
)

// maxHops is how many links the kernel follows in one path.
const maxHops = 40

var (
	errTooMany = fmt.Errorf("%w: it may have %d files", ErrTooLarge, MaxFiles)
	errTooBig  = fmt.Errorf("%w: its files may have %d MiB in all", ErrTooLarge, MaxSize>>20)
)

// checkTree refuses entries that are not in order, or that could not be unpacked safely.
func checkTree(entries []entry) error {
	if len(entries) > MaxFiles {
		return errTooMany
	}
	byPath := make(map[string]entry, len(entries))
	var size int64
	for i, e := range entries {
		if err := checkPath(e.path); err != nil {
			return err
		}
		if i > 0 && entries[i-1].path >= e.path {
			return invalid("%q comes twice, or out of order", e.path)
		}
		for dir := range foldersOf(e.path) {
			if above, found := byPath[dir]; found && above.kind == link {
				return invalid("%q would be written through the link %q", e.path, dir)
			} else if found {
				return invalid("%q is both a file and a folder", dir)
			}
		}
		if size += e.size; size > MaxSize {
			return errTooBig
		}
		byPath[e.path] = e
	}
	for _, e := range entries {
		if e.kind == link {
			if err := checkLink(e, byPath); err != nil {
				return err
			}
		}
	}
	if _, found := byPath[sourcefiles.Entry]; !found {
		return invalid("there is no %s at its top", sourcefiles.Entry)
	}
	return nil
}

// foldersOf yields the folders above a path, from the top.
func foldersOf(name string) func(yield func(string) bool) {
	return func(yield func(string) bool) {
		for i := range len(name) {
			if name[i] == '/' && !yield(name[:i]) {
				return
			}
		}
	}
}

func checkPath(name string) error {
	parts := strings.Split(name, "/")
	switch {
	case len(name) > maxPath || slices.ContainsFunc(parts, func(part string) bool { return len(part) > maxName }):
		return invalid("the path %.60q… is too long: a path may have %d bytes, and a name %d", name, maxPath, maxName)
	case !isText(name):
		return invalid("the path %q has a control character, or is not UTF-8", name)
	case path.IsAbs(name) || slices.Contains(parts, ".."):
		return invalid("the path %q leads out of it", name)
	case name == "." || !fs.ValidPath(name):
		return invalid("%q is not a clean path", name)
	}
	return nil
}

func isText(s string) bool { return utf8.ValidString(s) && !strings.ContainsFunc(s, unicode.IsControl) }

// checkLink follows a link as the kernel would, since ".." after another link does not lead where it seems to.
func checkLink(start entry, byPath map[string]entry) error {
	if start.target == "" || len(start.target) > maxPath || !isText(start.target) {
		return invalid("the link %q has a target that is empty, too long or not text", start.path)
	}
	var at string
	rest := strings.Split(start.path, "/")
	for hops := 0; len(rest) > 0; {
		next := path.Join(at, rest[0])
		rest = rest[1:]
		switch e := byPath[next]; {
		case next == ".." || path.IsAbs(e.target):
			return invalid("the link %q, to %q, leads out of it", start.path, start.target)
		case e.kind != link:
			at = next
		case hops == maxHops:
			return invalid("the link %q goes round in a loop", start.path)
		default:
			hops++
			rest = append(strings.Split(e.target, "/"), rest...)
		}
	}
	return nil
}
