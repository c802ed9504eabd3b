package textedit

import (
	"errors"
	"fmt"
	"slices"
)

var errUnstable = errors.New("the edit would not hold once it was made")

// draft is a file's new text, with the edits that went into it.
type draft struct {
	doc     *Doc
	made    []*step
	refused map[*step]error

	// careful has each edit verified at once. Otherwise unverified is the last of a run of edits.
	careful    bool
	unverified Verifier
	// flawed is set when a run has failed its verification.
	flawed bool
}

// merge makes the edits that are due, in order. One that would take back
// another, of this write or already in the file, is refused.
//
// Trying each edit against every other would be quadratic. So they are first
// all made, and only those that do not hold in the end are then guarded.
// In the same way, edits are verified one by one only once there is a fault to find.
func merge(read reading, due, fellows []*step) draft {
	creates := slices.ContainsFunc(due, func(s *step) bool { return s.Create && !s.holds(read.doc) })
	settled := slices.DeleteFunc(slices.Clone(fellows), func(s *step) bool { return !s.holds(read.doc) })
	var guarded []*step
	for careful := false; ; careful = true {
		d := draft{doc: read.doc, refused: map[*step]error{}, careful: careful}
		for _, s := range due {
			if read.Exists() || creates {
				d.add(s, guarded)
			} else {
				d.refused[s] = s.missing()
			}
		}
		if d.verify(); d.flawed {
			continue
		}
		known := len(guarded)
		for _, s := range slices.Concat(settled, d.made) {
			if !s.holds(d.doc) && !slices.Contains(guarded, s) {
				guarded = append(guarded, s)
			}
		}
		if len(guarded) == known {
			return d
		}
	}
}

func (d *draft) add(s *step, guarded []*step) {
	after, err := d.make(s, d.doc)
	if err == nil && slices.Contains(guarded, s) && !s.holds(after) {
		err = errUnstable
	}
	for _, other := range guarded {
		if err != nil || other == s || other.holds(after) || !other.holds(d.doc) {
			continue
		}
		// It is no fight if the other can be made again, and both then hold.
		if after, err = d.make(other, after); err != nil || !s.holds(after) {
			err = fmt.Errorf("it would take back the edit of %s; the two cannot both hold", other.env.ID)
		}
	}
	if err != nil {
		d.refused[s] = s.failed(err)
		return
	}
	d.doc, d.made = after, append(d.made, s)
}

func (d *draft) make(s *step, doc *Doc) (*Doc, error) {
	verifier, predicts := s.edit.(Verifier)
	if !predicts {
		d.verify()
	}
	after, changes, err := s.edit.Make(doc)
	switch {
	case err != nil || len(changes) == 0:
		return doc, err
	case predicts && d.careful:
		return after, verifier.Verify(after)
	}
	d.unverified = verifier
	return after, nil
}

func (d *draft) verify() {
	if d.unverified != nil && d.unverified.Verify(d.doc) != nil {
		d.flawed = true
	}
	d.unverified = nil
}

func (s *step) holds(doc *Doc) bool {
	_, changes, err := s.edit.Make(doc)
	return err == nil && len(changes) == 0
}
