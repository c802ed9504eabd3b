// Package scaffold starts a control repository.
package scaffold

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

//go:embed all:files
var files embed.FS

// usual are the files that a new git repository often has. They are left as they are.
func usual(name string) bool { return slices.Contains([]string{"README.md", ".gitignore"}, name) }

// Write fills a folder, and lists what it wrote. It writes nothing if a file is in the way.
func Write(dir string) (written []string, err error) {
	tree, err := fs.Sub(files, "files")
	if err != nil {
		return nil, err
	}
	var inTheWay []string
	err = fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		switch _, err := os.Lstat(filepath.Join(dir, name)); {
		case errors.Is(err, fs.ErrNotExist):
			written = append(written, name)
		case err != nil:
			return err
		case !usual(name):
			inTheWay = append(inTheWay, name)
		}
		return nil
	})
	if err != nil {
		return nil, err
	} else if len(inTheWay) > 0 {
		return nil, fmt.Errorf("%s already has %s; nothing was written", dir, strings.Join(inTheWay, ", "))
	}
	for _, name := range written {
		if err := copyOut(tree, name, filepath.Join(dir, name)); err != nil {
			return nil, err
		}
	}
	return written, nil
}

func copyOut(tree fs.FS, name, path string) error {
	content, err := fs.ReadFile(tree, name)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o666)
}
