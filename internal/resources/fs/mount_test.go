package fs_test

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"tend/internal/testkit/testns"
)

func (h host) mount(source, name, filesystem string, flags uintptr, options string) {
	h.t.Helper()
	if err := unix.Mount(source, h.path(name), filesystem, flags, options); err != nil {
		h.t.Skipf("cannot mount here: %v", err)
	}
	h.t.Cleanup(func() { h.must(unix.Unmount(h.path(name), unix.MNT_DETACH)) })
}

func TestAMountedFileIsWrittenInPlace(t *testing.T) {
	if !testns.Mount(t) {
		return
	}
	h := newHost(t)
	h.write("real", "old and long", 0o644)
	h.mkdir("etc")
	h.mount("tmpfs", "etc", "tmpfs", 0, "mode=755")
	h.write("etc/hosts", "", 0o644)
	h.mount(h.path("real"), "etc/hosts", "", unix.MS_BIND, "")
	r := h.declare("file", "etc/hosts", fields{"content": "new", "mode": "0640"})
	r.MustConverge()
	h.expect(`etc/ 755, etc/hosts 640 "new", real 640 "new"`)
	same(t, strings.Contains(r.Log(), "in place"), true)

	h.must(unix.Mount("", h.path("etc"), "", unix.MS_REMOUNT|unix.MS_RDONLY, ""))
	r.Redeclare(fields{"content": "newer"})
	r.MustConverge()
	h.expect(`etc/ 755, etc/hosts 640 "newer", real 640 "newer"`)
	r.Redeclare(fields{"state": "absent"})
	refused(t, r, "mount point")
}

func TestTreesCrossNoMountAndTouchNoDevice(t *testing.T) {
	if !testns.Mount(t) {
		return
	}
	h := newHost(t)
	h.write("data/f", "x", 0o666)
	h.write("d/junk/stray", "", 0o644)
	h.write("d/null", "", 0o644)
	h.mkdir("d/junk/bound")
	h.mount(h.path("data"), "d/junk/bound", "", unix.MS_BIND, "")
	h.mount("/dev/null", "d/null", "", unix.MS_BIND, "")
	before := h.all()
	refused(t, h.declare("dir", "d", fields{"state": "absent", "recurse": true}), "is a mount point")
	refused(t, h.declare("file", "d/null", fields{"content": "x"}), "is a device")
	h.expect(before)
	h.declare("dir", "d/junk", fields{"recurse": true, "mode": "0700"}).MustConverge()
	h.declare("dir", "d", fields{"purge": true}).MustConverge()
	same(t, h.list("d/junk"), `bound/ 755, bound/f 666 "x"`)
}

func TestUndoOfATreeCrossesNoMount(t *testing.T) {
	if !testns.Mount(t) {
		return
	}
	h := newHost(t)
	h.write("src/sub/f", "ours", 0o644)
	h.write("volume/f", "theirs", 0o644)
	h.chmod("volume", 0o700)
	h.mkdir("d/sub")
	r := h.declare("dir", "d", fields{"source": h.path("src")})
	r.Capture()
	r.MustConverge()
	h.mount(h.path("volume"), "d/sub", "", unix.MS_BIND, "")
	r.MustUndo()
	same(t, h.list("d"), `sub/ 700, sub/f 644 "theirs"`)
}

func TestAFullDiskLeavesTheOldContent(t *testing.T) {
	if !testns.Mount(t) {
		return
	}
	h := newHost(t)
	h.mkdir("small")
	h.mount("tmpfs", "small", "tmpfs", 0, "size=64k")
	h.write("small/f", "old", 0o644)
	r := h.declare("file", "small/f", fields{"content": strings.Repeat("x", 1<<20)})
	same(t, refused(t, r, "no space left"), true)
	same(t, h.list("small"), `f 644 "old"`)
}

// Without /proc, as in a chroot, candidates have names from the start.
func TestWritesNeedNoProc(t *testing.T) {
	if !testns.Mount(t) {
		return
	}
	host{t, "/"}.mount("tmpfs", "proc", "tmpfs", 0, "")
	h := newHost(t)
	h.write("f", "old", 0o640)
	r := h.declare("file", "f", fields{"content": "new", "validate": "test -s {}"})
	r.MustConverge()
	r.Redeclare(fields{"content": "", "validate": "test -s {}"})
	refused(t, r, "validate refused")
	h.expect(`f 640 "new"`)
}
