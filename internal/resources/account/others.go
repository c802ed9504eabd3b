package account

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// holdOffWriters shares the lock of lckpwdf(3), which the account tools hold
// from before their first write until after their last. Only root can open
// it; for others, and against tools that skip it, the lock files have to do.
func (d *database) holdOffWriters() (release func(), err error) {
	release = func() {}
	if file, err := os.Open(d.path(".pwd.lock")); err == nil {
		err := unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_RDLCK})
		if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES) {
			file.Close()
			return nil, fmt.Errorf("%w, and holds %s", errUnderWay, file.Name())
		}
		release = func() {
			// Closing alone leaves the lock with a child that is between fork and exec.
			_ = unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_UNLCK})
			file.Close()
		}
	}
	for _, name := range append(tableNames[:], "gshadow") {
		if lock := d.path(name + ".lock"); isHeld(lock) {
			release()
			return nil, fmt.Errorf("%w, and holds %s", errUnderWay, lock)
		}
	}
	return release, nil
}

// isHeld reports whether a lock file names a live process. One that a crash has left is the tools' to clear.
func isHeld(lock string) bool {
	text, err := os.ReadFile(lock)
	if errors.Is(err, fs.ErrPermission) {
		info, err := os.Stat(lock)
		return err == nil && time.Since(info.ModTime()).Abs() < time.Second
	}
	pid, err := strconv.Atoi(strings.Trim(string(text), "\x00\n "))
	return err == nil && pid > 0 && !errors.Is(unix.Kill(pid, 0), unix.ESRCH)
}

// awaitHomeWork waits for the useradd and usermod of others to end. They make or
// move a home only after they have let go of their locks, and fail if it is there by then.
func (d *database) awaitHomeWork(ctx context.Context) error {
	return d.persist(ctx, func() error {
		processes, _ := os.ReadDir("/proc") // Without /proc there is no telling.
		for _, process := range processes {
			if _, isPID := parseID(process.Name()); isPID && makesHomes(filepath.Join("/proc", process.Name())) {
				return fmt.Errorf("%w: process %s may be making or moving a home", errUnderWay, process.Name())
			}
		}
		return nil
	})
}

// makesHomes counts only the processes of root, since anyone can give a name to one.
func makesHomes(process string) bool {
	if name, _ := os.ReadFile(process + "/comm"); string(name) != "useradd\n" && string(name) != "usermod\n" {
		return false
	}
	status, _ := os.ReadFile(process + "/status")
	has := func(line string) bool { return strings.Contains(string(status), "\n"+line) }
	return has("Uid:\t0\t") && !has("State:\tZ") && !has("PPid:\t"+strconv.Itoa(os.Getpid())+"\n")
}
