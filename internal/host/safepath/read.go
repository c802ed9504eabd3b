package safepath

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"tend/internal/base/syscalls"
)

// ErrNotRegular says that a path leads to a directory, FIFO, socket or device.
var ErrNotRegular = errors.New("is not a regular file")

// look is Resolve for what is only read. It follows any link to what all users can reach
// anyway, and have the right to, which is S_IROTH or none. It refuses to read through a planted hard link.
func look(path string, right uint32) (int, node, error) {
	if fd, decided, err := withoutLinks(unix.AT_FDCWD, path, 0); decided {
		if err != nil {
			return -1, node{}, err
		}
		if found, err := describe(fd); err == nil && found.Mode&right == right {
			return fd, found, nil
		}
		release(fd)
	}
	w := walk{holder: -1, lenient: true}
	defer w.close()
	fd, err := w.from(unix.AT_FDCWD, "", path)
	if err != nil {
		if w.lent != nil && !isPublic(w.holder) {
			err = w.lent
		}
		return -1, node{}, err
	}
	found, err := describe(fd)
	if err == nil {
		err = w.permit(fd, found, right)
	}
	if err != nil {
		release(fd)
		return -1, node{}, err
	}
	return fd, found, nil
}

func (w *walk) permit(fd int, found node, right uint32) error {
	folder := w.holder
	if found.is(unix.S_IFDIR) {
		folder = fd
	}
	if w.lent != nil && (found.Mode&right != right || !isPublic(folder)) {
		return w.lent
	}
	if right == 0 || !found.is(unix.S_IFREG) || folder < 0 {
		return nil
	}
	holder, err := describe(folder)
	if err == nil && Withheld(found.Rights, holder.Rights) {
		return Sole(folder, w.name, fd)
	}
	return err
}

// IsPublic reports whether all users can enter the folder at a path.
func IsPublic(path string) bool {
	folder, err := Resolve(path, unix.O_DIRECTORY)
	if err != nil {
		return false
	}
	defer release(folder)
	return isPublic(folder)
}

// isPublic reports whether all users can enter an open folder. In /proc the modes do not tell.
func isPublic(folder int) bool {
	if folder < 0 || isInProc(folder) {
		return false
	}
	closed, err := climb(folder, func(_ int, above node) bool { return above.Mode&unix.S_IXOTH == 0 })
	return !closed && err == nil
}

// OpenRegular opens a regular file for reading. It opens nothing else, since that alone has effects on a FIFO or a device.
func OpenRegular(path string) (fd int, err error) {
	const attempts = 4
	for range attempts {
		if fd, err = openRegular(path); !errors.Is(err, ErrMoved) {
			break
		}
	}
	return fd, err
}

func openRegular(path string) (int, error) {
	handle, found, err := look(path, unix.S_IROTH)
	if err != nil {
		return -1, err
	}
	defer release(handle)
	if !found.is(unix.S_IFREG) {
		return -1, ErrNotRegular
	}
	fd, err := openToRead(syscalls.ProcPath(handle))
	if !errors.Is(err, unix.ENOENT) {
		return fd, err
	}
	// A chroot may have no /proc.
	if fd, err = openToRead(path); err != nil {
		return -1, err
	}
	if now, err := describe(fd); err != nil || now.id != found.id {
		release(fd)
		return -1, ErrMoved
	}
	return fd, nil
}

func openToRead(path string) (fd int, err error) {
	err = syscalls.Uninterrupted(func() error {
		fd, err = unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
		return err
	})
	return fd, err
}

// Open is os.Open for a regular file.
func Open(path string) (*os.File, error) {
	fd, err := OpenRegular(path)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(fd), path), nil
}

// Stat is like os.Stat.
func Stat(path string) (fs.FileInfo, error) {
	fd, _, err := look(path, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	handle := os.NewFile(uintptr(fd), path)
	defer handle.Close()
	return handle.Stat()
}

// ReadDir is like os.ReadDir. Use only the entries' names and types.
func ReadDir(path string) ([]fs.DirEntry, error) {
	handle, _, err := look(path, unix.S_IROTH)
	fd := -1
	if err == nil {
		defer release(handle)
		fd, err = unix.Openat(handle, ".", unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	folder := os.NewFile(uintptr(fd), path)
	defer folder.Close()
	entries, err := folder.ReadDir(0)
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, err
}
