// Package safepath follows paths so that another user of the host cannot, with links, borrow tend's rights.
// docs/security.md states the rules. Whatever reads or changes a path that a program names starts here.
package safepath

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"golang.org/x/sys/unix"
)

const maxLinkHops = 40

// ErrNotFollowed is the answer to a path through a symbolic link that would lend our rights to another user.
var ErrNotFollowed = errors.New("is not followed")

// Resolve gives an O_PATH descriptor for a path. The only further flag is O_DIRECTORY.
func Resolve(target string, flags int) (int, error) {
	return ResolveIn(unix.AT_FDCWD, "", target, flags)
}

// ResolveIn is Resolve from the open folder base, which messages call at.
func ResolveIn(base int, at, target string, flags int) (int, error) {
	if fd, decided, err := withoutLinks(base, target, flags); decided {
		return fd, err
	}
	w := walk{holder: -1}
	defer w.close()
	fd, err := w.from(base, at, target)
	if err != nil || flags&unix.O_DIRECTORY == 0 {
		return fd, err
	}
	defer release(fd)
	return handleAt(fd, ".", flags)
}

// Vet fails if a path leads through a link that is not followed. What does not exist passes.
// The answer may be out of date at once, so use a descriptor wherever one will do.
func Vet(path string) error {
	fd, err := Resolve(path, 0)
	if err == nil {
		release(fd)
	}
	if errors.Is(err, ErrNotFollowed) {
		return err
	}
	return nil
}

// withoutLinks settles the usual path in one call. It leaves open one with a link, and all on a kernel without openat2.
func withoutLinks(base int, target string, flags int) (fd int, decided bool, err error) {
	how := unix.OpenHow{Flags: uint64(unix.O_PATH | unix.O_CLOEXEC | flags), Resolve: unix.RESOLVE_NO_SYMLINKS}
	fd, err = unix.Openat2(base, target, &how)
	return fd, err == nil || errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.EACCES), err
}

// walk follows a path one name at a time.
type walk struct {
	hops int
	// lenient goes on past a link that is not to be followed, and leaves the refusal in lent.
	lenient bool
	lent    error
	// holder is the folder in which the walk met name, which is missing or is no folder.
	holder int
	name   string
}

func (w *walk) close() {
	if w.holder >= 0 {
		release(w.holder)
		w.holder = -1
	}
}

func (w *walk) from(base int, at, target string) (int, error) {
	start := "."
	if path.IsAbs(target) {
		start, at = "/", "/"
	}
	fd, err := handleAt(base, start, unix.O_DIRECTORY)
	for name := range strings.SplitSeq(target, "/") {
		if err == nil && name != "" {
			parent := fd
			fd, err = w.enter(parent, at, name)
			release(parent)
			at = path.Join(at, name)
		}
	}
	return fd, err
}

func (w *walk) enter(parent int, at, name string) (int, error) {
	fd, found, err := examineAt(parent, name, unix.O_NOFOLLOW)
	switch {
	case err == nil && found.is(unix.S_IFDIR):
		return fd, nil
	case err == nil && found.is(unix.S_IFLNK):
		defer release(fd)
		return w.follow(parent, at, name, fd, found)
	case errors.Is(err, unix.ENOTDIR):
		return -1, err
	}
	w.close()
	var dupErr error
	if w.holder, dupErr = unix.FcntlInt(uintptr(parent), unix.F_DUPFD_CLOEXEC, 0); err == nil && dupErr != nil {
		release(fd)
		return -1, dupErr
	}
	w.name = name
	return fd, err
}

func (w *walk) follow(parent int, at, name string, fd int, link node) (int, error) {
	if w.hops++; w.hops > maxLinkHops {
		return -1, unix.ELOOP
	}
	if Trusted(link.UID) && isInProc(fd) {
		// The text of a link such as /proc/1/root does not say where it leads.
		return handleAt(parent, name, 0)
	}
	target, err := readLink(fd, "")
	if err != nil {
		return -1, err
	}
	end, err := w.from(parent, at, target)
	if err != nil {
		return -1, err
	}
	why, err := w.objection(parent, link, end)
	if why != "" {
		err = fmt.Errorf("the link %s %w: %s; if you trust it, name the real path", path.Join(at, name), ErrNotFollowed, why)
		if w.lenient {
			w.lent, err = err, nil
		}
	}
	if err != nil {
		release(end)
		return -1, err
	}
	return end, nil
}

// objection says why a link in parent must not lead to end, if it must not.
func (w *walk) objection(parent int, link node, end int) (string, error) {
	reached, err := describe(end)
	if err != nil {
		return "", err
	}
	if !Trusted(link.UID) {
		if reached.UID == link.UID {
			return "", nil
		}
		return fmt.Sprintf("user %d owns it, but not what it leads to", link.UID), nil
	}
	// Whoever can rename a link of ours, or a folder above it, chooses the path that it stands in.
	keeper, err := KeeperOf(parent)
	if err != nil || keeper == Nobody || keeper == user(reached.UID) {
		return "", err
	}
	if !reached.is(unix.S_IFDIR) {
		end = w.holder
	}
	within, err := climb(end, func(fd int, folder node) bool { return keeper.canWrite(fd, folder) })
	if within || err != nil {
		return "", err
	}
	return fmt.Sprintf("%s could have moved it there, and it leads out of their folders", keeper), nil
}
