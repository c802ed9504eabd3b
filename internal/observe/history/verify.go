package history

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
)

const mostFaults = 100

// Verify implements Reader.
func (f Folder) Verify(ctx context.Context) (Verification, error) {
	for {
		// A segment that has gone since it was listed was pruned, and the note on that may be in one that was not listed.
		if result, err := f.verify(ctx); !errors.Is(err, fs.ErrNotExist) {
			return result, err
		}
	}
}

func (f Folder) verify(ctx context.Context) (Verification, error) {
	// The mark is read first, so that a writer can only have gone beyond it.
	m, err := readMark(f.StateDir)
	if err != nil {
		return Verification{}, fmt.Errorf("cannot verify the history: %w", err)
	}
	segments, err := listSegments(filepath.Join(f.StateDir, folderName))
	if err != nil {
		return Verification{}, fmt.Errorf("cannot verify the history: %w", err)
	}
	v := verifier{mark: m, Verification: Verification{Faults: []string{}}}
	for i, s := range segments {
		text, err := s.read(0)
		if isUnreadable(err) {
			v.fault(err.Error())
			continue
		} else if err == nil {
			err = v.segment(s, text, i == 0, i == len(segments)-1)
		}
		if err := errors.Join(err, ctx.Err()); err != nil {
			return Verification{}, fmt.Errorf("cannot verify the history: %w", err)
		}
	}
	v.ends(len(segments) > 0)
	return v.Verification, nil
}

type verifier struct {
	Verification
	mark mark
	// start is the seq that the oldest segment follows, pruned the highest that a pruning accounts for, and seq the last seen.
	start, pruned, seq uint64
	faults             int
	buffer             bytes.Buffer
}

func (v *verifier) fault(text string) {
	if v.faults++; v.faults <= mostFaults {
		v.Faults = append(v.Faults, text)
	}
}

func missing(after, through uint64) string {
	if through == after+1 {
		return fmt.Sprintf("event %d is missing", through)
	}
	return fmt.Sprintf("events %d to %d are missing", after+1, through)
}

// note is what verification reads of an event.
type note struct {
	gist
	Action  string `json:"action"`
	Error   string `json:"error"`
	Through uint64 `json:"through"`
}

func (v *verifier) segment(s segment, text []byte, oldest, newest bool) error {
	var previous string
	var made index
	number, expected, faults := 0, s.first, v.faults
	if len(text) == 0 {
		v.fault(s.name() + " is empty")
	}
	for offset, line := range lines(text) {
		var n note
		sound := follows(previous, line)
		switch number++; {
		case number == 1:
			if err := v.header(s, line, oldest); err != nil {
				return err
			}
		case !sound && newest && v.seq >= v.mark.Seq && isTorn(text[offset:]):
			return nil
		case json.Unmarshal(line, &n) != nil || n.Seq == 0:
			v.fault(fmt.Sprintf("%s, line %d: it is no event", s.name(), number))
		case n.Seq > expected && !sound:
			v.fault(fmt.Sprintf("%s, line %d: %s before it", s.name(), number, missing(expected-1, n.Seq-1)))
		case n.Seq != expected:
			v.fault(fmt.Sprintf("%s, line %d: event %d is out of place", s.name(), number, n.Seq))
		case !sound:
			v.fault(fmt.Sprintf("%s, line %d: event %d has been altered", s.name(), number, n.Seq))
		}
		if previous = hashOf(line); n.Seq != 0 {
			v.event(&n, previous, sound)
			made.covered, expected = int64(offset), n.Seq+1
			made.add(s, &n.gist, len(line))
		}
	}
	if stored := storedIndex(s, &v.buffer); v.faults == faults && hides(stored, made) {
		v.fault(filepath.Base(s.indexPath()) + " does not fit its segment, and may hide events from queries; remove it")
	}
	return nil
}

// hides reports whether a stored index differs from the true one, in the part of the segment that both cover.
func hides(stored, made index) bool {
	n := 0
	for n < made.len() && made.entry(n).offset() < stored.covered {
		n++
	}
	return !bytes.HasPrefix(stored.entries, made.entries[:n*entrySize])
}

// isTorn reports whether the end of a segment looks like a write that was cut off. After a power cut it may have holes.
func isTorn(rest []byte) bool {
	return !bytes.Contains(rest, []byte{'\n'}) || bytes.Contains(rest, []byte{0})
}

func (v *verifier) header(s segment, line []byte, oldest bool) error {
	h, sound, err := parseHeader(line)
	switch {
	case !sound:
		v.fault(s.name() + ", line 1: the header has been altered")
		return err
	case oldest:
		v.start = h.After
	case h.After > v.seq:
		v.fault(missing(v.seq, h.After) + " before " + s.name())
	case h.After != v.seq || h.Previous != v.Head:
		v.fault(s.name() + " does not follow from the segment before it")
	}
	v.seq, v.Head = h.After, h.Previous
	return nil
}

func (v *verifier) event(n *note, hash string, sound bool) {
	v.Events++
	v.seq, v.Head = n.Seq, hash
	switch {
	case !sound:
	case n.Seq == v.mark.Seq && hash != v.mark.Hash:
		v.fault(fmt.Sprintf("event %d is not the one that was written: the chain has been made anew", n.Seq))
	case n.Type == Daemon && n.Action == actionPruned:
		v.pruned = max(v.pruned, n.Through)
	case n.Type == Daemon && n.Action == actionDamaged:
		v.fault(fmt.Sprintf("event %d tells of damage: %s", n.Seq, n.Error))
	}
}

func (v *verifier) ends(hasSegments bool) {
	if v.start > v.pruned {
		v.fault(missing(v.pruned, v.start) + " at the start, and no pruning accounts for that")
	}
	if v.mark.Seq > v.seq {
		v.fault(missing(v.seq, v.mark.Seq) + " at the end")
	}
	if v.mark.Format == 0 && hasSegments {
		v.fault(markName + " is missing or damaged, so the end cannot be checked")
	}
	if v.faults > mostFaults {
		v.Faults = append(v.Faults, fmt.Sprintf("and %d more", v.faults-mostFaults))
	}
}
