package durable

import (
	"errors"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/unix"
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
