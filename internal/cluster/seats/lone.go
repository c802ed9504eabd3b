package seats

import (
	"encoding/json"
	"errors"
	"io/fs"
	"math"
	"path/filepath"

	"tend/internal/host/durable"
	"tend/internal/model/fleet"
)

// forever is the end of a proof that needs no renewal.
const forever instant = math.MaxInt64 / 2

// loneRecord keeps a lone node's terms rising over restarts. All its elections share one count.
type loneRecord struct {
	Version int   `json:"version"`
	Term    int64 `json:"term"`
}

func (s *Seats) lonePath() string { return filepath.Join(s.config.Dir, "term.json") }

func (s *Seats) standAlone(r *round, e *election) (standing fleet.Leadership) {
	if e.term != 0 {
		standing = s.judge(r, e)
	}
	if e.vacated || e.abandoned {
		e.seat = seat{}
	}
	if e.term == 0 && s.wants(e) {
		e.seat = seat{term: s.nextLoneTerm(), until: forever}
		standing = s.judge(r, e)
	}
	if e.term != 0 {
		standing.Leaders = []string{s.config.Node}
	}
	return standing
}

// recallLoneTerm reads the file once. A daemon has it done at its start: a later lack of descriptors would have a low term saved over the last.
func (s *Seats) recallLoneTerm() {
	s.recalled.Do(func() { s.loneTerm = s.lastLoneTerm() })
}

func (s *Seats) lastLoneTerm() int64 {
	var record loneRecord
	text, err := durable.Read(s.lonePath())
	if err == nil {
		err = json.Unmarshal(text, &record)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.config.Log.Warn("the last term cannot be read, so terms start again", "file", s.lonePath(), "error", err)
	}
	return record.Term
}

// nextLoneTerm lets the node lead on a disk that is full, since there is no rival to fence off.
func (s *Seats) nextLoneTerm() int64 {
	s.recallLoneTerm()
	s.loneTerm++
	record := loneRecord{Version: 1, Term: s.loneTerm}
	_ = s.termSaver.Save(func() error { return record.write(s.lonePath()) })
	return s.loneTerm
}

func (r loneRecord) write(path string) error {
	text, err := json.Marshal(r)
	if err == nil {
		err = durable.MakeFolder(filepath.Dir(path))
	}
	if err != nil {
		return err
	}
	return durable.Write(path, text, 0o600)
}
