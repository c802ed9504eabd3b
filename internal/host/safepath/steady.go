package safepath

import (
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"

	"tend/internal/base/syscalls"
)

// Pin names an open file for a program that runs as our user. No renaming changes what the name leads to.
func Pin(fd int) (string, error) {
	// The /proc that is mounted may be of another pid namespace than ours.
	self, err := os.Readlink("/proc/self")
	return "/proc/" + self + "/fd/" + strconv.Itoa(fd), err
}

// Held is what a path led to, for a program that takes names.
type Held struct {
	// Path is where it was, without links.
	Path string
	// Name leads to it until Release. It is Path, unless another user could make that lead elsewhere.
	Name string
	fd   int
}

// Hold resolves a path.
func Hold(path string) (Held, error) {
	fd, err := Resolve(path, 0)
	if err != nil {
		return Held{}, &os.PathError{Op: "open", Path: path, Err: err}
	}
	h := Held{fd: fd}
	if h.Path, err = readLink(unix.AT_FDCWD, syscalls.ProcPath(fd)); err != nil {
		h.Path, h.Name = path, path
		return h, nil //nolint:nilerr // A chroot may have no /proc.
	}
	if h.Name = h.Path; !h.isSteady() {
		if h.Name, err = Pin(fd); err != nil {
			release(fd)
			return Held{}, err
		}
		// Newer releases of mount do not follow the last name of a target.
		if self, err := describe(fd); err == nil && self.is(unix.S_IFDIR) {
			h.Name += "/."
		}
	}
	return h, nil
}

// isSteady reports whether only root and we can change what Path leads to.
func (h Held) isSteady() bool {
	// With no hop left, the walk takes no link that may have been swapped in by now.
	w := walk{holder: -1, hops: maxLinkHops}
	defer w.close()
	folder, err := w.from(unix.AT_FDCWD, "", filepath.Dir(h.Path))
	if err != nil {
		return false
	}
	defer release(folder)
	keeper, keeperErr := KeeperOf(folder)
	above, aboveErr := describe(folder)
	self, selfErr := describe(h.fd)
	if keeperErr != nil || aboveErr != nil || selfErr != nil {
		return false
	}
	return keeper == Nobody && (above.Mode&unix.S_ISVTX == 0 || Trusted(self.UID))
}

// Pinned reports whether Name is a descriptor's.
func (h Held) Pinned() bool { return h.Name != h.Path }

// Release ends the hold, which keeps a filesystem busy.
func (h Held) Release() { release(h.fd) }
