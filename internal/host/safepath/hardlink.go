package safepath

import (
	"errors"
	"path"

	"golang.org/x/sys/unix"

	"tend/internal/base/syscalls"
)

var (
	// ErrPlanted is the answer to a hard link that another user may have made to a file that is not theirs.
	ErrPlanted = errors.New("it has other hard links, and another user may have planted this one; replace it with a copy")
	// ErrMoved is the answer to an entry that was swapped between two looks at it.
	ErrMoved = errors.New("something else is changing it")
)

// Withheld reports whether someone who can write to a folder may not read a file in it.
func Withheld(file, folder Rights) bool {
	switch {
	case file.Mode&unix.S_IROTH != 0:
		return false
	case folder.Mode&unix.S_IWOTH != 0:
		return true
	case folder.Mode&unix.S_IWGRP != 0 && (file.GID != folder.GID || file.Mode&unix.S_IRGRP == 0):
		return true
	}
	return folder.UID != file.UID && !Trusted(folder.UID)
}

// Sole fails unless name in folder is the only name of the open file. Its count of links
// does not show that: a planted link can be taken away again once the file is open.
func Sole(folder int, name string, fd int) error {
	file, err := describe(fd)
	if err != nil {
		return err
	}
	if file.links > 1 {
		return ErrPlanted
	}
	awaitUnlink(folder)
	// The kernel marks the path of a descriptor whose name has gone, even if another has taken its place.
	above, aboveErr := readLink(unix.AT_FDCWD, syscalls.ProcPath(folder))
	opened, openedErr := readLink(unix.AT_FDCWD, syscalls.ProcPath(fd))
	if aboveErr == nil && openedErr == nil && opened != path.Join(above, name) {
		return ErrMoved
	}
	if named, err := describeAt(folder, name); err != nil || named.id != file.id || named.links != 1 {
		return ErrMoved
	}
	return nil
}

// awaitUnlink lets an unlink finish that has lowered a count, and not yet taken the name away. Listing takes the same lock.
func awaitUnlink(folder int) {
	if fd, err := unix.Openat(folder, ".", unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0); err == nil {
		var oneEntry [32]byte
		_, _ = unix.Getdents(fd, oneEntry[:])
		release(fd)
	}
}
