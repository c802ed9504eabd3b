package watch

import (
	"hash/fnv"
	"io"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// clockTick bounds how far apart two changes can be and still get the same timestamp.
const clockTick = 20 * time.Millisecond

// signature stands for the state of a file between two polls.
type signature struct {
	id      inode
	access  access
	size    int64
	changed int64
	digest  uint64
	// doubtful is set when an equal signature would not prove that nothing happened.
	doubtful bool
}

// update moves s on to now, and reports whether the file may have changed. A
// silent file has no timestamps to show a repair that was undone again before
// the next look, so each of its changes is reported twice.
func (s *signature) update(now signature, silent bool) bool {
	last, doubted := *s, s.doubtful
	last.doubtful = now.doubtful
	differs := last != now
	*s = now
	s.doubtful = now.doubtful || silent && differs
	return differs || doubted
}

// sign describes an entry. For a directory it leaves out what changes with the directory's entries.
func sign(path string) signature {
	var stat unix.Stat_t
	if unix.Lstat(path, &stat) != nil {
		return signature{}
	}
	var s signature
	if s.id, s.access = identify(&stat); !s.access.is(unix.S_IFDIR) {
		s.size = stat.Size
	} else if stat.Ctim == stat.Mtim {
		return s
	}
	s.stampWith(stat.Ctim)
	return s
}

func (s *signature) stampWith(changed unix.Timespec) {
	s.changed = changed.Nano()
	s.doubtful = time.Since(time.Unix(changed.Unix())).Abs() < clockTick
}

// signSelf describes a mount point, for which its parent's events do not speak.
func signSelf(n *node) signature {
	if !n.mounted {
		return signature{}
	}
	return signOn(n.remote, n.path, n.silent, true)
}

// signOn describes an entry of any filesystem. One that cannot be reached is like one that is missing.
func signOn(r *remote, path string, silent, withContent bool) signature {
	s, _ := ask(r, func() (signature, error) {
		if silent {
			return signSilent(path, withContent), nil
		}
		return sign(path), nil
	})
	return s
}

// signListing describes the set of a directory's entries.
func signListing(dir *node) signature {
	if dir.silent {
		return signature{}
	}
	path := dir.path
	s, _ := ask(dir.remote, func() (s signature, err error) {
		var stat unix.Stat_t
		if err = unix.Lstat(path, &stat); err == nil {
			s.stampWith(stat.Mtim)
		}
		return s, err
	})
	return s
}

// signSilent describes an entry of a filesystem such as /proc, whose sizes, times and inode numbers mean nothing.
func signSilent(path string, withContent bool) signature {
	const mostBytes = 1 << 20
	var s signature
	_, s.access, _ = lstat(path)
	digest := fnv.New64a()
	if s.access.is(unix.S_IFLNK) {
		var link [unix.PathMax]byte
		size, _ := unix.Readlink(path, link[:])
		digest.Write(link[:max(size, 0)])
	} else if withContent && s.access.is(unix.S_IFREG) {
		if file, err := openRegular(path); err == nil {
			_, _ = io.CopyN(digest, file, mostBytes)
			file.close()
		}
	}
	s.digest = digest.Sum64()
	return s
}

// isSilent reports whether path is on a filesystem whose files the kernel makes up as they are read.
func isSilent(path string) bool {
	const configfsMagic = 0x62656570
	var fs unix.Statfs_t
	if unix.Statfs(path, &fs) != nil {
		return false
	}
	switch uint32(fs.Type) {
	case unix.PROC_SUPER_MAGIC, unix.SYSFS_MAGIC, unix.CGROUP_SUPER_MAGIC, unix.CGROUP2_SUPER_MAGIC, unix.DEBUGFS_MAGIC,
		unix.TRACEFS_MAGIC, unix.SECURITYFS_MAGIC, unix.SELINUX_MAGIC, unix.BINFMTFS_MAGIC, configfsMagic:
		return true
	case unix.FUSE_SUPER_MAGIC:
		// In a container, lxcfs stands in for some of the kernel's files.
		return strings.HasPrefix(path, "/proc/") || strings.HasPrefix(path, "/sys/")
	}
	return false
}
