package fs_test

import (
	"os"
	"strings"
	"testing"

	"tend/resource"
)

func TestUndoOfRecurseLeavesWhatHasTakenAFoldersPlace(t *testing.T) {
	h := newHost(t)
	for _, name := range []string{"d/file", "d/gone", "d/link", "d/same"} {
		h.mkdir(name)
	}
	r := h.declare("dir", "d", fields{"mode": "0700", "recurse": true})
	r.Capture()
	r.MustConverge()
	h.remove("d/file")
	h.write("d/file", "theirs", 0o600)
	h.remove("d/gone")
	h.link("d/link", "same")
	r.MustUndo()
	same(t, h.list("d"), `file 600 "theirs", link -> same, same/ 755`)
}

func TestUndoOfRecurseTakesBackOnlyTheLinksThatItGaveAway(t *testing.T) {
	needRoot(t)
	h := newHost(t)
	h.link("d/same", "/var/log")
	h.link("d/swapped", "x")
	r := h.declare("dir", "d", fields{"owner": stranger, "group": stranger, "recurse": true})
	r.Capture()
	r.MustConverge()
	h.strangersLink("d/swapped", "/etc")
	r.MustUndo()
	same(t, h.list("d"), "same -> /var/log, swapped -> /etc @54321:54321")
}

func TestUndoGivesSetuidOnlyToContentThatHadIt(t *testing.T) {
	needRoot(t)
	for _, purgesLater := range []bool{false, true} {
		h := newHost(t)
		h.write("d/changed", "root's", 0o4755)
		h.write("d/same", "root's", 0o4755)
		f := fields{"owner": stranger, "recurse": true}
		r := h.declare("dir", "d", f)
		r.Capture()
		r.MustConverge()
		h.write("d/changed", "theirs", 0o755)
		held, err := os.OpenFile(h.path("d/same"), os.O_WRONLY, 0)
		h.must(err)
		if f["purge"] = purgesLater; purgesLater {
			r.Redeclare(f)
			r.Capture()
			r.MustConverge()
		}
		r.MustUndo()
		_, err = held.WriteString("theirs")
		h.must(err)
		h.must(held.Close())
		same(t, h.list("d"), `changed 755 "theirs", same 4755 "root's"`)
	}
}

func TestUndoOfAnAbsenceRemovesNothing(t *testing.T) {
	for _, kind := range []string{"file", "dir", "symlink"} {
		h := newHost(t)
		r := h.declare(kind, "x", fields{"state": "absent"})
		r.Capture()
		r.MustConverge()
		h.write("x", "theirs", 0o644)
		r.MustUndo()
		h.expect(`x 644 "theirs"`)
	}
}

func TestUndoRemovesWhatWasMadeAfterAnAbsence(t *testing.T) {
	h := newHost(t)
	r := h.declare("file", "d/f", fields{"state": "absent"})
	r.Capture()
	r.Redeclare(fields{"content": "ours"})
	r.Capture()
	r.MustConverge()
	r.MustUndo()
	h.expect("")
}

func TestUndoRemovesContentThatCameAfterTheFileHadGone(t *testing.T) {
	h := newHost(t)
	h.write("f", "theirs", 0o644)
	r := h.declare("file", "f", fields{"mode": "0600"})
	r.Capture()
	r.MustConverge()
	h.remove("f")
	r.Redeclare(fields{"content": "ours"})
	r.Capture()
	r.MustConverge()
	r.MustUndo()
	h.expect("")
}

// The engine captures until that succeeds, so a record that is made too early would stay.
func TestNothingIsCapturedOfAResourceThatCannotRun(t *testing.T) {
	h := newHost(t)
	h.write("x", "theirs", 0o644)
	for _, c := range []struct {
		kind, why string
		fields
	}{
		{"symlink", "not a symlink", fields{"state": "absent"}},
		{"dir", "not a directory", fields{"state": "absent"}},
		{"dir", "source", fields{"source": h.path("missing")}},
	} {
		r := h.declare(c.kind, "x", c.fields)
		if _, err := r.Spec().(resource.Undoer).Capture(t.Context(), &r.Env, nil); err == nil || !strings.Contains(err.Error(), c.why) {
			t.Errorf("%s %v gave %v, want an error that says %q", c.kind, c.fields, err, c.why)
		}
	}
}
