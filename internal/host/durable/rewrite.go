package durable

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

const newFileMode = 0o644

// Rewrite gives a file new content in one step, and keeps its mode and owner.
// It follows symbolic links, and makes the file if there is none.
func Rewrite(path string, content []byte) error {
	if err := replace(path, content); err != nil {
		if pathError, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathError.Err
		}
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

func replace(path string, content []byte) error {
	if actual, err := filepath.EvalSymlinks(path); err == nil {
		path = actual
	}
	return write(path, content, func(file *os.File) error { return imitate(file, path) }, os.Rename)
}

// imitate gives file the owner and mode of what is at path.
func imitate(file *os.File, path string) error {
	old, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return file.Chmod(newFileMode)
	} else if err != nil {
		return err
	}
	// A rename would get around a file's being read-only.
	if err := unix.Access(path, unix.W_OK); err != nil {
		return err
	}
	owner := old.Sys().(*syscall.Stat_t)
	if err := file.Chown(int(owner.Uid), int(owner.Gid)); err != nil {
		return fmt.Errorf("its owner cannot be kept: %w", errors.Unwrap(err))
	}
	return file.Chmod(old.Mode())
}
