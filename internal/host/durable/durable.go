// Package durable writes tend's own files and a program's sources, whole or not at all.
// What resources write on the host takes more care, and goes through internal/resources/internal/safefile.
package durable

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Write creates or replaces a file.
func Write(path string, content []byte, mode fs.FileMode) error {
	return write(path, content, withMode(mode), os.Rename)
}

// Create writes a file that must not exist yet.
func Create(path string, content []byte, mode fs.FileMode) error {
	return write(path, content, withMode(mode), os.Link)
}

// Stream is Write for content that is too large to hold.
func Stream(path string, mode fs.FileMode, fill func(io.Writer) error) error {
	return write(path, nil, func(file *os.File) error {
		if err := file.Chmod(mode); err != nil {
			return err
		}
		return fill(file)
	}, os.Rename)
}

func withMode(mode fs.FileMode) func(*os.File) error {
	return func(file *os.File) error { return file.Chmod(mode) }
}

// write makes content durable under a temporary name, then has place give it its own.
func write(path string, content []byte, prepare func(*os.File) error, place func(from, to string) error) (err error) {
	defer func() { err = Naming(path, err) }()
	temporary, err := createHeld(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer temporary.Close()
	defer os.Remove(temporary.Name())
	if err = prepare(temporary); err == nil {
		_, err = temporary.Write(content)
	}
	if err := errors.Join(err, temporary.Sync()); err != nil {
		return err
	}
	// A file that is open for writing cannot be run, and keeps a reload waiting.
	reader, err := os.Open(temporary.Name())
	if err != nil {
		return err
	}
	defer reader.Close()
	Hold(int(reader.Fd()))
	if err := temporary.Close(); err != nil {
		return err
	}
	if err := place(temporary.Name(), path); err != nil {
		return err
	}
	return SyncFolder(filepath.Dir(path))
}

// MakeFolder makes a private folder and its parents.
func MakeFolder(path string) error { return MakeFolders(path, 0o700) }

// MakeFolders is os.MkdirAll, made durable.
func MakeFolders(path string, mode fs.FileMode) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := MakeFolders(filepath.Dir(path), mode); err != nil {
		return err
	}
	if err := os.Mkdir(path, mode); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return SyncEntry(path)
}

// SyncEntry makes a new name durable, unless its folder may be written to but not read.
func SyncEntry(path string) error {
	if err := SyncFolder(filepath.Dir(path)); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	return nil
}

// SyncFolder makes a folder's entries durable.
func SyncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
