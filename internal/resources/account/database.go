package account

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"tend/internal/base/routine"
	"tend/internal/host/account"
	"tend/internal/host/watch"
	"tend/resource"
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

var errUnderWay = errors.New("another program is changing the accounts")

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
func (d *database) settled(ctx context.Context) (t *tables, err error) {
	err = d.persist(ctx, func() (err error) {
		t, err = d.load()
		return err
	})
	return t, err
}

// persist tries again for as long as another program is in the way, and patience lasts.
func (d *database) persist(ctx context.Context, try func() error) error {
	began := time.Now()
	for pause := time.Millisecond; ; pause = min(2*pause, longestPause) {
		err := try()
		if !errors.Is(err, errUnderWay) && !errors.Is(err, watch.ErrBusy) {
			return err
		}
		if d.givesUp(began) {
			return fmt.Errorf("gave up after %s: %w", d.patience, err)
		}
		if !routine.Sleep(ctx, pause) {
			return errors.Join(err, ctx.Err())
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
