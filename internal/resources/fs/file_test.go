package fs_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"tend/internal/conformance"
	"tend/internal/host/watch"
	"tend/internal/model/core"
	"tend/internal/resources/fs"
	"tend/internal/resources/internal/safefile"
	"tend/internal/testkit/testns"
	"tend/resource"
)

func TestBadDeclarations(t *testing.T) {
	for _, c := range []struct {
		kind, name string
		fields     fields
		want       string
	}{
		{"file", "/f", fields{"content": "", "source": "/s"}, "source: cannot be set together"},
		{"file", "/f", fields{"source": "/f"}, "is the file itself"},
		{"file", "/f", fields{"mode": "999"}, "mode: must be octal"},
		{"file", "/f", fields{"content": "", "validate": "true"}, "must hold {}"},
		{"file", "/f", fields{"validate": "cat {}"}, "needs content or source"},
		{"file", "/f", fields{"owner": "a:b"}, "owner: must be one name"},
		{"file", "/f", fields{"group": -1}, "group: an id must be"},
		{"file", "/f", fields{"owner": "4294967295"}, "owner: an id must be"},
		{"file", "/", nil, "is a directory"},
		{"symlink", "/l", nil, "target: is required"},
		{"symlink", "/l", fields{"target": "a\x00"}, "NUL"},
		{"dir", "/", fields{"state": "absent"}, "never removed"},
		{"dir", "/x/..", fields{"purge": true}, "never purged"},
		{"dir", "/d", fields{"source": "/d/s"}, "nor lie within"},
		{"dir", "/d", fields{"source": "/"}, "neither hold"},
	} {
		err := conformance.Faults(t, conformance.Find(t, fs.Kinds(), c.kind), c.name, c.fields)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s %s %v gave %v, want %q", c.kind, c.name, c.fields, err, c.want)
		}
	}
}

func TestRelations(t *testing.T) {
	expect := func(kind string, f fields, want resource.Relations) {
		t.Helper()
		r := conformance.Declare(t, conformance.Find(t, fs.Kinds(), kind), "/a/b", f)
		same(t, fmt.Sprintf("%+v", r.Spec().(resource.Related).Relations()), fmt.Sprintf("%+v", want))
	}
	type claims = []resource.Claim
	entry, whole := claims{resource.Path("/a/b")}, claims{resource.Path("/a/b"), resource.Content("/a/b")}
	above := resource.Path("/a")
	expect("file", fields{"owner": "ada", "group": 7}, resource.Relations{Owns: entry, Needs: claims{above, resource.User("ada")}})
	expect("file", fields{"source": "/s"}, resource.Relations{Owns: whole, Needs: claims{above, resource.Path("/s"), resource.Content("/s")}})
	expect("file", fields{"state": "absent"}, resource.Relations{Owns: whole, Needs: claims{above}, Absent: true})
	expect("symlink", fields{"target": "/t"}, resource.Relations{Owns: whole, Needs: claims{above}, Link: true})
	expect("dir", fields{"purge": true}, resource.Relations{Owns: append(entry, core.Undeclared("/a/b")), Needs: claims{above}, Follows: claims{core.Mount("/a/b")}, Tree: true})
}

func TestTheUmaskPlaysNoPart(t *testing.T) {
	if !testns.Process(t) {
		return
	}
	for _, umask := range []int{0, 0o077} {
		syscall.Umask(umask)
		h := newHost(t)
		h.declare("file", "p/f", nil).MustConverge()
		h.declare("dir", "d", nil).MustConverge()
		h.expect(`d/ 755, p/ 755, p/f 644 ""`)
	}
}

func TestChangesAndDiffs(t *testing.T) {
	h := newHost(t)
	r := h.declare("file", "f", fields{"content": "new\n", "mode": "644"})
	changes(t, r, "state: absent -> file; content: -> 4 bytes; mode: -> 0644")
	h.write("f", "older\n", 0o600)
	found := r.MustConverge()
	same(t, conformance.Summary(found), "content: 6 bytes -> 4 bytes; mode: 0600 -> 0644")
	same(t, *found[0].Text, resource.Text{Before: "older\n", After: "new\n"})
	for _, unfit := range []string{"a\x00b", "\xff", strings.Repeat("x", safefile.MaxDiffSize+1)} {
		h.write("f", unfit, 0o644)
		same(t, r.MustConverge()[0].Text, nil)
	}
}

func TestAFormerSecretIsNeverShown(t *testing.T) {
	h := newHost(t)
	r := h.declare("file", "f", fields{"content": conformance.Secret("hunter2"), "validate": "cat {}; false"})
	r.Capture()
	refused(t, r, "not shown")
	r.Redeclare(fields{"content": conformance.Secret("hunter2")})
	r.MustConverge()
	r.Redeclare(fields{"mode": "0600"})
	r.MustConverge()
	r.Redeclare(fields{"content": "plain"})
	changes(t, r, "content: (secret) -> 5 bytes")
	h.write("f", "drift", 0o600)
	if r.MustConverge()[0].Text == nil {
		t.Error("once the secret is gone, diffs should be back")
	}
}

