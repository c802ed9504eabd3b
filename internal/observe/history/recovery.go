package history

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"

	"tend/internal/host/durable"
)

// findings is what a writer has learnt on taking the history up.
type findings struct {
	// mark is as the last writer left it.
	mark   mark
	damage string
}

// takeUp finds the end of the history, from the mark and the newest segment alone.
// It cuts off a torn write. It leaves all other damage as evidence, and goes on in a new segment.
func (w *writer) takeUp() (findings, error) {
	stored, err := readMark(w.stateDir)
	if err != nil {
		return findings{}, err
	}
	segments, err := listSegments(w.folder)
	if err != nil {
		return findings{}, err
	}
	known := stored
	if w.seq > stored.Seq {
		known.Seq, known.Hash = w.seq, w.hash
	}
	found, e := findings{mark: stored}, ending{}
	if len(segments) > 0 {
		if e, err = inspect(segments[len(segments)-1], known.Seq); err != nil {
			return findings{}, err
		}
	}
	switch {
	case e.damaged:
		found.damage = e.segment.damage()
	case e.seq < known.Seq:
		found.damage = missing(e.seq, known.Seq) + " at the end"
	case e.seq == known.Seq && e.hash != known.Hash:
		found.damage = "the newest event is not the one that was written"
	case stored.Format == 0 && w.seq == 0 && len(segments) > 0:
		found.damage = markName + " was missing or damaged"
	}
	if found.damage != "" {
		if e.seq > known.Seq {
			known.Seq, known.Hash = e.seq, e.hash
		}
		// With the mark gone too, the segment's size bounds what it held.
		highest := max(known.Seq, e.segment.first)
		if stored.Format == 0 && e.damaged {
			highest += largestSegment / uint64(trailerLength)
		}
		w.ending, w.next = ending{seq: known.Seq, hash: known.Hash}, highest+markLag+1
	} else {
		w.ending, w.next = e, max(e.seq+1, e.segment.first)
	}
	w.marked = 0
	w.removeLeftovers()
	return found, w.settle()
}

// ending is the end of a history.
type ending struct {
	// segment is zero if the next event needs a new one.
	segment segment
	index   index
	// seq and hash are the newest event's, and link is the hash of the segment's last line.
	seq        uint64
	hash, link string
	damaged    bool
}

// inspect checks the chain in the newest segment. All up to the event durable is known to have been whole.
func inspect(s segment, durable uint64) (ending, error) {
	text, err := s.read(0)
	if isUnreadable(err) {
		return ending{segment: s, damaged: true}, nil
	} else if err != nil {
		return ending{}, err
	}
	e, next, sound := ending{segment: s}, s.first, 0
	for offset, line := range lines(text) {
		if offset == 0 {
			h, _, err := parseHeader(line)
			if err != nil {
				return ending{}, err
			}
			e.seq, e.hash = h.After, h.Previous
		}
		if !follows(e.link, line) {
			break
		}
		if e.link, sound = hashOf(line), offset+len(line); offset > 0 {
			e.seq, e.hash, next = next, e.link, next+1
		}
	}
	if e.damaged = sound == 0 || sound < len(text) && (e.seq < durable || !isTorn(text[sound:])); e.damaged {
		for line := range bytes.Lines(text[sound:]) {
			if event := (Event{}); json.Unmarshal(line, &event) == nil && event.Seq > e.seq && event.Seq < s.first+mostRead {
				e.seq, e.hash = event.Seq, event.Hash
			}
		}
		return e, nil
	}
	if e.index = storedIndex(s, &bytes.Buffer{}); e.index.covered > int64(sound) {
		e.index = index{}
	}
	return e, e.index.extend(s, text[e.index.covered:sound])
}

// settle cuts the open segment back to its last event, and makes durable what a killed process left unsynced.
func (w *writer) settle() error {
	if w.segment.first == 0 {
		return nil
	}
	return w.change(func(file *os.File) error {
		if info, err := file.Stat(); err != nil || info.Size() == w.index.covered {
			return err
		}
		return file.Truncate(w.index.covered)
	})
}

func (w *writer) removeLeftovers() {
	entries, _ := os.ReadDir(w.folder)
	for _, entry := range entries {
		if leftover, _ := filepath.Match(durable.Temporary, entry.Name()); leftover {
			_ = os.Remove(filepath.Join(w.folder, entry.Name()))
		}
	}
}

// isDisturbed reports whether something else has touched the open segment.
func (w *writer) isDisturbed() bool {
	if w.segment.first == 0 {
		return false
	}
	info, err := os.Stat(w.segment.path())
	return cmp.Or(err, w.broken) != nil || !os.SameFile(info, w.written) || info.Size() != w.index.covered || !info.ModTime().Equal(w.written.ModTime())
}
