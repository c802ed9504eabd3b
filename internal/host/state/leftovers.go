package state

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"tend/internal/host/durable"
	"tend/internal/host/litter"
)

// Litter gives the ledger of the folder's holder. It is nil in a store that has no lock.
func (s *Store) Litter() *litter.Ledger { return s.litter }

// clearUp removes what a crash has left, before anything is written. A store that writes nothing leaves the host alone.
func (s *Store) clearUp() {
	s.litter = litter.Open(s.dir)
	err := s.litter.SweepState()
	if s.disk == nil {
		return
	}
	if s.litter.Crashed() {
		err = errors.Join(err, s.litter.SweepHost(), s.dropUnnamed())
	}
	if err != nil {
		s.log.Warn("cannot remove all that a crash has left", "error", err)
	}
}

// dropUnnamed removes saved content whose record was never written, or has gone.
// An archive would take an old one for its own, and undo to what is long past.
func (s *Store) dropUnnamed() error {
	if s.disk.damage != nil {
		return nil // It is set aside with the database.
	}
	// The records that were read may be in memory only, if the kill came before their sync.
	if err := errors.Join(durable.SyncFolder(s.disk.path()), durable.SyncFolder(s.dir)); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	named := map[string]bool{}
	for id, record := range s.records {
		named[undoFolderName(id)] = record.needsUndoDir()
	}
	folders, _ := os.ReadDir(filepath.Join(s.dir, undoName)) // There may be none.
	s.sweepDue = true
	err := s.sweepJournals()
	for _, folder := range folders {
		if !named[folder.Name()] {
			err = errors.Join(err, os.RemoveAll(filepath.Join(s.dir, undoName, folder.Name())))
		}
	}
	return err
}
