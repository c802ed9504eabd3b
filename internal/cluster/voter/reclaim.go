package voter

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"go.etcd.io/etcd/server/v3/storage/datadir"
	"golang.org/x/sys/unix"

	"tend/internal/base/shortage"
	"tend/internal/host/durable"
)

// Reclaim takes a member's files back from one that has failed with ErrDamaged and has been stopped.
//
// What is left of that one writes no more, but may keep its locks until the process ends. So each file is replaced by a copy,
// which holds what a crash would have left. The database goes last, since its lock tells whether there is work left.
func Reclaim(dir string) error {
	database := datadir.ToBackendFileName(dir)
	if locked, err := isLocked(database); !locked {
		return err
	}
	// Without that room the next member would only fail in the same way.
	if err := RoomToRestart(dir); err != nil {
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

// RoomToRestart fails unless the disk has room for a second copy of a member's files.
func RoomToRestart(dir string) error {
	var size int64
	if info, err := os.Stat(datadir.ToBackendFileName(dir)); err == nil {
		size = info.Size()
	}
	return needRoom(dir, leastRoom+size)
}

// isLocked leaves a file that is missing or damaged for the next start to find.
func isLocked(path string) (bool, error) {
	file, err := durable.Open(path)
	if shortage.OfDescriptors(err) {
		return false, err
	} else if err != nil {
		return false, nil
	}
	defer file.Close()
	return errors.Is(unix.Flock(int(file.Fd()), unix.LOCK_SH|unix.LOCK_NB), unix.EWOULDBLOCK), nil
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
