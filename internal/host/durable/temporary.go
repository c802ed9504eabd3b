package durable

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"tend/internal/base/lazy"
)

// Temporary names begin with a dot and end in .tmp, so that no conf.d reader takes them up.
const (
	tempPrefix = ".tend-"
	tempSuffix = ".tmp"
	// Temporary matches them all, and is a pattern for os.CreateTemp and os.MkdirTemp.
	Temporary = tempPrefix + "*" + tempSuffix
)

// TempName gives a name for a file or folder that is of no use after a crash.
func TempName(label string) string { return tempPrefix + label + tempSuffix }

// IsTemp reports whether name is one that TempName gives.
func IsTemp(name string) bool {
	return strings.HasPrefix(name, tempPrefix) && strings.HasSuffix(name, tempSuffix)
}

// Naming has an error speak of the file that was meant, in place of a temporary one in the same folder.
// Callers tell one failure from the next by their words, so a name that is new each time would flood the log.
func Naming(path string, err error) error {
	if err == nil {
		return nil
	}
	return renamed{err, filepath.Base(path)}
}

var randomName = lazy.Regexp(`\.tend-\d+\.tmp`)

type renamed struct {
	error
	name string
}

func (r renamed) Error() string { return randomName().ReplaceAllLiteralString(r.error.Error(), r.name) }

func (r renamed) Unwrap() error { return r.error }

// Hold marks a temporary file as in use until it is closed, and reports whether a sweep has not been quicker.
// Where there are no locks, none is ever taken for abandoned.
func Hold(fd int) bool {
	var stat unix.Stat_t
	if errors.Is(unix.Flock(fd, unix.LOCK_SH|unix.LOCK_NB), unix.EWOULDBLOCK) {
		return false
	}
	return unix.Fstat(fd, &stat) != nil || stat.Nlink > 0
}

func createHeld(folder string) (*os.File, error) {
	file, err := os.CreateTemp(folder, Temporary)
	if err != nil || Hold(int(file.Fd())) {
		return file, err
	}
	// A sweep passes only once.
	_ = file.Close()
	if file, err = os.CreateTemp(folder, Temporary); err == nil {
		Hold(int(file.Fd()))
	}
	return file, err
}

// RemoveAbandoned removes a temporary file or link, unless a living writer holds it.
func RemoveAbandoned(folder *os.Root, entry fs.DirEntry) error {
	if !IsTemp(entry.Name()) || entry.Type()&^fs.ModeSymlink != 0 {
		return nil
	}
	if entry.Type().IsRegular() {
		file, err := folder.OpenFile(entry.Name(), os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
		if err != nil {
			return unlessGone(err)
		}
		defer file.Close()
		if !isAbandoned(folder, entry.Name(), file) {
			return nil
		}
	}
	return unlessGone(folder.Remove(entry.Name()))
}

func isAbandoned(folder *os.Root, name string, file *os.File) bool {
	if unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil {
		return false
	}
	// Its writer may have renamed it and let go since it was opened.
	opened, err := file.Stat()
	named, nameErr := folder.Lstat(name)
	return err == nil && nameErr == nil && os.SameFile(opened, named)
}

func unlessGone(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
