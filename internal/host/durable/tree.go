package durable

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// SyncTree makes a folder durable with all that it holds. It syncs a few entries one by
// one, and many at once, which also waits for all else that the filesystem has to write.
func SyncTree(dir string) error {
	const few = 48
	var paths []string
	err := filepath.WalkDir(dir, func(path string, found fs.DirEntry, err error) error {
		if err == nil && found.Type() != fs.ModeSymlink {
			if paths = append(paths, path); len(paths) > few {
				return fs.SkipAll
			}
		}
		return err
	})
	if len(paths) > few {
		folder, err := os.Open(dir)
		if err != nil {
			return err
		}
		return errors.Join(unix.Syncfs(int(folder.Fd())), folder.Close())
	}
	for _, path := range paths {
		err = errors.Join(err, SyncFolder(path))
	}
	return err
}
