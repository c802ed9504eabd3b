package undo

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

type form string

const (
	absent form = ""
	file   form = "file"
	folder form = "folder"
	link   form = "link"
)

// stranger owns what is not ours. Only root can give things away.
const stranger = 54321

// longAgo is when the test's own files were written, so that a later time shows.
var longAgo = time.Unix(1e9, 0)

// node is what is at one path.
type node struct {
	form form
	mode uint32
	// theirs is set if its user is the stranger, and theirGroup if its group is.
	theirs, theirGroup bool
	// text is a file's content, or a link's target.
	text string
	// touched is set for a file whose time is not longAgo.
	touched bool
}

func (n node) String() string {
	if n.form == absent {
		return "nothing"
	}
	text := fmt.Sprintf("a %s %04o %q", n.form, n.mode, n.text)
	for i, is := range []bool{n.theirs, n.theirGroup, n.touched} {
		if is {
			text += []string{", the stranger's", ", in their group", ", with a new time"}[i]
		}
	}
	return text
}

// tree is all that is beneath a folder, by relative path.
type tree map[string]node

func look(root string) (tree, error) {
	t := tree{}
	return t, filepath.Walk(root, func(at string, info fs.FileInfo, err error) error {
		if err != nil || at == root {
			return err
		}
		stat := info.Sys().(*syscall.Stat_t)
		n := node{form: folder, mode: stat.Mode & 0o7777, theirs: stat.Uid == stranger, theirGroup: stat.Gid == stranger}
		if info.Mode().IsRegular() {
			var content []byte
			content, err = os.ReadFile(at)
			n.form, n.text, n.touched = file, string(content), !info.ModTime().Equal(longAgo)
		} else if !info.IsDir() {
			n.form, n.mode = link, 0
			n.text, err = os.Readlink(at)
		}
		t[at[len(root)+1:]] = n
		return err
	})
}

// put makes the node at a path, in place of all that is there but a folder for a folder.
func (n node) put(at string) (err error) {
	if found, err := os.Lstat(at); err == nil && (n.form != folder || !found.IsDir()) {
		if err := os.RemoveAll(at); err != nil {
			return err
		}
	}
	switch n.form {
	case absent:
		return nil
	case file:
		err = errors.Join(os.WriteFile(at, []byte(n.text), 0o600), os.Chtimes(at, longAgo, longAgo))
	case folder:
		err = os.MkdirAll(at, 0o700)
	case link:
		err = os.Symlink(n.text, at)
	}
	if n.theirs && os.Geteuid() == 0 {
		err = errors.Join(err, os.Lchown(at, stranger, stranger))
	}
	if n.form != link {
		err = errors.Join(err, unix.Chmod(at, n.mode))
	}
	return err
}

// resolve follows the links on the way to a path, and with last, one at its end. No link leads upwards.
func (t tree) resolve(at string, last bool) string {
	names := strings.Split(at, "/")
	for i := range names {
		for hops := 0; hops < 8 && (last || i < len(names)-1); hops++ {
			if n := t[path.Join(names[:i+1]...)]; n.form == link {
				names[i] = n.text
			}
		}
	}
	return path.Join(names...)
}

func (t tree) holdsAny(at string) bool {
	return slices.ContainsFunc(pathsOf(t), func(other string) bool { return isBeneath(other, at) })
}

// pathsOf lists the paths of some trees, with children before their parents.
func pathsOf(trees ...tree) (paths []string) {
	for _, t := range trees {
		paths = slices.AppendSeq(paths, maps.Keys(t))
	}
	slices.Sort(paths)
	slices.Reverse(paths)
	return slices.Compact(paths)
}

func isBeneath(at, top string) bool { return strings.HasPrefix(at, top+"/") }

func areRelated(a, b string) bool { return a == b || isBeneath(a, b) || isBeneath(b, a) }

// above lists the folders on the way to a path, from the top.
func above(at string) (folders []string) {
	for i, r := range at {
		if r == '/' {
			folders = append(folders, at[:i])
		}
	}
	return folders
}
