// Package sourcefiles finds the .tend files in a control repository.
package sourcefiles

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"tend/internal/base/routine"
	"tend/internal/host/watch"
)

// How sources are named.
const (
	Extension  = ".tend"
	Entry      = "main" + Extension
	TestSuffix = "_test" + Extension
)

// Find lists, in order, the files beneath a folder whose names end in suffix.
// It passes over what is hidden, which includes cached modules, and over
// symbolic links. A path that is not a folder is listed whatever its name.
// With an error it still lists what it could find.
func Find(path, suffix string) ([]string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, Unreadable(path, err)
	}
	if !info.IsDir() {
		return []string{path}, nil
	}
	var found []string
	var failures []error
	err = fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		switch hidden := name != "." && strings.HasPrefix(entry.Name(), "."); {
		case err != nil:
			failures = append(failures, Unreadable(filepath.Join(path, name), err))
		case hidden && entry.IsDir():
			return fs.SkipDir
		case !hidden && entry.Type().IsRegular() && strings.HasSuffix(name, suffix):
			found = append(found, filepath.Join(path, name))
		}
		return nil
	})
	return found, errors.Join(append(failures, err)...)
}

// Unreadable says that a path cannot be read, and names it only once.
func Unreadable(path string, err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return fmt.Errorf("cannot read %s: %w", path, err)
}

// Nearest gives the path of the file of that name in the absolute folder dir, or else in the
// closest folder above it. It is "" if there is none up to the top of the git repository.
func Nearest(dir, name string) string {
	for ; ; dir = filepath.Dir(dir) {
		if path := filepath.Join(dir, name); Exists(path) {
			return path
		}
		if dir == "/" || Exists(filepath.Join(dir, ".git")) {
			return ""
		}
	}
}

// Exists reports whether a path leads to anything.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Read gives the content of a regular file, once nothing is writing it.
func Read(ctx context.Context, path string, limit int64) ([]byte, error) {
	const pause = 20 * time.Millisecond
	for {
		data, err := watch.ReadSettled(path, limit)
		if !errors.Is(err, watch.ErrBusy) {
			return data, err
		}
		if !routine.Sleep(ctx, pause) {
			return nil, err
		}
	}
}
