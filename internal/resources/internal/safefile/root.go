package safefile

import (
	"errors"
	"io/fs"
	"os"
	"path"

	"golang.org/x/sys/unix"

	"tend/internal/host/safepath"
)

var errLeaves = errors.New("it leads out of the folder")

// Root is a directory for work that must stay beneath it. Unlike os.Root it never follows the last name of a
// path, and a link before that only by the rule of all else here: a user's folder may lie beside another's in it.
type Root struct{ top *dir }

// OpenRoot opens the directory at an absolute path.
func OpenRoot(path string) (*Root, error) {
	top, err := openDir(path)
	return &Root{top}, err
}

// Close lets go of the directory.
func (r *Root) Close() { r.top.close() }

// enter opens a directory, which may be behind a link.
func (r *Root) enter(name string) (*dir, error) {
	self, err := r.top.describe()
	if err != nil {
		return nil, err
	}
	d := &dir{path: r.top.join(name)}
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS | unix.RESOLVE_BENEATH}
	if d.fd, err = unix.Openat2(r.top.fd, name, &how); err == nil {
		return d, nil
	}
	if d.fd, err = safepath.ResolveIn(r.top.fd, r.top.path, name, unix.O_DIRECTORY); err != nil {
		return nil, failed("open", d.path, err)
	}
	if !d.liesIn(self) {
		d.close()
		return nil, failed("open", d.path, errLeaves)
	}
	return d, nil
}

// beside gives use the directory of name, and the name there.
func beside[T any](r *Root, name string, use func(parent *dir, name string) (T, error)) (none T, _ error) {
	parent, err := r.enter(path.Dir(name))
	if err != nil {
		return none, err
	}
	defer parent.close()
	return use(parent, path.Base(name))
}

func (r *Root) change(action, name string, do func(parent *dir, name string) error) error {
	_, err := beside(r, name, func(parent *dir, name string) (struct{}, error) {
		return struct{}{}, parent.failed(action, name, do(parent, name))
	})
	return err
}

func (r *Root) open(name string, flags int) (*os.File, error) {
	return beside(r, name, func(parent *dir, name string) (*os.File, error) {
		fd, err := openAt(parent.fd, name, flags|unix.O_NOFOLLOW, 0)
		if err != nil {
			return nil, parent.failed("open", name, err)
		}
		return os.NewFile(uintptr(fd), parent.join(name)), nil
	})
}

// IsMounted reports whether a name is a mount point, or lies beyond one. What cannot be reached is not.
func (r *Root) IsMounted(name string) bool {
	mounted, _ := beside(r, name, func(parent *dir, base string) (bool, error) {
		found, err := parent.stat(base)
		return name != "." && (!r.sharesMount(parent) || err == nil && found.mountedIn(*parent.first)), err
	})
	return mounted
}

func (r *Root) sharesMount(d *dir) bool {
	top, topErr := r.top.describe()
	self, err := d.describe()
	return topErr == nil && err == nil && self.mount == top.mount && self.dev == top.dev
}

// Lstat describes an entry.
func (r *Root) Lstat(name string) (fs.FileInfo, error) {
	handle, err := r.open(name, unix.O_PATH)
	if err != nil {
		return nil, err
	}
	defer handle.Close()
	return handle.Stat()
}

// Readlink gives the target of a link.
func (r *Root) Readlink(name string) (string, error) {
	return beside(r, name, func(parent *dir, name string) (string, error) {
		target, err := readLink(parent.fd, name)
		return target, parent.failed("read the link", name, err)
	})
}

// Open opens a regular file for reading. It gives safepath.ErrPlanted for one that may be another's.
func (r *Root) Open(name string) (*os.File, error) {
	return beside(r, name, func(parent *dir, name string) (*os.File, error) {
		found, err := parent.stat(name)
		if err != nil {
			return nil, err
		}
		if found.typ == Absent {
			return nil, parent.failed("open", name, unix.ENOENT)
		}
		file, err := parent.read(name, found)
		if err != nil {
			return nil, err
		}
		return os.NewFile(uintptr(file.fd), file.path), nil
	})
}

// OpenFolder opens a directory that is no link.
func (r *Root) OpenFolder(name string) (*os.File, error) {
	return r.open(name, unix.O_RDONLY|unix.O_DIRECTORY)
}

// FollowFolder opens a directory that may be behind a link.
func (r *Root) FollowFolder(name string) (*os.File, error) {
	d, err := r.enter(name)
	if err != nil {
		return nil, err
	}
	defer d.close()
	return (&Root{d}).OpenFolder(".")
}

// Mkdir makes a private directory.
func (r *Root) Mkdir(name string) error {
	return r.change("create", name, func(parent *dir, name string) error { return unix.Mkdirat(parent.fd, name, 0o700) })
}

// Remove removes an entry, unless it is a directory that holds something.
func (r *Root) Remove(name string) error {
	return r.change("remove", name, func(parent *dir, name string) error {
		if err := unix.Unlinkat(parent.fd, name, 0); !is(err, unix.EISDIR) {
			return err
		}
		return unix.Unlinkat(parent.fd, name, unix.AT_REMOVEDIR)
	})
}

// RemoveIfEmpty removes the directory or the empty file at an absolute path, and reports whether it has.
func RemoveIfEmpty(path string) bool {
	parent, name, found, err := locate(path)
	defer parent.close()
	return err == nil && (found.typ == Folder || found.typ == File && found.size == 0) && parent.remove(name, found.typ) == nil
}
