package state

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"tend/internal/host/salvage"
	"tend/resource"
)

const lossesExplained = "so owed refreshes and stored outputs may be lost, and a resource whose way back is lost will not be undone"

// Loss names the record that stands for those that were lost. No program declares it, so it goes like any
// other once one is complete. Until then, a resource with no record may have had one.
func Loss() resource.ID { return resource.ID{Kind: "state:loss"} }

// damage is what is wrong with the database.
type damage struct {
	why string
	// lossy is set if records were lost, so that there may be saved content which none names.
	lossy bool
}

// findings is what came of reading the database.
type findings struct {
	records                map[resource.ID]Record
	lostRecords, lostMemos int
	// accounted is set if the rows are known to be those that were last written.
	accounted bool
	fault     error
}

// assess drops the records that cannot be trusted. It gives nil if all is well.
func (f *findings) assess() *damage {
	lost := "no record was lost"
	switch {
	case f.fault == nil && f.lostMemos == 0:
		return nil
	case f.fault == nil:
		return &damage{why: fmt.Sprintf("%s was missing or damaged, so the secret outputs in %s were lost (%d)", keyName, databaseName, f.lostMemos)}
	case !f.accounted:
		// One that looks sound may be out of date, and undo what was undone long ago.
		clear(f.records)
		lost = "all records were lost, " + lossesExplained
	case f.lostRecords > 0:
		lost = fmt.Sprintf("%d of %d records were lost, %s", f.lostRecords, f.lostRecords+len(f.records), lossesExplained)
	}
	found := &damage{why: fmt.Sprintf("%s could not be used (%v); %s", databaseName, f.fault, lost), lossy: !f.accounted || f.lostRecords > 0}
	if found.lossy {
		f.records[Loss()] = Record{Undo: Undo{Lost: true}}
	}
	return found
}

func disturbance(what string) *damage {
	return &damage{why: fmt.Sprintf("%s could not be used (%s); it was written again from memory, and no record was lost", databaseName, what)}
}

// noteDisturbance finds damage while the records in memory can still make up for it.
func (d *database) noteDisturbance() {
	if d.damage != nil || d.seen == nil {
		return
	}
	switch now, err := os.Stat(d.path()); {
	case errors.Is(err, fs.ErrNotExist):
		d.damage = disturbance("it is missing")
	case err == nil && (!os.SameFile(now, d.seen) || now.Size() != d.seen.Size() || !now.ModTime().Equal(d.seen.ModTime())):
		d.damage = disturbance("something else has written to it")
	}
}

// setAside takes the saved content that no record names along with the file, since a capture or a sweep would destroy it.
func (d *database) setAside(records map[resource.ID]Record) error {
	var paths []string
	if d.damage.lossy {
		named := map[string]bool{}
		for id, record := range records {
			named[undoFolderName(id)] = record.needsUndoDir()
			for run := range record.runs() {
				named[strconv.Itoa(run)] = true
			}
		}
		for _, parent := range [...]string{undoName, journalsName} {
			entries, _ := os.ReadDir(filepath.Join(d.dir, parent)) // There may be none.
			for _, entry := range entries {
				if !named[entry.Name()] {
					paths = append(paths, filepath.Join(d.dir, parent, entry.Name()))
				}
			}
		}
	}
	folder, err := salvage.SetAside(d.dir, d.damage.why, paths...)
	if err != nil {
		return err
	}
	// The file keeps its name until its replacement takes that, so a crash between the two loses no sound record.
	if aside := filepath.Join(folder, databaseName); os.Link(d.path(), aside) != nil {
		if err := os.Rename(d.path(), aside); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("cannot set damaged state aside: %w", err)
		}
	}
	d.log.Error(d.damage.why, "set_aside_in", folder)
	d.damage, d.seen = nil, nil
	return nil
}

// LoseWayBack is for a resource whose saved content has turned out to be damaged. It sets that aside.
func (s *Store) LoseWayBack(id resource.ID, cause string) error {
	why := fmt.Sprintf("the way back of %s could not be used (%s); it will not be undone", id, cause)
	folder, err := salvage.SetAside(s.dir, why, s.UndoDir(id))
	if err != nil {
		return err
	}
	s.log.Error(why, "set_aside_in", folder)
	s.Update(id, func(r *Record) { r.Undo.Prior, r.Undo.Lost = nil, true })
	return nil
}
