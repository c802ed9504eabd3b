package safefile

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"tend/internal/watch"
)

// The rule is that of watch.ReadSettled, for a file that is held open and streamed.
const (
	// openQuiet is how long a source that stays open for writing must be unchanged.
	openQuiet = 10 * time.Second
	// blindQuiet is how long a source must be unchanged when the kernel will not say who has it open.
	blindQuiet = 100 * time.Millisecond
	// longestPause ends the wait for a writer, after about twice as long in all. The run then fails, and is retried.
	longestPause = 128 * time.Millisecond
)

var errBusy = fmt.Errorf("it %w", watch.ErrBusy)

// settle waits a little for a source's writer to finish, and describes the source as it is then.
func (r *reader) settle(ctx context.Context) (err error) {
	for pause := time.Millisecond; ; pause *= 2 {
		quiet := quietPeriod(r.fd)
		if r.info, err = statAt(r.fd, ""); err != nil || time.Since(timeOf(r.info.ctime)).Abs() >= quiet {
			return err
		}
		if pause > longestPause || ctx.Err() != nil {
			return errBusy
		}
		time.Sleep(pause)
	}
}

// undisturbed fails if a source has been written to since it settled.
func (r *reader) undisturbed() error {
	if r.fd < 0 {
		return nil
	}
	now, err := statAt(r.fd, "")
	if err == nil && (now.size != r.info.size || now.mtime != r.info.mtime) {
		err = errBusy
	}
	return failed("copy", r.path, err)
}

// quietPeriod asks the kernel, which grants no read lease on a file that is open for writing.
func quietPeriod(fd int) time.Duration {
	// A writer who comes while the lease is held raises a signal; SIGURG is always ignored.
	_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETSIG, int(unix.SIGURG))
	_, err := unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_RDLCK)
	switch {
	case err == nil:
		_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_UNLCK) // closing drops it too
		return 0
	case is(err, unix.EAGAIN):
		return openQuiet
	}
	return blindQuiet
}

func timeOf(stamp unix.StatxTimestamp) time.Time { return time.Unix(stamp.Sec, int64(stamp.Nsec)) }
