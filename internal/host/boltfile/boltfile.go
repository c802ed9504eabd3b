// Package boltfile opens a bbolt file for one transaction at a time, so that a plan can read it beside a running daemon.
package boltfile

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"syscall"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"tend/internal/host/durable"
)

// ErrDamaged matches the errors that come of what the file holds, rather than of the disk or the process.
var ErrDamaged = errors.New("the file is damaged")

// Transact runs work in a transaction, which is writable unless the options say otherwise.
// A read-only one checks the file's structure too. Damage that cannot have misled work is reported after it has run.
func Transact(path string, options bbolt.Options, work func(*bbolt.Tx) error) (err error) {
	var file *os.File
	open := options.OpenFile
	if open == nil {
		open = durable.OpenFile
	}
	options.OpenFile = func(path string, flags int, mode os.FileMode) (_ *os.File, err error) {
		file, err = open(path, flags, mode)
		return file, err
	}
	// bbolt panics, or faults in its mapping, on a damaged file.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", ErrDamaged, cause)
			// A panic in Open leaves the file mapped, and so locked even once it is closed.
			_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN)
			file.Close()
		}
	}()
	db, err := bbolt.Open(path, 0o600, &options)
	if err != nil {
		return classify(err)
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	if !options.ReadOnly {
		return db.Update(work)
	}
	return db.View(func(tx *bbolt.Tx) error {
		s, err := surveyTree(file, db.Info().PageSize)
		if err == nil {
			err = work(tx)
		}
		if err == nil {
			err = s.checkFreelist()
		}
		return err
	})
}

// classify takes a failure to open for damage, unless it is the system's.
func classify(err error) error {
	errno, isSystems := errors.AsType[syscall.Errno](err)
	if errors.Is(err, bolterrors.ErrTimeout) || isSystems && errno != syscall.EIO && errno != syscall.EISDIR {
		return err
	}
	return fmt.Errorf("%w: %w", ErrDamaged, err)
}
