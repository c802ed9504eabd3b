package safefile

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"
)

// KeptBackups is how many earlier versions of a file are kept.
const KeptBackups = 10

// backUp copies the file that was found into the state folder, and drops the oldest copies.
func (s *step) backUp(ctx context.Context) error {
	const longestLabel = 100
	digest := sha256.Sum256([]byte(s.Path))
	folder := path.Join(s.env.StateDir, "backups", fmt.Sprintf("%s-%x", s.name[:min(len(s.name), longestLabel)], digest[:6]))
	store, err := openStore(folder)
	if err != nil {
		return err
	}
	defer store.close()
	version := time.Now().UTC().Format("20060102T150405.000000000Z")
	write := func(original *reader, fd int) error { return original.copyTo(ctx, fd) }
	if err := store.keep(version, s.parent, s.name, s.found, write); err != nil {
		return fmt.Errorf("cannot back up %s: %w", s.Path, err)
	}
	s.env.Log.Info("kept the earlier version", "path", s.Path, "backup", store.join(version))
	versions, err := store.names()
	// The clock may have gone back, so the new one need not sort last.
	versions = slices.DeleteFunc(versions, func(name string) bool { return name == version })
	for _, old := range versions[:max(0, len(versions)-(KeptBackups-1))] {
		err = errors.Join(err, store.remove(old, File))
	}
	return errors.Join(err, store.flush(".", fsync))
}

// openStore opens a private folder for copies, which it first creates durably if need be.
func openStore(at string) (*dir, error) { return makeDirs(at, Perm(0o700), true) }

// keep stores a private copy of a file under label. The copy is durable once d is synced.
func (d *dir) keep(label string, from *dir, name string, found info, write func(original *reader, fd int) error) error {
	original, err := from.read(name, found)
	if err != nil {
		return err
	}
	defer original.close()
	// All copies share one temporary name, so the next one sweeps up after a crash.
	c, err := d.newCandidate("")
	if err != nil {
		return err
	}
	defer c.close()
	if err := errors.Join(chmod(c.fd, newSecretMode), write(&original, c.fd)); err != nil {
		return d.failed("write", label, err)
	}
	if err := c.sync(); err != nil {
		return err
	}
	c.name = label
	return c.install(false)
}