func TestACopyOfAManagedSecretIsOneToo(t *testing.T) {
	h := newHost(t)
	h.write("key", "hunter2", 0o600)
	r := h.declare("file", "f", fields{"source": h.path("key")})
	r.Manage(h.path("key"))
	changes(t, r, "state: absent -> file; content: -> (secret)")
	h.expect(`f 600 "hunter2", key 600 "hunter2"`)
}

func TestReplacingAndUndoKeepWhatIsNotManaged(t *testing.T) {
	h := newHost(t)
	h.write("f", "old", 0o640)
	if err := unix.Setxattr(h.path("f"), "user.note", []byte("kept"), 0); err != nil {
		t.Skipf("needs extended attributes: %v", err)
	}
	note := func() string {
		buffer := make([]byte, 16)
		n, err := unix.Getxattr(h.path("f"), "user.note", buffer)
		h.must(err)
		return string(buffer[:n])
	}
	then := time.Unix(1e9, 0)
	h.must(os.Chtimes(h.path("f"), then, then))
	r := h.declare("file", "f", fields{"mode": "0440"})
	r.Capture()
	r.MustConverge()
	r.Redeclare(fields{"content": "new"})
	r.Capture()
	r.MustConverge()
	h.expect(`f 440 "new"`)
	same(t, note(), "kept")

	h.remove("f")
	r.MustUndo()
	h.expect(`f 640 "old"`)
	same(t, note(), "kept")
	same(t, h.stat("f").Mtim, syscall.NsecToTimespec(then.UnixNano()))
}

func TestUndoLeavesTheWorkOfOthers(t *testing.T) {
	h := newHost(t)
	h.write("log", "one", 0o644)
	log, nested := h.declare("file", "log", fields{"mode": "0600"}), h.declare("file", "a/b/f", fields{"content": "x"})
	for _, r := range []*conformance.Resource{log, nested} {
		r.Capture()
		r.MustConverge()
	}
	h.write("log", "one, two", 0o600)
	h.write("a/theirs", "", 0o644)
	log.MustUndo()
	nested.MustUndo()
	h.expect(`a/ 755, a/theirs 644 "", log 644 "one, two"`)
}

func TestOwnership(t *testing.T) {
	needRoot(t)
	h := newHost(t)
	h.write("f", "old", 0o4755)
	r := h.declare("file", "f", fields{"owner": stranger, "group": stranger})
	changes(t, r, "owner: root -> 54321; group: root -> 54321")
	h.expect(`f 4755 "old" @54321:54321`)
	r.Redeclare(fields{"content": "new"})
	r.MustConverge()
	h.expect(`f 4755 "new" @54321:54321`)
	r.Redeclare(fields{"owner": "root", "group": "root"})
	changes(t, r, "mode: 4755 -> 0755; owner: 54321 -> root; group: 54321 -> root")

	h.declare("symlink", "l", fields{"target": "f", "owner": stranger}).MustConverge()
	h.declare("symlink", "l", fields{"target": "./f"}).MustConverge()
	h.declare("dir", "d", fields{"owner": stranger}).MustConverge()
	h.expect(`d/ 755 @54321:0, f 755 "new", l -> ./f @54321:0`)
}

func TestWhatMayComeLaterIsMissing(t *testing.T) {
	h := newHost(t)
	for want, f := range map[string]fields{
		"state: absent -> file; content: -> 1 byte; owner: -> no-such-user": {"content": "x", "owner": "no-such-user"},
		"state: absent -> file": {"source": h.path("later")},
	} {
		plan, err := h.declare("file", "f", f).Plan()
		same(t, errors.Is(err, resource.ErrMissing), true)
		same(t, conformance.Summary(plan.Changes), want)
	}
}

func TestValidate(t *testing.T) {
	const name = `it's "a" $(odd) dir/f`
	for _, command := range []any{
		"grep -q good {}", "grep -q good '{}'", `grep -q good "{}"`, `test "x{}" = x{} && grep -q good {}`,
		[]string{"grep", "-q", "good", "{}"}, "{}",
	} {
		h := newHost(t)
		const good = "#!/bin/sh\nexit 0 # good\n"
		r := h.declare("file", name, fields{"content": good, "mode": "0755", "validate": command})
		r.MustConverge()
		before := h.all()
		r.Redeclare(fields{"content": "#!/bin/sh\nexit 1\n", "validate": command})
		same(t, refused(t, r, "validate refused"), true)
		h.expect(before)
	}
	r := newHost(t).declare("file", "f", fields{"content": "", "validate": "echo its own words >&2; test -s {}"})
	refused(t, r, "its own words")
	same(t, r.Spec().(resource.Scheduled).Scheduling(), resource.Scheduling{Slow: true})
}

