package state

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"tend/internal/base/pathname"
	"tend/internal/host/durable"
)

const pidName = "lock"

// SystemDir is root's state folder.
const SystemDir = "/var/lib/tend"

// DefaultDir gives the state folder for this user.
func DefaultDir() (string, error) {
	if os.Geteuid() == 0 {
		return SystemDir, nil
	}
	if base := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(base) {
		return filepath.Join(base, "tend"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("no state folder: %w; use --state-dir", err)
	}
	return filepath.Join(home, ".local", "state", "tend"), nil
}

// lockFolder takes the folder for this process until the file is closed.
// The lock is on the folder itself, which takes no room and no writing.
func lockFolder(dir string) (*os.File, error) {
	if err := Prepare(dir); err != nil {
		return nil, err
	}
	folder, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil, fmt.Errorf("cannot use the state folder: %w", err)
	}
	if err := syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		folder.Close()
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, fmt.Errorf("cannot lock %s: %w", dir, err)
		}
		holder := ""
		if pid, _ := durable.Read(filepath.Join(dir, pidName)); len(pid) > 0 {
			holder = " (pid " + strings.TrimSpace(string(pid)) + ")"
		}
		return nil, fmt.Errorf("the state folder %s is in use: another tend%s is already running there; stop it, or use another --state-dir", dir, holder)
	}
	return folder, nil
}

// keepLock takes the folder again if it has been removed or replaced, which leaves the lock on the old one.
// It fails for as long as another tend has the new one. The caller holds s.writing.
func (s *Store) keepLock() error {
	held, heldErr := s.lock.Stat()
	named, err := os.Stat(s.dir)
	if heldErr != nil || err == nil && os.SameFile(held, named) || err != nil && !pathname.IsAbsent(err) {
		return nil // The write meets the same fault.
	}
	lock, err := lockFolder(s.dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	// The field is read without a mutex, so it is the descriptor that changes.
	if err := syscall.Dup3(int(lock.Fd()), int(s.lock.Fd()), syscall.O_CLOEXEC); err != nil {
		return fmt.Errorf("cannot lock %s: %w", s.dir, err)
	}
	s.log.Warn("the state folder has been removed or replaced, and is taken again", "state", s.dir)
	notePID(s.dir)
	s.litter.Renew()
	return nil
}

// notePID only serves the message above, so a disk that is full or read-only must not stop the start.
func notePID(dir string) {
	if file, err := durable.OpenFile(filepath.Join(dir, pidName), os.O_WRONLY|os.O_CREATE|os.O_TRUNC|syscall.O_NOFOLLOW, 0o600); err == nil {
		_, _ = file.WriteString(strconv.Itoa(os.Getpid()) + "\n")
		file.Close()
	}
}
