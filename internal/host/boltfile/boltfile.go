// Package boltfile opens a bbolt file for one transaction at a time, so that a plan can read it beside a running daemon.
package boltfile

import (
	"errors"
	"fmt"
	"runtime/debug"

	"go.etcd.io/bbolt"
)

// Transact runs work in a transaction, which is writable unless the options say otherwise.
func Transact(path string, options bbolt.Options, work func(*bbolt.Tx) error) (err error) {
	// bbolt panics, or faults in its mapping, on a damaged file.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the file is damaged: %v", cause)
		}
	}()
	db, err := bbolt.Open(path, 0o600, &options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	if options.ReadOnly {
		return db.View(work)
	}
	return db.Update(work)
}
