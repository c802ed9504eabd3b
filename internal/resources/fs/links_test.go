package fs_test

import (
	"os"
	"strings"
	"testing"

	"tend/internal/resources/internal/safefile"
)

// withStranger gives a host where another user has a home, beside a folder that is root's alone.
func withStranger(t *testing.T) host {
	needRoot(t)
	h := newHost(t)
	h.write("private/key", "root's", 0o600)
	h.mkdir("home")
	h.giveAway("home")
	t.Cleanup(func() { same(t, h.list("private"), `key 600 "root's"`) })
	return h
}

func (h host) strangersLink(name, target string) {
	h.link(name, target)
	h.giveAway(name)
}

func TestAnotherUsersLinkLendsNoRights(t *testing.T) {
	h := withStranger(t)
	h.strangersLink("home/way", "../private")
	h.strangersLink("home/src", "../private/key")
	const why = "is not followed"
	refused(t, h.declare("file", "home/way/key", fields{"owner": stranger}), why)
	refused(t, h.declare("file", "home/way/key", fields{"state": "absent"}), why)
	refused(t, h.declare("file", "home/way/new/f", nil), why)
	refused(t, h.declare("file", "copy", fields{"source": h.path("home/src")}), why)
	refused(t, h.declare("dir", "copy", fields{"source": h.path("home/way")}), why)
	h.declare("dir", "home/way", fields{"owner": stranger, "recurse": true, "purge": true}).MustConverge()

	h.strangersLink("home/dangling", "../private/new")
	refused(t, h.declare("file", "home/dangling/f", nil), "no such file")
}

func TestLinksThatLendNothingAreFollowed(t *testing.T) {
	h := withStranger(t)
	h.mkdir("home/own")
	h.giveAway("home/own")
	h.strangersLink("home/way", "own")
	h.link("roots", h.path("home"))
	h.declare("file", "roots/way/f", nil).MustConverge()
	same(t, h.list("home/own"), `f 644 ""`)
	h.link("loop", "loop")
	refused(t, h.declare("file", "loop/f", nil), "too many levels")
}

func TestALinkSwappedInAfterTheCheck(t *testing.T) {
	h := withStranger(t)
	h.write("home/d/key", "", 0o644)
	plan, err := h.declare("file", "home/d/key", fields{"content": "x", "owner": stranger}).Check()
	h.must(err)
	h.strangersLink("home/d", "../private")
	if safefile.Alone(plan).Apply(t.Context()) == nil {
		t.Error("the write should have been refused")
	}
}

func TestNothingChangesThroughAPlantedHardLink(t *testing.T) {
	h := withStranger(t)
	h.must(os.Link(h.path("private/key"), h.path("home/key")))
	refused(t, h.declare("file", "home/key", fields{"owner": stranger}), "hard links")
	// The second pass meets a directory that the first has given to root.
	tree := h.declare("dir", "home", fields{"owner": "root", "mode": "0755", "recurse": true})
	refused(t, tree, "hard links outside")
	refused(t, tree, "hard links outside")

	h.giveAway("home")
	r := h.declare("file", "home/key", fields{"content": "new", "owner": stranger})
	same(t, r.MustConverge()[0].Text, nil)
	same(t, h.list("home"), `key 600 "new" @54321:0`)
}

func TestRecurseChangesHardLinksWithinTheTree(t *testing.T) {
	needRoot(t)
	h := newHost(t)
	h.write("d/a", "", 0o644)
	h.mkdir("d/s")
	h.must(os.Link(h.path("d/a"), h.path("d/s/b")))
	h.declare("dir", "d", fields{"owner": stranger, "recurse": true}).MustConverge()
	same(t, h.list("d"), `a 644 "" @54321:0, s/ 755 @54321:0, s/b 644 "" @54321:0`)
}

func TestUndoOfACopyGoesThroughNoLink(t *testing.T) {
	for name, c := range map[string]struct {
		before, meanwhile func(h host)
		want              string
	}{
		"the link that it puts back": {
			before: func(h host) { h.link("d/sub", "../theirs") }, meanwhile: func(host) {}, want: "sub -> ../theirs",
		},
		"a link in place of a folder that it made": {
			before: func(host) {}, meanwhile: func(h host) { h.remove("d/sub"); h.link("d/sub", "../theirs") },
		},
		"a link in place of a folder that it changed": {
			before:    func(h host) { h.write("d/sub/f", "old", 0o644) },
			meanwhile: func(h host) { h.remove("d/sub"); h.link("d/sub", "../theirs") }, want: `sub/ 755, sub/f 644 "old"`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t)
			h.write("src/sub/f", "ours", 0o644)
			h.write("theirs/f", "theirs", 0o644)
			h.mkdir("d")
			c.before(h)
			r := h.declare("dir", "d", fields{"source": h.path("src")})
			r.Capture()
			r.MustConverge()
			c.meanwhile(h)
			r.MustUndo()
			same(t, h.list("theirs"), `f 644 "theirs"`)
			same(t, h.list("d"), c.want)
		})
	}
}

// A rollback's record has only what was about to change, and so lacks the folders that were right.
func TestRollbackOfATreeGoesThroughNoLink(t *testing.T) {
	h := newHost(t)
	h.write("src/sub/f", "ours", 0o644)
	h.write("theirs/f", "theirs", 0o644)
	h.mkdir("d/sub")
	r := h.declare("dir", "d", fields{"source": h.path("src")})
	r.Env.Internal.Imminent = true
	r.Capture()
	r.MustConverge()
	h.link("d/sub", "../theirs")
	r.MustUndo()
	same(t, h.list("theirs"), `f 644 "theirs"`)
}

func TestUndoKeepsContentThatALinkIsInTheWayOf(t *testing.T) {
	h := newHost(t)
	h.write("d/sub/stray", "old", 0o644)
	h.write("theirs/stray", "theirs", 0o644)
	r := h.declare("dir", "d", fields{"purge": true})
	r.Manage(h.path("d/sub/declared"))
	r.Capture()
	r.MustConverge()
	same(t, h.list("d"), "sub/ 755")

	h.link("d/sub", "../theirs")
	plan, err := r.PlanUndo()
	h.must(err)
	if err := plan.Apply(t.Context()); err == nil || !strings.Contains(err.Error(), "d/sub is a symlink now") {
		t.Errorf("the undo should fail and name the link, but gave %v", err)
	}
	same(t, h.list("theirs"), `stray 644 "theirs"`)

	h.remove("d/sub")
	r.MustUndo()
	same(t, h.list("d"), `sub/ 755, sub/stray 644 "old"`)
}

func TestUndoLeavesTheLinkToAFolderThatHasMoved(t *testing.T) {
	for _, existed := range []bool{false, true} {
		h := newHost(t)
		if existed {
			h.mkdir("d")
		}
		r := h.declare("dir", "d", fields{"mode": "0700"})
		r.Capture()
		r.MustConverge()
		h.write("moved/f", "data", 0o644)
		h.link("d", "moved")
		refused(t, r, "is a symlink to a directory")
		r.MustUndo()
		h.expect(`d -> moved, moved/ 755, moved/f 644 "data"`)
	}
}
