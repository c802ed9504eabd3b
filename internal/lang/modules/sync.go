package modules

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"tend/internal/host/durable"
	"tend/internal/host/gitrepo"
)

// workPrefix starts the name of the folder in which a module is fetched.
const workPrefix = "fetching-"

// Change is what a Sync did about one source.
type Change struct {
	Pin
	// Action is "kept", "fetched" (as it was pinned), "added", "updated" or "dropped".
	Action string `json:"action"`
	// Was is the commit from which it was updated.
	Was string `json:"was,omitempty"`
}

// update is a Sync in progress.
type update struct {
	ctx     context.Context
	store   *Store
	access  gitrepo.Access
	renew   func(Pin) bool
	changes []Change
	// failures keeps a source that many files import from being tried again for each.
	failures map[Source]error
}

// Sync makes the lock file and the cache hold just the modules that walk locates.
// A pin that renew accepts is made anew. If anything fails, the lock file stays as it was.
func (s *Store) Sync(ctx context.Context, renew func(Pin) bool, walk func() error) ([]Change, error) {
	folder, err := os.Open(s.dir)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	// A filesystem that has no locks is no reason to refuse.
	if err := unix.Flock(int(folder.Fd()), unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
		return nil, fmt.Errorf("another `tend modules` is at work in %s", s.dir)
	}
	s.read = false
	old, err := s.Pins()
	if err != nil {
		return nil, err
	}
	u := &update{ctx: ctx, store: s, renew: renew, failures: map[Source]error{}}
	s.update = u
	defer func() { s.update = nil }()
	if err := walk(); err != nil {
		return nil, err
	}
	slices.SortFunc(u.changes, func(a, b Change) int { return a.compare(b.Source) })
	var pins []Pin
	for _, change := range u.changes {
		pins = append(pins, change.Pin)
	}
	for _, pin := range old {
		if indexOf(pins, pin.Source) < 0 {
			u.changes = append(u.changes, Change{Pin: pin, Action: "dropped"})
		}
	}
	if !slices.Equal(old, pins) {
		if err := writeLock(s.lockPath(), pins); err != nil {
			return nil, err
		}
	}
	s.pins = pins
	return u.changes, s.prune()
}

// Restore makes the cache hold just what the lock file pins. It reads no program, and pins nothing.
func (s *Store) Restore(ctx context.Context, access gitrepo.Access) error {
	pins, err := s.Pins()
	if err != nil {
		return err
	}
	u := &update{ctx: ctx, store: s, access: access, renew: func(Pin) bool { return false }, failures: map[Source]error{}}
	for _, pin := range pins {
		if _, err := u.pin(pin.Source); err != nil {
			return err
		}
	}
	return s.prune()
}

func (u *update) pin(source Source) (Pin, error) {
	if i := slices.IndexFunc(u.changes, func(c Change) bool { return c.Source == source }); i >= 0 {
		return u.changes[i].Pin, nil
	}
	if u.failures[source] == nil {
		change, err := u.settle(source)
		if err == nil {
			u.changes = append(u.changes, change)
			return change.Pin, nil
		}
		u.failures[source] = fmt.Errorf("cannot fetch %s: %w", source, err)
	}
	return Pin{}, u.failures[source]
}

func (u *update) settle(source Source) (Change, error) {
	i := indexOf(u.store.pins, source)
	if i < 0 {
		pin, err := u.fetch(Pin{Source: source})
		return Change{Pin: pin, Action: "added"}, err
	}
	old := u.store.pins[i]
	kept := Change{Pin: old, Action: "kept"}
	if u.store.Verify(old) != nil {
		kept.Action = "fetched"
	}
	switch {
	case u.renew(old):
		pin, err := u.fetch(Pin{Source: source})
		if pin != old {
			return Change{Pin: pin, Action: "updated", Was: old.Commit}, err
		}
		return kept, err
	case kept.Action == "fetched":
		_, err := u.fetch(old)
		return kept, err
	}
	return kept, nil
}

// fetch puts a module in the cache: the commit that wanted has, or else the one that its ref names now.
func (u *update) fetch(wanted Pin) (Pin, error) {
	cache := filepath.Join(u.store.dir, cacheDir)
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return Pin{}, err
	}
	work, err := os.MkdirTemp(cache, workPrefix)
	if err != nil {
		return Pin{}, err
	}
	defer os.RemoveAll(work)
	pin, files := Pin{Source: wanted.Source}, filepath.Join(work, "files")
	if pin.Commit, err = export(u.ctx, gitrepo.Repository{Dir: filepath.Join(work, "git"), Access: u.access}, wanted, files); err != nil {
		return Pin{}, err
	}
	if pin.Hash, err = hashTree(files); err != nil {
		return Pin{}, err
	}
	if wanted.Hash != "" && pin.Hash != wanted.Hash {
		return Pin{}, fmt.Errorf("commit %.12s has the hash %s, not the one in %s; if you trust it, run `tend modules update`", pin.Commit, pin.Hash, LockName)
	}
	if u.store.Verify(pin) == nil {
		return pin, nil
	}
	if err := os.Rename(u.store.folder(pin), filepath.Join(work, "damaged")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Pin{}, err
	}
	delete(u.store.verdicts, pin.Hash)
	// The lock file, which is written next, must not outlast what it pins.
	if err := durable.SyncTree(files); err != nil {
		return Pin{}, err
	}
	return pin, errors.Join(os.Rename(files, u.store.folder(pin)), durable.SyncFolder(cache))
}

// prune removes from the cache what is not pinned.
func (s *Store) prune() error {
	cache := filepath.Join(s.dir, cacheDir)
	entries, err := os.ReadDir(cache)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		path := filepath.Join(cache, entry.Name())
		isOurs := validHash().MatchString(hashPrefix+entry.Name()) || strings.HasPrefix(entry.Name(), workPrefix)
		if isOurs && !slices.ContainsFunc(s.pins, func(pin Pin) bool { return s.folder(pin) == path }) {
			err = errors.Join(err, os.RemoveAll(path))
		}
	}
	return err
}
