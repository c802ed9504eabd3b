// Package shelf keeps a voter's snapshots in a folder. Their names are its only record, so a restart loses nothing.
package shelf

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"tend/internal/host/durable"
	"tend/internal/model/fleet"
)

const (
	stamp     = "20060102T150405.000Z"
	extension = ".backup"
	// reserve is left free for raft's log, which grows by 64 MB at a time.
	reserve = 128 << 20
)

// Shelf is the folder. Only one Add may run at a time.
type Shelf string

// List gives the snapshots, the oldest first. Those from the future count as the oldest, since the clock has been set back.
func (s Shelf) List(now time.Time) (snapshots []fleet.Snapshot) {
	var future []fleet.Snapshot
	// A folder that cannot be read shows when Add fails.
	entries, _ := os.ReadDir(string(s))
	for _, entry := range entries {
		name, ours := strings.CutSuffix(entry.Name(), extension)
		when, reason, _ := strings.Cut(name, "-")
		taken, err := time.Parse(stamp, when)
		switch snapshot := (fleet.Snapshot{Path: filepath.Join(string(s), entry.Name()), Reason: reason, Taken: taken}); {
		case !ours || err != nil:
		case taken.After(now):
			future = append(future, snapshot)
		default:
			snapshots = append(snapshots, snapshot)
		}
	}
	return append(future, snapshots...)
}

func (s Shelf) takenFor(reason string, now time.Time) []fleet.Snapshot {
	return slices.DeleteFunc(s.List(now), func(snapshot fleet.Snapshot) bool { return snapshot.Reason != reason })
}

// Due gives how long it is until the last snapshot for a reason is of some age.
func (s Shelf) Due(reason string, age time.Duration, now time.Time) time.Duration {
	all := s.takenFor(reason, now)
	if len(all) == 0 || all[len(all)-1].Taken.After(now) {
		return 0
	}
	return max(0, age-now.Sub(all[len(all)-1].Taken))
}

// Add writes a snapshot of about size bytes. Only then does it delete all but the last keep for that reason.
func (s Shelf) Add(reason string, now time.Time, keep int, size int64, write func(io.Writer) error) (fleet.Snapshot, error) {
	now = now.UTC().Truncate(time.Millisecond)
	snapshot := fleet.Snapshot{Path: filepath.Join(string(s), now.Format(stamp)+"-"+reason+extension), Reason: reason, Taken: now}
	if err := s.prepare(size); err != nil {
		return snapshot, err
	}
	if err := durable.Stream(snapshot.Path, 0o600, write); err != nil {
		return snapshot, err
	}
	var err error
	all := s.takenFor(reason, now)
	for _, old := range all[:max(0, len(all)-max(1, keep))] {
		err = errors.Join(err, os.Remove(old.Path))
	}
	return snapshot, err
}

// prepare clears away what a crash has left, and makes sure that a snapshot will not fill the disk under the store.
func (s Shelf) prepare(size int64) error {
	if err := durable.MakeFolder(string(s)); err != nil {
		return err
	}
	unfinished, err := fs.Glob(os.DirFS(string(s)), durable.Temporary)
	for _, name := range unfinished {
		err = errors.Join(err, os.Remove(filepath.Join(string(s), name)))
	}
	var disk unix.Statfs_t
	if err = errors.Join(err, unix.Statfs(string(s), &disk)); err != nil {
		return err
	}
	if free, needed := disk.Bavail*uint64(disk.Bsize), uint64(size+reserve); disk.Blocks > 0 && free < needed {
		return fmt.Errorf("the disk of %s is too full: it has %d MiB free, and needs %d", s, free>>20, needed>>20)
	}
	return nil
}
