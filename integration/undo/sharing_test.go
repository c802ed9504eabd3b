package undo

import (
	"slices"
	"strings"
)

// The manual promises less of a path that several resources cover at once. These are its exceptions.

func (m *model) noteSharing(host tree, ignores func(*tenant) bool) {
	for _, t := range m.tenants {
		for at := range t.cover {
			// Nobody who has moved away is given a folder or a file that another has left.
			if m.shared[at] && !areRelated(t.spec().path(), at) && m.base[at].form == absent {
				m.doubts[at] = ofAll
			}
			if holders := slices.DeleteFunc(m.holders(at, making), ignores); len(holders) > 1 {
				m.shared[at] = true
				m.noteOrder(at, host[at], holders)
				m.noteRivals(at, slices.DeleteFunc(holders, func(t *tenant) bool { return t.cover[at] == making }))
			}
		}
	}
}

// noteOrder allows for undos that need not come in the reverse of the order in which their resources came.
func (m *model) noteOrder(at string, found node, holders []*tenant) {
	isMade := found.form == folder && m.base[at].form == absent
	wantsNoFolder := func(t *tenant) bool { return t.spec().name == at && t.spec().kind != "dir" }
	for _, t := range holders {
		switch d := t.spec(); {
		case !areRelated(d.path(), at), t.cover[at] == editing && d.path() != at: // No edge comes of an earlier spec's path.
			m.doubts[at], m.meddled = ofAll, true
		case (d.path() != at || d.kind == "archive") && t.cover[at] == replacing && (d.isAbsent() || isMade):
			// What is absent goes in the reverse order, and a folder that one has made comes back if another has saved it.
			m.doubts[at], m.meddled = ofAll, true
		case d.isEdit() && d.path() == at && found.form == folder:
			m.doubts[at] = ofAll
		case d.kind == "archive" && m.release(d)[strings.TrimPrefix(at, d.path()+"/")].form == folder && slices.ContainsFunc(holders, wantsNoFolder):
			m.doubtForGood(at) // The two fight.
		}
	}
}

// noteRivals allows for edits of one file, and for trees that overlap.
func (m *model) noteRivals(at string, holders []*tenant) {
	edits, trees, subjects := 0, 0, map[string]*tenant{}
	for _, t := range holders {
		if t.spec().isEdit() {
			edits++
		}
		if t.spec().path() != at {
			trees++
		}
		for _, subject := range t.subjects() {
			if rival := subjects[subject]; rival != nil && rival != t {
				m.doubtForGood(at)
			}
			subjects[subject] = t
		}
	}
	if edits > 1 {
		m.doubts[at] |= ofLayout
	}
	if trees > max(edits, 1) {
		m.doubtForGood(at)
	}
}

// doubtForGood is for a path that not even a rollback is sure to put back.
func (m *model) doubtForGood(at string) {
	m.doubts[at], m.meddled = ofAll, true
	for _, c := range m.checkpoints {
		c.spoiled = append(c.spoiled, at)
	}
}

// subjects tells which lines an edit may have to do with, by their first letter.
func (t *tenant) subjects() (letters []string) {
	for _, d := range t.specs {
		if text := d.fields["text"]; d.kind == "line" && text == "" {
			letters = append(letters, "", "a", "b", "s.a", "s.b") // A setting may come with a blank line.
		} else if d.kind == "line" {
			letters = append(letters, text[:1])
		}
		if letter := strings.TrimPrefix(d.fields["match"], "^") + d.fields["key"]; letter != "" {
			letters = append(letters, letter)
		}
	}
	return letters
}

// leave follows the undo of a tenant, while others stay.
func (m *model) leave(t *tenant) {
	for at := range t.cover {
		// One that never ran has no undo, which would take away the folders that were left for it.
		lost := !t.hasRun && m.host[at].form == folder && m.base[at].form == absent
		for _, other := range m.tenants {
			lost = lost || other.keepsFrom(t, at, m.host[at])
		}
		if lost {
			m.doubtForGood(at)
		}
	}
}

// keepsFrom reports whether a tenant that stays stands in the way of the undo of one that goes.
func (t *tenant) keepsFrom(leaver *tenant, at string, found node) bool {
	switch d := t.spec(); {
	case t.isNew && t.overwrites(at):
		return false // It saves what the undo has put back.
	case leaver.spec().isEdit() && d.kind == "file" && d.path() == leaver.spec().path() && isBeneath(d.path(), at):
		return true // The file goes with the edit that made it, and a repair makes the folders anew.
	case leaver.cover[at] == making:
		return false
	case at == leaver.spec().path():
		// An edit takes the loss of its file for drift.
		return leaver.cover[at] == replacing && d.isEdit() && t.cover[at] == editing && !t.isNew
	default:
		purged := slices.ContainsFunc(leaver.specs, func(d declaration) bool { return d.has("purge") })
		return d.path() == at || t.cover[at] == making && found.form == folder && purged
	}
}
