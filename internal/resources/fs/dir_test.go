package fs_test

import (
	"fmt"
	"strings"
	"testing"

	"tend/internal/resources/internal/safefile"
)

func TestAPurgeWaitsForLeaveAndBoundsItsList(t *testing.T) {
	h := newHost(t)
	for i := range safefile.MaxListed + 7 {
		h.write(fmt.Sprintf("d/%02d", i), "", 0o644)
	}
	r := h.declare("dir", "d", fields{"purge": true})
	r.Env.Internal.MayPurge = false
	changes(t, r, "")
	r.Env.Internal.MayPurge = true
	found := r.MustConverge()
	same(t, len(found), safefile.MaxListed+1)
	same(t, found[0].Field+" "+found[0].To, "00: state absent")
	same(t, found[safefile.MaxListed].To, "7")
	h.expect("d/ 755")
}

func TestSourceWithPurgeAndRecurse(t *testing.T) {
	h := newHost(t)
	h.write("src/sub/run", "r", 0o755)
	h.write("src/was-dir", "f", 0o644)
	h.write("src/managed", "from source", 0o644)
	h.write("d/managed", "its own", 0o666)
	h.write("d/was-dir/old", "o", 0o644)
	h.write("d/sub", "was a file", 0o644)
	h.write("d/stray", "s", 0o644)
	before := h.all()
	r := h.declare("dir", "d", fields{"source": h.path("src"), "purge": true, "recurse": true, "mode": "0750"})
	r.Manage(h.path("d/managed"))
	r.Capture()
	r.MustConverge()
	same(t, h.list("d"), `managed 666 "its own", sub/ 750, sub/run 750 "r", was-dir 640 "f"`)
	r.MustUndo()
	h.expect(before)
}

func TestAMissingSourcePurgesNothing(t *testing.T) {
	h := newHost(t)
	h.write("d/f", "x", 0o644)
	refused(t, h.declare("dir", "d", fields{"source": h.path("gone"), "purge": true}), "source")
	h.expect(`d/ 755, d/f 644 "x"`)
}

func TestASourceThatLeadsBackIsRefused(t *testing.T) {
	h := newHost(t)
	h.write("real/f", "x", 0o644)
	h.link("src", "real")
	refused(t, h.declare("dir", "real", fields{"source": h.path("src")}), "through a link")
	refused(t, h.declare("dir", "real/inner", fields{"source": h.path("src")}), "through a link")
	h.mkdir("outer/in")
	h.link("src", "outer/in")
	refused(t, h.declare("dir", "outer", fields{"source": h.path("src"), "purge": true}), "through a link")
	h.expect(`outer/ 755, outer/in/ 755, real/ 755, real/f 644 "x", src -> outer/in`)
}

func TestAnAbsentTreeGoesWholeOrNotAtAll(t *testing.T) {
	h := newHost(t)
	h.write("d/a", "", 0o644)
	h.write("d/z/managed", "", 0o644)
	before := h.all()
	r := h.declare("dir", "d", fields{"state": "absent", "purge": true})
	r.Manage(h.path("d"), h.path("d/z/managed"))
	refused(t, r, "d/z/managed is managed")
	h.expect(before)
}

func TestNestingIsLimited(t *testing.T) {
	h := newHost(t)
	h.mkdir(strings.Repeat("d/", safefile.MaxDepth))
	r := h.declare("dir", "d", fields{"recurse": true, "mode": "0755"})
	changes(t, r, "")
	h.mkdir(strings.Repeat("d/", safefile.MaxDepth+1))
	refused(t, r, "levels deep")
}
