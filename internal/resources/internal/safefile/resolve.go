package safefile

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"golang.org/x/sys/unix"
)

const maxLinkHops = 40

var errUntrusted = errors.New("is not followed")

// resolve gives an O_PATH descriptor for an absolute path. It follows only
// links that cannot lend our rights to another user: those that root or we
// own, and those that lead to something of their own owner.
func resolve(target string, flags int) (int, error) {
	how := unix.OpenHow{Flags: uint64(unix.O_PATH | unix.O_CLOEXEC | flags), Resolve: unix.RESOLVE_NO_SYMLINKS}
	fd, err := unix.Openat2(unix.AT_FDCWD, target, &how)
	if err == nil || is(err, unix.ENOENT, unix.ENOTDIR, unix.EACCES) {
		return fd, err
	}
	// There is a link on the way, or the kernel has no openat2.
	var walk resolver
	if fd, err = walk.from(unix.AT_FDCWD, "/", target); err != nil || flags&unix.O_DIRECTORY == 0 {
		return fd, err
	}
	defer release(fd)
	return openAt(fd, ".", unix.O_PATH|flags, 0)
}

// resolver walks a path one name at a time.
type resolver struct{ hops int }

// from resolves target against the directory base, which messages call at.
func (r *resolver) from(base int, at, target string) (int, error) {
	start := "."
	if path.IsAbs(target) {
		start, at = "/", "/"
	}
	fd, err := openAt(base, start, unix.O_PATH|unix.O_DIRECTORY, 0)
	for name := range strings.SplitSeq(target, "/") {
		if err == nil && name != "" {
			parent := fd
			fd, err = r.enter(parent, at, name)
			release(parent)
			at = path.Join(at, name)
		}
	}
	return fd, err
}

func (r *resolver) enter(parent int, at, name string) (int, error) {
	fd, err := openAt(parent, name, unix.O_PATH|unix.O_NOFOLLOW, 0)
	if err != nil {
		return -1, err
	}
	link, err := statAt(fd, "")
	if err == nil && link.typ != Link {
		return fd, nil
	}
	defer release(fd)
	if err != nil {
		return -1, err
	}
	if r.hops++; r.hops > maxLinkHops {
		return -1, unix.ELOOP
	}
	target, err := readLink(fd, "")
	if err != nil {
		return -1, err
	}
	end, err := r.from(parent, at, target)
	if err != nil || trusted(link.uid) {
		return end, err
	}
	if reached, err := statAt(end, ""); err == nil && reached.uid == link.uid {
		return end, nil
	}
	release(end)
	return -1, fmt.Errorf("the link %s %w: user %d owns it, but not what it leads to", path.Join(at, name), errUntrusted, link.uid)
}

// Vet fails if path leads through a link that is not followed, before the path
// goes to a program that would follow it. What does not exist passes.
func Vet(path string) error {
	fd, err := resolve(path, 0)
	if err == nil {
		release(fd)
	}
	if errors.Is(err, errUntrusted) {
		return err
	}
	return nil
}
