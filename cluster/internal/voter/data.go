package voter

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime/debug"
	"time"

	bolt "go.etcd.io/bbolt"
	"go.etcd.io/etcd/server/v3/storage/datadir"
	"go.etcd.io/etcd/server/v3/storage/wal"
)

// HasData reports whether a member has been started in a folder.
func HasData(dir string) bool { return wal.Exist(datadir.ToWALDir(dir)) }

// checkData reads the whole database first, since etcd would meet damage in goroutines where a panic cannot be caught.
func checkData(dir string) (err error) {
	path := datadir.ToBackendFileName(dir)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("%v", fault)
		}
		if err != nil {
			err = fmt.Errorf("%w: %s: %w", ErrDamaged, path, err)
		}
	}()
	db, err := bolt.Open(path, 0o600, &bolt.Options{ReadOnly: true, Timeout: time.Second})
	if err != nil {
		return err
	}
	defer db.Close()
	return db.View(func(tx *bolt.Tx) error {
		return tx.ForEach(func(_ []byte, bucket *bolt.Bucket) error {
			var last string
			return bucket.ForEach(func(key, _ []byte) error {
				if string(key) <= last {
					return errors.New("keys are out of order")
				}
				last = string(key)
				return nil
			})
		})
	})
}
