package state

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"tend/internal/base/routine"
	"tend/internal/host/litter"
	"tend/internal/host/salvage"
	"tend/resource"
)

const undoName = "undo"

// Store holds every record in memory, and writes changes behind the caller's
// back. Each write has all the changes made before it, so a crash leaves a
// state that once was. It is safe for concurrent use.
type Store struct {
	dir string
	log *slog.Logger
	// disk is nil in a store that writes nothing.
	disk *database
	lock *os.File
	// litter is set with lock.
	litter *litter.Ledger

	mu      sync.Mutex
	records map[resource.ID]Record
	// unwritten is true for those of which the disk lacks more than notes.
	unwritten map[resource.ID]bool
	// draft spares each Update the allocation of a record to change.
	draft Record
	// removing has the resources whose undo folders go once their records have.
	removing map[resource.ID]bool
	// openRun and sweepDue are left by SweepJournals.
	openRun  int
	sweepDue bool
	// unsure is set until a write has found the file sound, or made it so.
	unsure bool
	// failure is that of the last write, or in a store that writes nothing, the damage that it has met.
	failure error

	// writing is held for the length of a write, so that those who wait share the next one.
	writing       sync.Mutex
	wake          chan struct{}
	stop, stopped chan struct{}
}

// Open locks a state folder, which it creates if need be, and loads its records.
func Open(dir string, log *slog.Logger) (*Store, error) {
	lock, err := lockFolder(dir)
	if err != nil {
		return nil, err
	}
	disk, records, err := read(dir, log)
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	salvage.Inspect(dir, log)
	notePID(dir)
	s := inMemory(dir, records)
	s.disk, s.lock, s.log, s.unsure = disk, lock, log, disk.damage != nil || disk.seen == nil
	s.wake, s.stop, s.stopped = make(chan struct{}, 1), make(chan struct{}), make(chan struct{})
	s.clearUp()
	if disk.damage != nil && s.Sync() != nil {
		s.wakeWriter()
	}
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
	notePID(dir)
	s.lock = lock
	s.clearUp()
	return s, nil
}

// Peek loads a state folder's records without locking or creating it. Changes stay in memory.
func Peek(dir string) (*Store, error) {
	if err := Vet(dir); err != nil {
		return nil, err
	}
	disk, records, err := read(dir, nil)
	if err != nil {
		return nil, err
	}
	s := inMemory(dir, records)
	if disk.damage != nil {
		s.failure = errors.New(disk.damage.why)
	}
	return s, nil
}

func read(dir string, log *slog.Logger) (*database, map[resource.ID]Record, error) {
	if err := checkFiles(dir); err != nil {
		return nil, nil, err
	}
	disk := &database{dir: dir, log: log}
	records, err := disk.load()
	return disk, records, err
}

func inMemory(dir string, records map[resource.ID]Record) *Store {
	return &Store{dir: dir, records: records, unwritten: map[resource.ID]bool{}, removing: map[resource.ID]bool{}}
}

// Close writes what is left, and unlocks the folder.
func (s *Store) Close() error {
	if s.lock == nil {
		return nil
	}
	if s.disk != nil {
		close(s.stop)
		<-s.stopped
		s.doubt()
		_ = s.sweepJournals() // Sync, below, meets the same fault.
	}
	err := s.Sync()
	s.litter.Close()
	return errors.Join(err, s.lock.Close())
}

// LockPath gives the file that names the holder of the folder's lock.
func (s *Store) LockPath() string { return filepath.Join(s.dir, pidName) }

// Review sets aside what has been damaged in the folder since it was opened, and has the database written again if need be.
func (s *Store) Review() {
	if s.disk != nil {
		salvage.Inspect(s.dir, s.log)
		s.doubt()
	}
}

func (s *Store) doubt() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unsure = true
	s.wakeWriter()
}

// Warnings says what is wrong with the store, and what has been set aside in its folder.
func (s *Store) Warnings() (warnings []string) {
	if s.lock != nil {
		warnings = salvage.Warnings(s.dir)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.failure == nil:
		return warnings
	case s.disk == nil:
		return append(warnings, s.failure.Error())
	}
	return append(warnings, "cannot save state, so changes that owe a refresh or need a way back wait: "+s.failure.Error())
}

// KindDir gives the folder for a kind's own files.
func (s *Store) KindDir(kind string) string { return s.dir + "/kinds/" + kind }

// UndoDir gives the folder for a resource's earlier content.
func (s *Store) UndoDir(id resource.ID) string {
	return filepath.Join(s.dir, undoName, undoFolderName(id))
}

func undoFolderName(id resource.ID) string {
	sum := sha256.Sum256(key(id))
	return hex.EncodeToString(sum[:16])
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
	s.unwritten[id] = s.unwritten[id] || !record.withoutNotes().equal(old.withoutNotes())
	if old.needsUndoDir() && !record.needsUndoDir() {
		s.removing[id] = true
	}
	s.wakeWriter()
}

func (s *Store) wakeWriter() {
	routine.Signal(s.wake)
}
