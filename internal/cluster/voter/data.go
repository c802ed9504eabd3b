package voter

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"
	"go.etcd.io/etcd/server/v3/storage/datadir"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"golang.org/x/sys/unix"

	"tend/internal/base/shortage"
	"tend/internal/host/durable"
)

// HasData reports whether a member has been started in a folder.
func HasData(dir string) bool { return wal.Exist(datadir.ToWALDir(dir)) }

// NeedData is for a member that has voted: starting afresh under the same ID would break the promises that it has made to raft.
func NeedData(dir string) error {
	logs, err := os.ReadDir(datadir.ToWALDir(dir))
	if shortage.OfDescriptors(err) {
		return err
	}
	if !slices.ContainsFunc(logs, func(log fs.DirEntry) bool { return filepath.Ext(log.Name()) == ".wal" }) {
		return fmt.Errorf("%w: %s is missing", ErrDamaged, dir)
	}
	return nil
}

// leastRoom is for the two files of raft's log, which etcd allocates whole, and a small store.
const leastRoom = 160 << 20

// checkRoom keeps a new member from filling the disk.
func checkRoom(dir string) error {
	if HasData(dir) {
		return nil
	}
	if err := durable.MakeFolder(dir); err != nil {
		return fmt.Errorf("%w: %w", ErrNoRoom, err)
	}
	return needRoom(dir, leastRoom)
}

func needRoom(dir string, bytes int64) error {
	var disk unix.Statfs_t
	if unix.Statfs(dir, &disk) == nil && disk.Blocks > 0 && disk.Bavail*uint64(disk.Bsize) < uint64(bytes) {
		return fmt.Errorf("%w: %s needs %d MiB", ErrNoRoom, dir, bytes>>20)
	}
	return nil
}

// Discard deletes a member's data. It empties raft's log first, which a member that has failed may keep open for good.
func Discard(dir string) error {
	logs, _ := os.ReadDir(datadir.ToWALDir(dir))
	for _, log := range logs {
		// At worst the space stays taken until the process ends.
		_ = os.Truncate(filepath.Join(datadir.ToWALDir(dir), log.Name()), 0)
	}
	return os.RemoveAll(dir)
}

// checkEntries finds what etcd would wait on for ever, were it to open it.
func checkEntries(dir string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.Type()&(fs.ModeNamedPipe|fs.ModeDevice) != 0 {
			return fmt.Errorf("%w: %s: %w", ErrDamaged, path, durable.ErrNotFile)
		}
		return nil
	})
}

// checkData reads the whole database first, since etcd would meet damage in goroutines where a panic cannot be caught.
func checkData(dir string) (err error) {
	if err := checkEntries(dir); err != nil {
		return err
	}
	path := datadir.ToBackendFileName(dir)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("%v", fault)
		}
		if err != nil && !shortage.OfDescriptors(err) {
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
