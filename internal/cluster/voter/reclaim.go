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

// Reclaim readies the files of a member that has failed with ErrDamaged, and has been stopped, for the next.
//
// What is left of it writes no more, but may keep some files locked until the process ends, as when it has failed in its start.
// Each of those is replaced by a copy, which holds what a crash would have left.
func Reclaim(dir string) error {
	// Without that room the next member would only fail in the same way.
	if err := roomToRestart(dir); err != nil {
		return err
	}
	logs, err := os.ReadDir(datadir.ToWALDir(dir))
	if shortage.OfDescriptors(err) {
		return err
	}
	for _, log := range logs {
		if err := reclaimLog(filepath.Join(datadir.ToWALDir(dir), log.Name())); err != nil {
			return err
		}
	}
	database := datadir.ToBackendFileName(dir)
	if locked, err := isLocked(database); !locked {
		return err
	}
	// The old database is not emptied, since it is still mapped.
	return replaceByCopy(database)
}

// restartRoom is for the next file of raft's log, which a member frees when it stops, and a little growth.
const restartRoom = 80 << 20

// roomToRestart fails unless the disk has room for a member to go on, and for a copy of its database if that is locked.
func roomToRestart(dir string) error {
	database := datadir.ToBackendFileName(dir)
	if locked, _ := isLocked(database); locked {
		if info, err := os.Stat(database); err == nil {
			return needRoom(dir, restartRoom+info.Size())
		}
	}
	return needRoom(dir, restartRoom)
}

// isLocked knows both the lock of the database and those of raft's log. It leaves a file that is missing or damaged for the next start to find.
func isLocked(path string) (bool, error) {
	file, err := durable.Open(path)
	if shortage.OfDescriptors(err) {
		return false, err
	} else if err != nil {
		return false, nil
	}
	defer file.Close()
	if lock := (unix.Flock_t{Type: unix.F_RDLCK}); unix.FcntlFlock(file.Fd(), unix.F_OFD_GETLK, &lock) == nil && lock.Type != unix.F_UNLCK {
		return true, nil
	}
	return errors.Is(unix.Flock(int(file.Fd()), unix.LOCK_SH|unix.LOCK_NB), unix.EWOULDBLOCK), nil
}

// reclaimLog also frees the old file's room. One that is not yet part of the log just goes.
func reclaimLog(path string) error {
	if locked, err := isLocked(path); !locked {
		return err
	}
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
