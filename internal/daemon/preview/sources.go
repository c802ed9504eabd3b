package preview

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"tend/internal/host/sourcefiles"
	"tend/internal/model/desired"
	"tend/internal/model/schema"
	"tend/internal/model/value"
)

// sourceComparer compares the fields of two revisions. Each has a folder of its own, so a source
// in there counts by what it holds. Any other counts by its path, and is not looked at. It is safe for concurrent use.
type sourceComparer struct{ before, after *revisionFolder }

type revisionFolder struct {
	path    string
	digests sync.Map
}

func newSourceComparer(before, after string) *sourceComparer {
	return &sourceComparer{&revisionFolder{path: before}, &revisionFolder{path: after}}
}

// confined reports whether every source of one of the revision's specs is in its folder.
func (c *sourceComparer) confined(spec *desired.Spec) bool {
	for name, v := range spec.Fields.All() {
		if isSource(spec.Kind, name.Str()) && sourcefiles.Within(c.after.path, v.Str()) != nil {
			return false
		}
	}
	return true
}

func (c *sourceComparer) same(running, fresh *desired.Spec) bool {
	return running.Kind.Plugin.Digest == fresh.Kind.Plugin.Digest &&
		len(c.differences(fresh.Kind, running.Fields, fresh.Fields)) == 0 && value.Identical(running.CommonFields, fresh.CommonFields)
}

// differences names the fields in which two records differ.
func (c *sourceComparer) differences(kind *schema.Kind, before, after value.Value) (names []string) {
	for name, was := range before.All() {
		now, stays := after.Get(name)
		switch {
		case !stays:
		case value.Identical(was, now):
			continue
		case isSource(kind, name.Str()) && c.before.identify(was.Str()) == c.after.identify(now.Str()):
			continue
		}
		names = append(names, name.Str())
	}
	for name := range after.All() {
		if _, was := before.Get(name); !was {
			names = append(names, name.Str())
		}
	}
	return names
}

func isSource(kind *schema.Kind, name string) bool {
	field := kind.Field(name)
	return field != nil && field.Source
}

// identify gives a digest of the file or tree at a path in the folder, and otherwise the path.
func (f *revisionFolder) identify(path string) string {
	if known, ok := f.digests.Load(path); ok {
		return known.(string)
	}
	identity, err := f.digest(path)
	if err != nil {
		identity = path
	}
	f.digests.Store(path, identity)
	return identity
}

func (f *revisionFolder) digest(path string) (string, error) {
	top, err := filepath.Rel(f.path, path)
	if err != nil {
		return "", err
	}
	root, err := os.OpenRoot(f.path)
	if err != nil {
		return "", err
	}
	defer root.Close()
	sum := sha256.New()
	err = fs.WalkDir(root.FS(), top, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		fmt.Fprintf(sum, "%q %s ", strings.TrimPrefix(name, top), info.Mode())
		return writeContent(sum, root, name, info)
	})
	return fmt.Sprintf("%x", sum.Sum(nil)), err
}

func writeContent(to io.Writer, root *os.Root, name string, info fs.FileInfo) error {
	if info.Mode().Type() == fs.ModeSymlink {
		target, err := root.Readlink(name)
		fmt.Fprintf(to, "%q", target)
		return err
	}
	if !info.Mode().IsRegular() {
		return nil
	}
	file, err := root.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	fmt.Fprintf(to, "%d ", info.Size())
	// A buffer of the file's own size spares a thousand small ones 32 KB each.
	_, err = io.Copy(to, io.LimitReader(file, info.Size()))
	return err
}
