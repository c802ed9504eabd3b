package voter

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"go.etcd.io/etcd/server/v3/storage/datadir"
	"golang.org/x/sys/unix"

	"tend/internal/host/durable"
)

// Reclaim takes a member's files back from one that has failed with ErrDamaged and has been stopped.
//
// What is left of that one writes no more, but may keep its locks until the process ends. So each file is replaced by a copy,
// which holds what a crash would have left. The database goes last, since its lock tells whether there is work left.
func Reclaim(dir string) error {
	database := datadir.ToBackendFileName(dir)
	size, locked := lockedSize(database)
	if !locked {
		return nil
	}
	// Without that room the next member would only fail in the same way.
	if err := needRoom(dir, leastRoom+size); err != nil {
		return err
	}
	logs, err := os.ReadDir(datadir.ToWALDir(dir))
	if err != nil {
		return err
	}
	for _, log := range logs {
		if err := reclaimLog(filepath.Join(datadir.ToWALDir(dir), log.Name())); err != nil {
			return err
		}
	}
	// The old database is not emptied, since it is still mapped.
	return replaceByCopy(database)
}

func lockedSize(path string) (size int64, locked bool) {
	file, err := durable.Open(path)
	if err != nil {
		return 0, false
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return 0, false
	}
	return info.Size(), errors.Is(unix.Flock(int(file.Fd()), unix.LOCK_SH|unix.LOCK_NB), unix.EWOULDBLOCK)
}

// reclaimLog also frees the old file's room. One that is not yet part of the log just goes.
func reclaimLog(path string) error {
	old, err := durable.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer old.Close()
	if strings.HasSuffix(path, ".tmp") {
		err = os.Remove(path)
	} else {
		err = replaceByCopy(path)
	}
	if err != nil {
		return err
	}
	return old.Truncate(0)
}

func replaceByCopy(path string) error {
	old, err := durable.Open(path)
	if err != nil {
		return err
	}
	defer old.Close()
	return durable.Stream(path, 0o600, func(to io.Writer) error {
		_, err := io.Copy(to, old)
		return err
	})
}
