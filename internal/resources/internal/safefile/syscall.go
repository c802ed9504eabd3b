package safefile

import (
	"errors"
	"io/fs"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"tend/internal/base/syscalls"
	"tend/internal/host/safepath"
)

var errMoved = safepath.ErrMoved

// is reports whether err is one of the codes.
func is(err error, codes ...unix.Errno) bool {
	if err == nil {
		return false
	}
	code, ok := errors.AsType[unix.Errno](err)
	return ok && slices.Contains(codes, code)
}

// failed names the action and the path in err, which may be nil.
func failed(action, path string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: "cannot " + action, Path: path, Err: err}
}

func openAt(dir int, name string, flags int, mode uint32) (fd int, err error) {
	err = syscalls.Uninterrupted(func() error {
		fd, err = unix.Openat(dir, name, flags|unix.O_CLOEXEC|unix.O_NOCTTY, mode)
		return err
	})
	return fd, err
}

// release closes a descriptor that has nothing left to report.
func release(fd int) { _ = unix.Close(fd) }

// readAt fills buffer from offset, unless the file ends first.
func readAt(fd int, buffer []byte, offset int64) ([]byte, error) {
	filled := 0
	for filled < len(buffer) {
		n, err := unix.Pread(fd, buffer[filled:], offset+int64(filled))
		if is(err, unix.EINTR) {
			continue
		}
		if err != nil || n == 0 {
			return buffer[:filled], err
		}
		filled += n
	}
	return buffer, nil
}

func writeAt(fd int, data []byte, offset int64) error {
	for len(data) > 0 {
		n, err := unix.Pwrite(fd, data, offset)
		if is(err, unix.EINTR) {
			continue
		}
		if err != nil {
			return err
		}
		data, offset = data[n:], offset+int64(n)
	}
	return nil
}

// bytesOf views text without copying it. The result must not be written to.
func bytesOf(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }

func readLink(fd int, name string) (string, error) {
	var buffer [unix.PathMax]byte
	n, err := unix.Readlinkat(fd, name, buffer[:])
	if err != nil {
		return "", err
	}
	return string(buffer[:n]), nil
}

// chmod works on an O_PATH descriptor too, which is all that one gets of a file of mode 000.
func chmod(fd int, mode uint32) error {
	err := unix.Fchmod(fd, mode)
	switch {
	case !is(err, unix.EBADF):
		return err
	case procMounted():
		return unix.Chmod(syscalls.ProcPath(fd), mode)
	}
	return unix.Fchmodat(fd, "", mode, unix.AT_EMPTY_PATH)
}

// fsync passes over filesystems that have no such thing.
func fsync(fd int) error {
	if err := syscalls.Uninterrupted(func() error { return unix.Fsync(fd) }); !is(err, unix.EINVAL, unix.ENOTSUP) {
		return err
	}
	return nil
}
