package safefile

import (
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"tend/internal/base/syscalls"
	"tend/internal/host/safepath"
)

// Type is the sort of thing that is at a path.
type Type string

// The types that an Entry can ask for.
const (
	Absent Type = "absent"
	File   Type = "file"
	Folder Type = "directory"
	Link   Type = "symlink"
)

// The types that are only ever found.
const (
	fifo   Type = "fifo"
	socket Type = "socket"
	device Type = "device"
)

// info is what stat tells of an entry.
type info struct {
	typ          Type
	mode         uint32
	uid, gid     uint32
	links        uint32
	size         int64
	dev, ino     uint64
	mtime, ctime unix.StatxTimestamp
	mountRoot    bool
	// mount is zero on kernels before 5.8.
	mount uint64
}

// statAt describes name in the directory fd, or fd itself if name is empty. It follows no link.
func statAt(fd int, name string) (info, error) {
	const flags = unix.AT_SYMLINK_NOFOLLOW | unix.AT_EMPTY_PATH | unix.AT_NO_AUTOMOUNT
	var st unix.Statx_t
	err := syscalls.Uninterrupted(func() error { return unix.Statx(fd, name, flags, unix.STATX_BASIC_STATS|unix.STATX_MNT_ID, &st) })
	if is(err, unix.ENOENT) {
		return info{typ: Absent}, nil
	}
	return info{
		typ: typeOf(st.Mode), mode: uint32(st.Mode) & allBits, uid: st.Uid, gid: st.Gid,
		links: st.Nlink, size: int64(st.Size), dev: unix.Mkdev(st.Dev_major, st.Dev_minor), ino: st.Ino,
		mtime: st.Mtime, ctime: st.Ctime, mount: st.Mnt_id, mountRoot: st.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0,
	}, err
}

func typeOf(mode uint16) Type {
	switch mode & unix.S_IFMT {
	case unix.S_IFREG:
		return File
	case unix.S_IFDIR:
		return Folder
	case unix.S_IFLNK:
		return Link
	case unix.S_IFIFO:
		return fifo
	case unix.S_IFSOCK:
		return socket
	}
	return device
}

// same reports whether both describe one inode. The type counts because inode numbers are reused at once.
func (i info) same(other info) bool {
	return i.typ == other.typ && i.dev == other.dev && i.ino == other.ino
}

// mountedIn reports whether the entry is a mount point in parent. Kernels
// before 5.8 do not say, and there only another filesystem can be told.
func (i info) mountedIn(parent info) bool {
	return i.mountRoot || i.typ == Folder && i.dev != parent.dev
}

func (i info) rights() safepath.Rights { return safepath.Rights{UID: i.uid, GID: i.gid, Mode: i.mode} }

// locksOut reports whether the entry is our own and yet denies us the given owner bits.
func (i info) locksOut(bits uint32) bool {
	return i.mode&bits != bits && i.uid != 0 && int(i.uid) == os.Geteuid()
}

// procMounted reports whether descriptors can be named through /proc, which a chroot may lack.
var procMounted = sync.OnceValue(func() bool { return unix.Access("/proc/self/fd", unix.F_OK) == nil })
