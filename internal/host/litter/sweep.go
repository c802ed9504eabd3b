package litter

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"tend/internal/base/pathname"
	"tend/internal/host/durable"
	"tend/internal/host/safepath"
)

const (
	// patience keeps a folder on a dead file server from holding up the start.
	patience = 10 * time.Second
	// answerLimit keeps it from holding up the sweep of the others.
	answerLimit = time.Second
)

// SweepState clears the state folder. Unless there was a crash it looks only at the
// top, which is where tend writes before it has the lock, and other commands do without it.
func (l *Ledger) SweepState() error { return sweepOwn(l.stateDir, l.crashed) }

func sweepOwn(path string, deep bool) error {
	folder, entries, err := list(path)
	if err != nil {
		return err
	}
	defer folder.Close()
	for _, entry := range entries {
		switch {
		case !entry.IsDir():
			err = errors.Join(err, durable.RemoveAbandoned(folder, entry))
		case durable.IsTemp(entry.Name()):
			err = errors.Join(err, folder.RemoveAll(entry.Name()))
		case deep:
			err = errors.Join(err, sweepOwn(filepath.Join(path, entry.Name()), true))
		}
	}
	return err
}

// SweepHost clears the places that a process noted before it crashed. It comes before any note.
func (l *Ledger) SweepHost() (err error) {
	places, done := slices.Compact(slices.Sorted(slices.Values(l.earlier))), make(chan error, 1)
	var late atomic.Bool
	go func() { done <- sweepAround(places, &late) }()
	select {
	case err = <-done:
	case <-time.After(patience):
		late.Store(true)
		err = fmt.Errorf("a folder that %s lists has not answered in %s", l.path(), patience)
	}
	// What cannot go now is reported once. A ledger that only grew would slow each start of a daemon that keeps crashing.
	l.crashed, l.earlier = false, nil
	_ = l.file.Truncate(0) // At worst the places are swept again.
	return err
}

// sweepAround leaves the places beneath each folder that does not answer to a goroutine, which
// waits for it. So a dead mount takes one thread however many it has, and holds up no other place.
func sweepAround(places []string, late *atomic.Bool) (err error) {
	answered, aside, waiting := map[string]bool{}, make(chan error), 0
	for len(places) > 0 {
		silent := firstSilent(places[0], answered)
		if silent == "" {
			err, places = errors.Join(err, sweepPlaces(places[:1], late)), places[1:]
			continue
		}
		var beneath, others []string
		for _, place := range places {
			if strings.HasPrefix(place+"/", silent+"/") {
				beneath = append(beneath, place)
			} else {
				others = append(others, place)
			}
		}
		places, waiting = others, waiting+1
		go func() { aside <- sweepPlaces(beneath, late) }()
	}
	for range waiting {
		err = errors.Join(err, <-aside)
	}
	return err
}

// firstSilent gives the first folder on the way to place, or that itself, whose filesystem does not answer.
func firstSilent(place string, answered map[string]bool) string {
	for end := 1; end <= len(place); end++ {
		folder := place[:end]
		if end < len(place) && place[end] != '/' || answered[folder] {
			continue
		}
		done := make(chan struct{})
		go func() {
			defer close(done)
			_ = syscall.Statfs(folder, &syscall.Statfs_t{}) // No cache answers this, and any answer will do.
		}()
		select {
		case <-done:
			answered[folder] = true
		case <-time.After(answerLimit):
			return folder
		}
	}
	return ""
}

func sweepPlaces(places []string, late *atomic.Bool) (err error) {
	for _, place := range places {
		if fault := sweepPlace(place, late); !pathname.IsAbsent(fault) {
			err = errors.Join(err, fault)
		}
	}
	return err
}

// sweepPlace spares a temporary folder once it is late: no lock would show that a new run is filling it.
func sweepPlace(place string, late *atomic.Bool) error {
	temp := ""
	if durable.IsTemp(filepath.Base(place)) {
		place, temp = filepath.Split(place)
	}
	// Since the crash, a user may have put a link on the way.
	held, err := safepath.Hold(place)
	if err != nil {
		return err
	}
	defer held.Release()
	if place = held.Name; temp != "" {
		if late.Load() {
			return nil
		}
		return os.RemoveAll(place + "/" + temp)
	}
	folder, entries, err := list(place)
	if err != nil {
		return err
	}
	defer folder.Close()
	for _, entry := range entries {
		err = errors.Join(err, durable.RemoveAbandoned(folder, entry))
	}
	// The kill may have come between a rename and its sync. The next check will find
	// nothing to do, and then an undo gives up the only other copy.
	_ = durable.SyncFolder(place + "/.") // Not every filesystem can.
	return err
}

func list(path string) (*os.Root, []fs.DirEntry, error) {
	// The dot refuses a FIFO that has taken the folder's place, which would block.
	folder, err := os.OpenRoot(path + "/.")
	if err != nil {
		return nil, nil, err
	}
	entries, err := fs.ReadDir(folder.FS(), ".")
	if err != nil {
		return nil, nil, errors.Join(err, folder.Close())
	}
	return folder, entries, nil
}