func TestBackupsAreBoundedAndPrivate(t *testing.T) {
	h := newHost(t)
	r := h.declare("file", "f", nil)
	for i := range safefile.KeptBackups + 3 {
		r.Redeclare(fields{"content": fmt.Sprint(i), "backup": true})
		r.MustConverge()
	}
	r.Redeclare(fields{"state": "absent", "backup": true})
	r.MustConverge()
	copies, err := filepath.Glob(r.Env.StateDir + "/backups/*/*")
	h.must(err)
	var versions []string
	for _, path := range copies {
		content, err := os.ReadFile(path)
		h.must(err)
		versions = append(versions, string(content))
		same(t, strings.Contains(r.Log(), path), true)
	}
	same(t, strings.Join(versions, " "), "3 4 5 6 7 8 9 10 11 12")
	same(t, host{t, r.Env.StateDir}.stat("").Mode&0o777, 0o700)
}

func TestALargeSourceIsComparedToItsEnd(t *testing.T) {
	h := newHost(t)
	large := strings.Repeat("0123456789", 100_000)
	h.write("src", large+"a", 0o644)
	h.write("f", large+"b", 0o644)
	changes(t, h.declare("file", "f", fields{"source": h.path("src")}), "content: 1000001 bytes -> 1000001 other bytes")
	content, err := os.ReadFile(h.path("f"))
	h.must(err)
	same(t, string(content) == large+"a", true)
}

func TestAHalfWrittenSourceIsNotCopied(t *testing.T) {
	h := newHost(t)
	h.write("src", "half", 0o644)
	r := h.declare("file", "f", fields{"source": h.path("src")})
	plan, err := r.Check()
	h.must(err)
	writer, err := os.OpenFile(h.path("src"), os.O_WRONLY|os.O_APPEND, 0)
	h.must(err)
	same(t, errors.Is(safefile.Alone(plan).Apply(t.Context()), watch.ErrBusy), true)
	h.expect(`src 644 "half"`)
	_, err = writer.WriteString(" and whole")
	h.must(errors.Join(err, writer.Close()))
	r.MustConverge()
	h.expect(`f 644 "half and whole", src 644 "half and whole"`)
}

func TestWhatIsInTheWay(t *testing.T) {
	h := newHost(t)
	h.write("full/f", "x", 0o644)
	h.link("detour", "full")
	h.must(syscall.Mkfifo(h.path("pipe"), 0o600))
	before := h.all()
	refused(t, h.declare("file", "full", nil), "not empty")
	refused(t, h.declare("file", "full", fields{"state": "absent"}), "not empty")
	refused(t, h.declare("symlink", "full", fields{"target": "x"}), "not empty")
	refused(t, h.declare("dir", "full", fields{"state": "absent"}), "recurse = true")
	refused(t, h.declare("dir", "full/f", fields{"state": "absent"}), "is a file, not a directory")
	refused(t, h.declare("symlink", "full/f", fields{"state": "absent"}), "is a file, not a symlink")
	refused(t, h.declare("file", "full/f/g", nil), "not a directory")
	refused(t, h.declare("dir", "detour", nil), "is a symlink to a directory")
	refused(t, h.declare("file", "g", fields{"source": h.path("pipe")}), "is a fifo")
	refused(t, h.declare("file", "g", fields{"source": "/proc/self/status"}), "fs.read")
	changes(t, h.declare("file", "full/f/g", fields{"state": "absent"}), "")
	h.expect(before)
}

func TestAnOrdinaryUserGetsBackIn(t *testing.T) {
	if !testns.Unprivileged(t) {
		return
	}
	h := newHost(t)
	for _, c := range []struct {
		kind   string
		fields fields
		locked []string
		want   string
	}{
		{"file", fields{"content": "x", "mode": "0644", "backup": true}, []string{"e"}, `e 644 "x"`},
		{"file", fields{"content": "x"}, []string{"e"}, `e 600 "x"`},
		{"file", fields{"mode": "0640"}, []string{"e"}, `e 640 ""`},
		{"dir", fields{"mode": "0755"}, []string{"e"}, `e/ 755`},
		{"dir", nil, []string{"e"}, `e/ 700`},
		{"dir", fields{"mode": "0750", "recurse": true}, []string{"e/s/f", "e/s", "e"}, `e/ 750, e/s/ 750, e/s/f 640 ""`},
		{"dir", fields{"mode": "0755", "purge": true}, []string{"e/s/f", "e/s", "e"}, `e/ 755`},
	} {
		r := h.declare(c.kind, "e", c.fields)
		r.MustConverge()
		if slices.Contains(c.locked, "e/s/f") {
			h.write("e/s/f", "", 0o644)
		}
		for _, name := range c.locked {
			h.chmod(name, 0)
		}
		r.MustConverge()
		h.expect(c.want)
		h.remove("e")
	}
	refused(t, h.declare("file", "e", fields{"owner": "root"}), "not permitted")
	h.expect("")
}
