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
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"tend/engine/resource"
	"tend/internal/account"
	"tend/internal/watch"
)

const (
	maxTableSize = 256 << 20
	// clockTick covers the coarseness of file timestamps: a file that is
	// younger than this may change again and keep the same one.
	clockTick    = 20 * time.Millisecond
	longestPause = 50 * time.Millisecond
	// stillBusy is how long after one wait has run out the next is not begun,
	// so that a lock which is never released delays a batch only once.
	stillBusy = 200 * time.Millisecond
)

var errLocked = errors.New("another program has locked the account files")

// database reads the local account files, and parses them again only when they have changed.
type database struct {
	// etc is the folder of the files.
	etc string
	// patience bounds the wait for another program to finish its change.
	patience time.Duration
	// directory also finds the accounts that are not local, at the cost of a process.
	directory account.Cache

	mu      sync.Mutex
	tables  *tables
	version version
	gaveUp  time.Time
}

var tableNames = [...]string{"passwd", "group", "shadow"}

type version [len(tableNames)]struct {
	inode   uint64
	size    int64
	changed unix.Timespec
}

func (v version) isYoung() bool {
	for _, file := range v {
		if time.Since(time.Unix(file.changed.Unix())).Abs() < clockTick {
			return true
		}
	}
	return false
}

func (d *database) path(name string) string { return filepath.Join(d.etc, name) }

// watches covers the named files.
func (d *database) watches(names ...string) []resource.Watch {
	watches := make([]resource.Watch, len(names))
	for i, name := range names {
		watches[i] = resource.Watch{Path: d.path(name), Follow: true}
	}
	return watches
}

func (d *database) stat() (v version) {
	for i, name := range tableNames {
		var stat unix.Stat_t
		_ = unix.Stat(d.path(name), &stat) // A missing file is one more version.
		v[i].inode, v[i].size, v[i].changed = stat.Ino, stat.Size, stat.Ctim
	}
	return v
}

// read gives the accounts as some finished change has left them.
func (d *database) read(ctx context.Context) (*tables, error) {
	if known := d.cached(); known != nil {
		return known, nil
	}
	return d.settled(ctx)
}

func (d *database) cached() *tables {
	now := d.stat()
	d.mu.Lock()
	defer d.mu.Unlock()
	if now != d.version {
		return nil
	}
	return d.tables
}

// settled is read that also waits for a change which has not reached the files yet. It comes before any action.
func (d *database) settled(ctx context.Context) (*tables, error) {
	began := time.Now()
	for pause := time.Millisecond; ; pause = min(2*pause, longestPause) {
		t, err := d.load()
		if !errors.Is(err, errLocked) && !errors.Is(err, watch.ErrBusy) {
			return t, err
		}
		if d.givesUp(began) {
			return nil, fmt.Errorf("gave up after %s: %w", d.patience, err)
		}
		select {
		case <-ctx.Done():
			return nil, errors.Join(err, ctx.Err())
		case <-time.After(pause):
		}
	}
}

func (d *database) givesUp(began time.Time) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if time.Since(began) >= d.patience {
		d.gaveUp = time.Now()
	}
	return time.Since(d.gaveUp) < stillBusy
}

// load reads the files while no tool can change them.
func (d *database) load() (*tables, error) {
	release, err := d.holdOffWriters()
	if err != nil {
		return nil, err
	}
	defer release()
	if known := d.cached(); known != nil {
		return known, nil
	}
	before := d.stat()
	trusted := !before.isYoung()
	t, err := d.parse()
	if err != nil {
		return nil, err
	}
	if d.stat() != before {
		return nil, fmt.Errorf("an account file %w", watch.ErrBusy)
	}
	if trusted {
		d.mu.Lock()
		d.tables, d.version = t, before
		d.mu.Unlock()
	}
	return t, nil
}

func (d *database) parse() (*tables, error) {
	passwd, passwdErr := watch.ReadSettled(d.path("passwd"), maxTableSize)
	group, groupErr := watch.ReadSettled(d.path("group"), maxTableSize)
	if err := errors.Join(passwdErr, groupErr); err != nil {
		return nil, err
	}
	shadow, err := watch.ReadSettled(d.path("shadow"), maxTableSize)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
		return nil, err
	}
	t := parseTables(string(passwd), string(group), string(shadow))
	if errors.Is(err, fs.ErrPermission) {
		t.shadowErr = fmt.Errorf("only root can check a password, a lock or an expiry: %w", err)
	}
	return t, nil
}

// holdOffWriters shares the lock of lckpwdf(3), which the account tools hold
// from before their first write until after their last. Only root can open
// it; for others, and against tools that skip it, the lock files have to do.
func (d *database) holdOffWriters() (release func(), err error) {
	release = func() {}
	if file, err := os.Open(d.path(".pwd.lock")); err == nil {
		err := unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_RDLCK})
		if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES) {
			file.Close()
			return nil, fmt.Errorf("%w (%s)", errLocked, file.Name())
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
			return nil, fmt.Errorf("%w (%s)", errLocked, lock)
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
