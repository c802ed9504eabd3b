// Package scarcity makes a test really short of room or of descriptors. Its disks need testns.Mount, and Starve at least testns.Process.
package scarcity

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Disk makes a folder with a disk of its own, until the test ends. The options are those of tmpfs.
func Disk(t testing.TB, dir, options string) string {
	t.Helper()
	must(t, os.MkdirAll(dir, 0o700))
	must(t, unix.Mount("tmpfs", dir, "tmpfs", 0, "mode=0700,"+options))
	t.Cleanup(func() { _ = unix.Unmount(dir, unix.MNT_DETACH) })
	return dir
}

// Resize changes a Disk's size, which tmpfs takes as in "64m".
func Resize(t testing.TB, disk, size string) {
	t.Helper()
	must(t, unix.Mount("", disk, "", unix.MS_REMOUNT, "size="+size))
}

// Fill takes up all the room on a Disk.
func Fill(t testing.TB, disk string) (end func()) {
	t.Helper()
	var stat unix.Statfs_t
	if must(t, unix.Statfs(disk, &stat)); stat.Type != unix.TMPFS_MAGIC {
		t.Fatal(disk, "is no disk of the test's own")
	}
	filler, err := os.Create(filepath.Join(disk, "filler"))
	must(t, err)
	defer filler.Close()
	for block := make([]byte, 1<<20); err == nil; {
		_, err = filler.Write(block)
	}
	if !errors.Is(err, unix.ENOSPC) {
		t.Fatal(err)
	}
	return func() { must(t, os.Remove(filler.Name())) }
}

// ReadOnly covers a folder with a read-only mount, since a disk's own cannot change while a file there is open for writing.
func ReadOnly(t testing.TB, dir string) (end func()) {
	t.Helper()
	must(t, unix.Mount(dir, dir, "", unix.MS_BIND, ""))
	must(t, unix.Mount("", dir, "", unix.MS_REMOUNT|unix.MS_BIND|unix.MS_RDONLY, ""))
	return func() { must(t, unix.Unmount(dir, unix.MNT_DETACH)) }
}

// Starve leaves a process no descriptor beyond those that it has.
func Starve(t testing.TB, pid int) (end func()) {
	t.Helper()
	var usual unix.Rlimit
	must(t, unix.Prlimit(pid, unix.RLIMIT_NOFILE, nil, &usual))
	must(t, unix.Prlimit(pid, unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 3, Max: usual.Max}, nil))
	return func() { must(t, unix.Prlimit(pid, unix.RLIMIT_NOFILE, &usual, nil)) }
}
