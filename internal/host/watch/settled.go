package watch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"golang.org/x/sys/unix"

	"tend/internal/base/syscalls"
	"tend/internal/host/safepath"
)

var (
	// ErrBusy says that someone is still writing a file. No event marks the
	// moment that they close it, so the reader must try again on a timer.
	ErrBusy = errors.New("is still being written")
	// ErrTooLarge says that a file is over the reader's limit.
	ErrTooLarge = errors.New("is too large")
	// ErrNotRegular says that a path leads to a directory, FIFO, socket or device.
	ErrNotRegular = safepath.ErrNotRegular
)

const (
	// openQuiet is how long a file that stays open for writing, such as a log, must be unchanged.
	openQuiet = 10 * time.Second
	// blindQuiet is how long a file must be unchanged when the kernel will not say who has it open.
	blindQuiet = 100 * time.Millisecond
	// emptyQuiet is how long an empty file must be unchanged: the kernel
	// reports a new file a moment before it counts its creator as a writer.
	emptyQuiet = 50 * time.Millisecond
)

// ReadSettled reads a regular file of at most limit bytes, following the links that safepath does.
//
// It gives ErrBusy while any process has the file open for writing, until the
// file has been unchanged for 10 s. Only root and the file's owner can learn of
// writers, and not on every filesystem; otherwise it gives ErrBusy until the
// file has been unchanged for 100 ms. An empty file is busy for its first 50 ms.
// Errors are of type *fs.PathError, and match fs.ErrNotExist when there is no such file.
func ReadSettled(path string, limit int64) ([]byte, error) {
	content, err := readSettled(path, limit, time.Now())
	return content, readError(path, err)
}

func readSettled(path string, limit int64, now time.Time) ([]byte, error) {
	file, err := openRegular(path)
	if errors.Is(err, unix.EWOULDBLOCK) || errors.Is(err, safepath.ErrMoved) {
		return nil, ErrBusy // Someone holds a write lease, or keeps replacing the file.
	}
	if err != nil {
		return nil, err
	}
	defer file.close()
	if isSilent(path) {
		return file.readAll(limit, 0)
	}
	before := file.stat
	if before.Size > limit {
		return nil, tooLarge(limit)
	}
	if file.isBusy(now) {
		return nil, ErrBusy
	}
	content, err := file.readAll(limit, before.Size)
	if err != nil {
		return nil, err
	}
	if err := unix.Fstat(file.fd, &file.stat); err != nil {
		return nil, err
	}
	// Timestamps are coarse, so a short read can be the only sign of a rewrite.
	short := int64(len(content)) < before.Size && time.Since(time.Unix(before.Ctim.Unix())).Abs() < blindQuiet
	if short || file.stat.Size != before.Size || file.stat.Ctim != before.Ctim || file.stat.Mtim != before.Mtim {
		return nil, ErrBusy
	}
	return content, nil
}

// CopySettled copies a regular file of any size. It waits for the file to
// settle as ReadSettled would, but once patience has ended it takes the file as it is.
func CopySettled(patience context.Context, into io.Writer, path string) error {
	const interval = 10 * time.Millisecond
	for ; ; time.Sleep(interval) {
		err := copyFile(into, path, patience.Err() != nil)
		if !errors.Is(err, ErrBusy) {
			return readError(path, err)
		}
	}
}

func copyFile(into io.Writer, path string, evenIfBusy bool) error {
	file, err := openRegular(path)
	if err != nil {
		return err
	}
	defer file.close()
	if !evenIfBusy && file.isBusy(time.Now()) && !isSilent(path) {
		return ErrBusy
	}
	_, err = io.Copy(into, file)
	return err
}

func readError(path string, err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, unix.ENOTDIR) {
		err = unix.ENOENT
	}
	return &fs.PathError{Op: "read", Path: path, Err: err}
}

func tooLarge(limit int64) error {
	switch {
	case limit%(1<<20) == 0:
		return fmt.Errorf("%w: the limit is %d MB", ErrTooLarge, limit>>20)
	case limit%(1<<10) == 0:
		return fmt.Errorf("%w: the limit is %d KB", ErrTooLarge, limit>>10)
	}
	return fmt.Errorf("%w: the limit is %d bytes", ErrTooLarge, limit)
}

// regularFile is read without the runtime's poller, which would wait on files such as /proc/kmsg.
type regularFile struct {
	fd   int
	stat unix.Stat_t
}

func openRegular(path string) (*regularFile, error) {
	fd, err := safepath.OpenRegular(path)
	if err != nil {
		return nil, err
	}
	f := &regularFile{fd: fd}
	if err := unix.Fstat(fd, &f.stat); err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

func (f *regularFile) isBusy(now time.Time) bool {
	// A timestamp far in the future is a clock that was set back, not a write.
	return now.Sub(time.Unix(f.stat.Ctim.Unix())).Abs() < QuietPeriod(f.fd, f.stat.Size)
}

// QuietPeriod says for how long a file, open for reading as fd, must have been unchanged to count
// as settled. The kernel refuses a read lease exactly while someone has the file open for writing.
func QuietPeriod(fd int, size int64) time.Duration {
	// A writer who comes in the instant that the lease is held raises a signal.
	// SIGURG, unlike the usual SIGIO, is ignored whoever handles signals.
	_ = control(fd, unix.F_SETSIG, int(unix.SIGURG))
	err := control(fd, unix.F_SETLEASE, unix.F_RDLCK)
	switch {
	case err == nil:
		_ = control(fd, unix.F_SETLEASE, unix.F_UNLCK)
		if size == 0 {
			return emptyQuiet
		}
		return 0
	case errors.Is(err, unix.EAGAIN) && !isRemote(fd):
		return openQuiet
	}
	return blindQuiet
}

// isRemote reports whether the file is on a network filesystem, which refuses leases for reasons of its own.
func isRemote(fd int) bool {
	var fs unix.Statfs_t
	_ = unix.Fstatfs(fd, &fs)
	kind := uint32(fs.Type)
	return kind == unix.NFS_SUPER_MAGIC || kind == unix.CIFS_SUPER_MAGIC || kind == unix.SMB2_SUPER_MAGIC
}

func control(fd, command, argument int) error {
	_, err := unix.FcntlInt(uintptr(fd), command, argument)
	return err
}

func (f *regularFile) readAll(limit, expected int64) ([]byte, error) {
	content := bytes.NewBuffer(make([]byte, 0, expected+bytes.MinRead))
	if _, err := content.ReadFrom(io.LimitReader(f, max(limit, limit+1))); err != nil {
		return nil, err
	}
	if int64(content.Len()) > limit {
		return nil, tooLarge(limit)
	}
	return content.Bytes(), nil
}

func (f *regularFile) Read(p []byte) (count int, err error) {
	err = syscalls.Uninterrupted(func() (err error) {
		count, err = unix.Read(f.fd, p)
		return err
	})
	if count == 0 && err == nil {
		err = io.EOF
	}
	return max(count, 0), err
}

func (f *regularFile) close() { _ = unix.Close(f.fd) }
