package state

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"tend/resource"
)

const retryInterval = time.Second

// Store holds every record in memory, and writes changes behind the caller's
// back. Each write has all the changes made before it, so a crash leaves a
// state that once was. It is safe for concurrent use.
type Store struct {
	dir string
	log *slog.Logger
	// disk is nil in a store that writes nothing.
	disk *database
	lock *os.File

	mu        sync.Mutex
	records   map[resource.ID]Record
	unwritten map[resource.ID]struct{}
	// draft spares each Update the allocation of a record to change.
	draft Record
	// removing has the resources whose undo folders go once their records have.
	removing map[resource.ID]bool
	// openRun and sweepDue are left by SweepJournals.
	openRun  int
	sweepDue bool

	// writing is held for the length of a write, so that those who wait share the next one.
	writing       sync.Mutex
	wake          chan struct{}
	stop, stopped chan struct{}
}

// Open locks a state folder, which it creates if need be, and loads its records.
func Open(dir string, log *slog.Logger) (*Store, error) {
	s, err := Reserve(dir)
	if err != nil {
		return nil, err
	}
	s.disk, s.log = &database{dir: dir}, log
	s.wake, s.stop, s.stopped = make(chan struct{}, 1), make(chan struct{}), make(chan struct{})
	go s.writeBehind()
	return s, nil
}

// Reserve is like Open, but changes stay in memory.
func Reserve(dir string) (*Store, error) {
	lock, err := lockFolder(dir)
	if err != nil {
		return nil, err
	}
	s, err := Peek(dir)
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	s.lock = lock
	return s, nil
}

// Peek loads a state folder's records without locking or creating it. Changes stay in memory.
func Peek(dir string) (*Store, error) {
	records, err := (&database{dir: dir}).load()
	if err != nil {
		return nil, err
	}
	return inMemory(dir, records), nil
}

func inMemory(dir string, records map[resource.ID]Record) *Store {
	return &Store{dir: dir, records: records, unwritten: map[resource.ID]struct{}{}, removing: map[resource.ID]bool{}}
}

// Close writes what is left, and unlocks the folder.
func (s *Store) Close() error {
	if s.lock == nil {
		return nil
	}
	if s.disk != nil {
		close(s.stop)
		<-s.stopped
		_ = s.sweepJournals() // Sync, below, meets the same fault.
	}
	return errors.Join(s.Sync(), s.lock.Close())
}

// LockPath gives the path of the lock file of a store that has one.
func (s *Store) LockPath() string { return s.lock.Name() }

// KindDir gives the folder for a kind's own files.
func (s *Store) KindDir(kind string) string { return s.dir + "/kinds/" + kind }

// UndoDir gives the folder for a resource's earlier content.
func (s *Store) UndoDir(id resource.ID) string {
	sum := sha256.Sum256(key(id))
	return filepath.Join(s.dir, "undo", hex.EncodeToString(sum[:16]))
}

// IDs lists the resources that have a record.
func (s *Store) IDs() []resource.ID {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.records))
}

// Get gives a resource's record, which is zero if there is none.
func (s *Store) Get(id resource.ID) Record {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.records[id]
}

// Update changes a record. It does not wait for the disk.
func (s *Store) Update(id resource.ID, change func(*Record)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	old := s.records[id]
	s.draft = old
	change(&s.draft)
	record := s.draft
	if s.draft = (Record{}); record.equal(old) {
		return
	}
	if record.equal(Record{}) {
		delete(s.records, id)
	} else {
		s.records[id] = record
	}
	s.unwritten[id] = struct{}{}
	if old.needsUndoDir() && !record.needsUndoDir() {
		s.removing[id] = true
	}
	s.wakeWriter()
}

func (s *Store) wakeWriter() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// Sync returns once every earlier Update is on disk.
func (s *Store) Sync() error {
	if s.disk == nil {
		return nil
	}
	s.writing.Lock()
	defer s.writing.Unlock()

	s.mu.Lock()
	records, removing := make(map[resource.ID]Record, len(s.unwritten)), slices.Collect(maps.Keys(s.removing))
	for id := range s.unwritten {
		records[id] = s.records[id]
	}
	s.unwritten = map[resource.ID]struct{}{}
	s.mu.Unlock()
	if len(records) == 0 {
		return nil
	}

	if err := s.disk.write(records); err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		for id := range records {
			s.unwritten[id] = struct{}{}
		}
		return err
	}
	for _, id := range removing {
		s.removeUndoDir(id)
	}
	return nil
}

// SyncRemoval returns once no removal of a resource's undo folder is queued, so that it can be filled again.
func (s *Store) SyncRemoval(id resource.ID) error {
	s.mu.Lock()
	queued := s.removing[id]
	s.mu.Unlock()
	if !queued {
		return nil
	}
	return s.Sync()
}

// removeUndoDir runs only once the record is gone from the disk, so that no record outlives its content.
func (s *Store) removeUndoDir(id resource.ID) {
	if err := os.RemoveAll(s.UndoDir(id)); err != nil {
		s.log.Warn("cannot remove saved content", "resource", id, "error", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.removing, id)
}

func (s *Store) writeBehind() {
	defer close(s.stopped)
	var retry <-chan time.Time
	for {
		wake := s.wake
		if retry != nil {
			wake = nil
		}
		select {
		case <-s.stop:
			return
		case <-wake:
		case <-retry:
		}
		switch err := cmp.Or(s.Sync(), s.sweepJournals()); {
		case err == nil:
			retry = nil
		case retry == nil:
			s.log.Error("cannot save state; will keep trying", "error", err)
			fallthrough
		default:
			retry = time.After(retryInterval)
		}
	}
}
