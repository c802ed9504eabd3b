package revision

import (
	"fmt"
	"io/fs"
	"iter"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"tend/internal/host/sourcefiles"
)

const (
	// maxHops is how many links the kernel follows in one path.
	maxHops = 40
	// maxFollowed bounds the bytes of all the paths that are passed in following a tree's links.
	maxFollowed = 64 << 20
)

var (
	errTooMany = fmt.Errorf("%w: it may have %d files, and as many folders", ErrTooLarge, MaxFiles)
	errTooBig  = fmt.Errorf("%w: its files may have %d MiB in all", ErrTooLarge, MaxSize>>20)
)

// checkTree refuses entries that are not in order, or that could not be unpacked safely.
func checkTree(entries []entry) error {
	if len(entries) > MaxFiles {
		return errTooMany
	}
	byPath := make(map[string]entry, len(entries))
	var size int64
	folders := folderSet{}
	for i, e := range entries {
		if err := folders.add(e.path); err != nil {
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
	links := resolver{byPath: byPath}
	for _, e := range entries {
		if e.kind == link {
			if err := links.check(e); err != nil {
				return err
			}
		}
	}
	if _, found := byPath[sourcefiles.Entry]; !found {
		return invalid("there is no %s at its top", sourcefiles.Entry)
	}
	return nil
}

// folderSet has the folders above some paths.
type folderSet map[string]bool

// add checks a path, and the number of folders.
func (s folderSet) add(name string) error {
	if err := checkPath(name); err != nil {
		return err
	}
	for dir := range foldersOf(name) {
		s[dir] = true
	}
	if len(s) > MaxFiles {
		return errTooMany
	}
	return nil
}

// foldersOf yields the folders above a path, from the top.
func foldersOf(name string) iter.Seq[string] {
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

type resolver struct {
	byPath   map[string]entry
	followed int
}

// check follows a link as the kernel would, since ".." after another link does not lead where it seems to.
func (r *resolver) check(start entry) error {
	if start.target == "" || len(start.target) > maxPath || !isText(start.target) {
		return invalid("the link %q has a target that is empty, too long or not text", start.path)
	}
	var at string
	rest := strings.Split(start.path, "/")
	for hops := 0; len(rest) > 0; {
		next := path.Join(at, rest[0])
		rest = rest[1:]
		r.followed += len(next) + 1
		switch e := r.byPath[next]; {
		case r.followed > maxFollowed:
			return fmt.Errorf("%w: its links take too long to follow", ErrTooLarge)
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
