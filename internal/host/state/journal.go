package state

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"tend/resource"
)

const journalsName = "journals"

// Entry is what a resource was like before a rollout changed it.
type Entry struct {
	// Run is zero for no entry.
	Run   int            `json:"run"`
	Prior resource.Prior `json:"prior"`
	// Order is above that of every change that had ended when this one began. The highest is undone first.
	Order  int           `json:"order"`
	Notify []resource.ID `json:"notify,omitempty"`
	// Spared names a run whose rollback left the resource as it is. One that goes further back may still need the entry.
	Spared int `json:"spared,omitempty"`
}

func (e Entry) equal(other Entry) bool {
	return e.Run == other.Run && e.Order == other.Order && e.Spared == other.Spared && bytes.Equal(e.Prior, other.Prior) && slices.Equal(e.Notify, other.Notify)
}

// SplitJournals parts the record's entries into those that selects takes, and the others.
func (r Record) SplitJournals(selects func(Entry) bool) (selected, others []Entry) {
	for _, entry := range r.Journals {
		if selects(entry) {
			selected = append(selected, entry)
		} else {
			others = append(others, entry)
		}
	}
	return selected, others
}

// Shelved is a resource's own way back, while a rollout that may yet be rolled back has no use for it.
type Shelved struct {
	Run   int            `json:"run"`
	Prior resource.Prior `json:"prior"`
}

func (s Shelved) equal(other Shelved) bool {
	return s.Run == other.Run && bytes.Equal(s.Prior, other.Prior)
}

// JournalDir gives the folder for a resource's content from before a run.
func (s *Store) JournalDir(run int, id resource.ID) string {
	return filepath.Join(s.dir, journalsName, strconv.Itoa(run), undoFolderName(id))
}

// SweepJournals removes, in a while, the folders of the runs that no record names. It spares that of the open run.
func (s *Store) SweepJournals(open int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.openRun, s.sweepDue = open, true
	s.wakeWriter()
}

func (s *Store) sweepJournals() error {
	s.mu.Lock()
	due := s.sweepDue
	s.sweepDue = false
	s.mu.Unlock()
	if !due {
		return nil
	}
	// The listing comes first, so that it lacks the folder of a run that opens meanwhile.
	folders, _ := os.ReadDir(filepath.Join(s.dir, journalsName)) // There may be none.
	needed := s.namedRuns()
	// No record on disk may outlive its content.
	if err := s.Sync(); err != nil {
		return err
	}
	for _, folder := range folders {
		if run, _ := strconv.Atoi(folder.Name()); !needed[run] {
			if err := os.RemoveAll(filepath.Join(s.dir, journalsName, folder.Name())); err != nil {
				s.log.Warn("cannot remove a rollout's journal", "run", run, "error", err)
			}
		}
	}
	return nil
}

func (s *Store) namedRuns() map[int]bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	runs := map[int]bool{s.openRun: true}
	for _, record := range s.records {
		for run := range record.runs() {
			runs[run] = true
		}
	}
	return runs
}

// Fork gives a copy whose changes stay in memory.
func (s *Store) Fork() *Store {
	s.mu.Lock()
	defer s.mu.Unlock()
	return inMemory(s.dir, maps.Clone(s.records))
}
