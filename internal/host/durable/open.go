package durable

import (
	"errors"
	"io/fs"
	"os"
)

// ErrNotFile says that a folder, FIFO, socket or device has taken the place of a file.
var ErrNotFile = errors.New("it is not a file")

// OpenFile is os.OpenFile for one of tend's own files.
func OpenFile(path string, flags int, mode fs.FileMode) (*os.File, error) {
	if err := refuseOthers(path); err != nil {
		return nil, err
	}
	return os.OpenFile(path, flags, mode)
}

// Open is os.Open for one of tend's own files.
func Open(path string) (*os.File, error) { return OpenFile(path, os.O_RDONLY, 0) }

// Read is os.ReadFile for one of tend's own files.
func Read(path string) ([]byte, error) {
	if err := refuseOthers(path); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

// refuseOthers comes first, since a FIFO would block the open, and a device may never end.
// No other user can swap the name meanwhile.
func refuseOthers(path string) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return &fs.PathError{Op: "open", Path: path, Err: ErrNotFile}
	}
	return nil
}
