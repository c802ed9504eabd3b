package safepath

import (
	"golang.org/x/sys/unix"

	"tend/internal/base/syscalls"
)

// Rights is who may do what with a file or a folder.
type Rights struct{ UID, GID, Mode uint32 }

// node is what stat tells of an open file.
type node struct {
	Rights
	id    identity
	links uint64
}

type identity struct{ dev, ino uint64 }

func (n node) is(format uint32) bool { return n.Mode&unix.S_IFMT == format }

func describe(fd int) (node, error) { return describeAt(fd, "") }

func describeAt(folder int, name string) (node, error) {
	var stat unix.Stat_t
	err := syscalls.Uninterrupted(func() error { return unix.Fstatat(folder, name, &stat, unix.AT_EMPTY_PATH|unix.AT_SYMLINK_NOFOLLOW) })
	//nolint:unconvert // They are narrower on some architectures.
	return node{Rights{stat.Uid, stat.Gid, stat.Mode}, identity{uint64(stat.Dev), stat.Ino}, uint64(stat.Nlink)}, err
}

// handleAt opens with O_PATH, which has no effect on a FIFO or a device.
func handleAt(folder int, name string, flags int) (fd int, err error) {
	err = syscalls.Uninterrupted(func() error {
		fd, err = unix.Openat(folder, name, flags|unix.O_PATH|unix.O_CLOEXEC, 0)
		return err
	})
	return fd, err
}

func examineAt(folder int, name string, flags int) (int, node, error) {
	fd, err := handleAt(folder, name, flags)
	if err != nil {
		return -1, node{}, err
	}
	found, err := describe(fd)
	if err != nil {
		release(fd)
		return -1, node{}, err
	}
	return fd, found, nil
}

func release(fd int) { _ = unix.Close(fd) }

func readLink(folder int, name string) (string, error) {
	var buffer [unix.PathMax]byte
	n, err := unix.Readlinkat(folder, name, buffer[:])
	return string(buffer[:max(n, 0)]), err
}

func isInProc(fd int) bool {
	var filesystem unix.Statfs_t
	return unix.Fstatfs(fd, &filesystem) == nil && filesystem.Type == unix.PROC_SUPER_MAGIC
}
