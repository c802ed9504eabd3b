package fetch

import (
	"errors"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"tend/internal/testkit/testns"
)

func TestArchiveUndoCoversLaterArchives(t *testing.T) {
	u := unpack(t, tarOf(t, "a=1"), fields{})
	write(t, u.dest+"/b", "mine")
	u.Capture()
	u.MustConverge()
	write(t, u.source, tarOf(t, "b=2", "d/c=3"))
	u.MustConverge()
	u.MustUndo()
	expect(t, describeTree(u.dest), "b 644 mine")
}

func TestArchiveUndoFollowsOnlyLinksWithinItsFolder(t *testing.T) {
	u, outside := unpack(t, tarOf(t, "bin/a=1", "lib/b=2"), fields{}), t.TempDir()
	must(t, errors.Join(os.MkdirAll(u.dest+"/bin", 0o755), os.Mkdir(u.dest+"/lib64", 0o755), os.Symlink("lib64", u.dest+"/lib")))
	u.Capture()
	u.MustConverge()
	write(t, outside+"/a", "mine")
	must(t, errors.Join(os.RemoveAll(u.dest+"/bin"), os.Symlink(outside, u.dest+"/bin")))
	u.MustUndo()
	expect(t, describeTree(outside), "a 644 mine")
	expect(t, describeTree(u.dest), "bin -> "+outside+"\nlib -> lib64\nlib64/")
}

func TestArchiveUndoPutsBackALinkThatBecameAFolder(t *testing.T) {
	u := unpack(t, tarOf(t, "lib64/a=1", "lib->lib64"), fields{})
	u.Env.UndoDir, u.Env.Internal.Imminent = "", true
	u.MustConverge()
	before := describeTree(u.dest)
	write(t, u.source, tarOf(t, "lib/a=2"))
	u.Env.UndoDir = t.TempDir()
	u.Capture()
	u.MustConverge()
	u.MustUndo()
	expect(t, describeTree(u.dest), before)
}

func TestArchiveUndoTakesNoDriftForTheOriginal(t *testing.T) {
	u := unpack(t, tarOf(t, "a=1", "b=2"), fields{})
	write(t, u.dest+"/a", "1")
	write(t, u.dest+"/b", "2")
	u.Capture()
	u.MustConverge()
	write(t, u.dest+"/a", "defaced")
	must(t, os.Remove(u.dest+"/b"))
	u.MustConverge()
	u.MustUndo()
	expect(t, describeTree(u.dest), "a 644 1\nb 644 2")
}

func TestArchiveUndoLeavesTheLinkToAFolderThatHasMoved(t *testing.T) {
	u := unpack(t, tarOf(t, "a=1"), fields{})
	u.Capture()
	u.MustConverge()
	must(t, errors.Join(os.Rename(u.dest, u.dest+".moved"), os.Symlink("dest.moved", u.dest)))
	u.MustUndo()
	expect(t, contentOf(u.dest+"/a"), "1")
}

func TestArchiveUndoFollowsNoLinkOutOfAFormerFolder(t *testing.T) {
	u, outside := unpack(t, tarOf(t, "a=1", "d/b=2"), fields{}), t.TempDir()
	u.Capture()
	u.MustConverge()
	u.Redeclare(fields{"source": u.source, "dest": u.dest + "-with-a-longer-name"})
	u.Capture()
	u.MustConverge()
	write(t, outside+"/b", "mine")
	must(t, errors.Join(os.RemoveAll(u.dest+"/d"), os.Symlink(outside, u.dest+"/d")))
	u.MustUndo()
	expect(t, describeTree(outside), "b 644 mine")
	expect(t, describeTree(u.dest), "")
}

func TestArchiveCrossesNoMount(t *testing.T) {
	if !testns.Mount(t) {
		return
	}
	u, volume := unpack(t, tarOf(t, "a=1", "data/db=seed"), fields{}), t.TempDir()
	u.Capture()
	u.MustConverge()
	write(t, volume+"/db", "live")
	must(t, errors.Join(os.Chmod(volume, 0o700), unix.Mount(volume, u.dest+"/data", "", unix.MS_BIND, "")))
	t.Cleanup(func() { must(t, unix.Unmount(u.dest+"/data", unix.MNT_DETACH)) })
	_ = expectFailure(t, u.Resource, "mount point")

	write(t, u.source, tarOf(t, "b=2", "data/"))
	u.MustConverge()
	expect(t, describeTree(u.dest), "b 644 2\ndata/\ndata/db 644 live")
	u.MustUndo()
	expect(t, describeTree(u.dest), "data/\ndata/db 644 live")
	if found, err := os.Stat(volume); err != nil || found.Mode().Perm() != 0o700 {
		t.Errorf("the volume is now %v, %v", found.Mode(), err)
	}
}
