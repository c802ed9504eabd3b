package state

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"time"

	"tend/resource"
)

const retryInterval = time.Second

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
	unsure, taken := s.unsure, s.unwritten
	s.unwritten = map[resource.ID]bool{}
	s.mu.Unlock()
	if len(records) == 0 && !unsure {
		return nil
	}

	err := s.keepLock()
	if err == nil {
		err = s.disk.write(records, s.all)
	}
	if s.conclude(taken, err); err != nil {
		return err
	}
	for _, id := range removing {
		s.removeUndoDir(id)
	}
	return nil
}

func (s *Store) all() map[resource.ID]Record {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.records)
}

// conclude follows a write.
func (s *Store) conclude(written map[resource.ID]bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case err != nil && s.failure == nil:
		s.log.Error("cannot save state; will keep trying", "error", err)
	case err == nil && s.failure != nil:
		s.log.Info("state is saved again")
	}
	if s.failure, s.unsure = err, s.disk.damage != nil || s.disk.seen == nil; err != nil {
		for id, vital := range written {
			s.unwritten[id] = s.unwritten[id] || vital
		}
		s.wakeWriter()
	}
}

// IsSaved reports whether some records are on disk as they are now but for their notes, as they may be after a Sync has failed for others.
func (s *Store) IsSaved(ids ...resource.ID) bool {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.unsure && !slices.ContainsFunc(ids, func(id resource.ID) bool { return s.unwritten[id] })
}

// SyncRemoval returns once a resource's undo folder can be filled: no removal of it is queued, and there is a sound database beside it.
func (s *Store) SyncRemoval(id resource.ID) error {
	s.mu.Lock()
	queued := s.removing[id] || s.unsure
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
		if retry = nil; cmp.Or(s.Sync(), s.sweepJournals()) != nil {
			retry = time.After(retryInterval)
		}
	}
}
