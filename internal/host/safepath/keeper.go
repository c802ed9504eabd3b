package safepath

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"

	"tend/internal/base/syscalls"
)

// Keeper names those, other than root and us, who can rename or replace what is in a folder.
type Keeper string

const (
	// Nobody keeps a folder that only root and we can change.
	Nobody Keeper = ""

	anyone Keeper = "any user"
	listed Keeper = "a user in an ACL"
)

func user(uid uint32) Keeper  { return Keeper("user " + strconv.FormatUint(uint64(uid), 10)) }
func group(gid uint32) Keeper { return Keeper("group " + strconv.FormatUint(uint64(gid), 10)) }

// Trusted reports whether uid can already do all that this process can.
func Trusted(uid uint32) bool { return uid == 0 || int(uid) == os.Geteuid() || uid == ownerOfAll() }

// ownerOfAll is root, by the id that it has in our user namespace.
var ownerOfAll = sync.OnceValue(func() uint32 {
	var top unix.Stat_t
	_ = unix.Stat("/", &top) // That leaves root.
	return top.Uid
})

// keeper gives the widest circle that can write to a folder. In a sticky one, they cannot touch our entries.
func (n node) keeper(fd int) Keeper {
	if n.Mode&unix.S_ISVTX == 0 {
		switch {
		case n.Mode&unix.S_IWOTH != 0:
			return anyone
		case n.Mode&unix.S_IWGRP == 0:
		case n.GID != 0 && int(n.GID) != os.Getegid():
			return group(n.GID)
		case hasACL(fd):
			return listed
		}
	}
	if !Trusted(n.UID) {
		return user(n.UID)
	}
	return Nobody
}

func (k Keeper) canWrite(fd int, folder node) bool {
	return k == user(folder.UID) || k == folder.keeper(fd)
}

func hasACL(fd int) bool {
	_, err := unix.Getxattr(syscalls.ProcPath(fd), "system.posix_acl_access", nil)
	return err == nil
}

// KeeperOf gives the keeper of an open folder, or else of the nearest above it that has one.
// Beneath a keeper a name may come to mean something else at any moment.
func KeeperOf(folder int) (keeper Keeper, err error) {
	_, err = climb(folder, func(fd int, folder node) bool {
		keeper = folder.keeper(fd)
		return keeper != Nobody
	})
	return keeper, err
}

// KeeperAt is KeeperOf for the folder at a path, or for the nearest above it that exists.
func KeeperAt(path string) (Keeper, error) {
	for {
		fd, err := Resolve(path, unix.O_DIRECTORY)
		if err == nil {
			defer release(fd)
			return KeeperOf(fd)
		}
		above := filepath.Dir(path)
		if above == path || !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.ENOTDIR) {
			return Nobody, err
		}
		path = above
	}
}

// climb goes from an open folder up to /, and reports whether one of them matched.
func climb(start int, matches func(fd int, folder node) bool) (bool, error) {
	fd, here, err := examineAt(start, ".", 0)
	if errors.Is(err, unix.EACCES) {
		return false, nil // Our rights end here, so there are none to lend.
	}
	for err == nil {
		if matches(fd, here) {
			release(fd)
			return true, nil
		}
		lower, below := fd, here
		fd, here, err = examineAt(lower, "..", 0)
		release(lower)
		if err == nil && here.id == below.id {
			release(fd)
			return false, nil
		} else if errors.Is(err, unix.EACCES) {
			return false, nil
		}
	}
	return false, err
}
