package safefile

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"tend/internal/host/watch"
)

// longestPause ends the wait for a writer, after about twice as long in all. The run then fails, and is retried.
const longestPause = 128 * time.Millisecond

var errBusy = fmt.Errorf("it %w", watch.ErrBusy)

// settle waits a little for a source's writer to finish, and describes the source as it is then.
func (r *reader) settle(ctx context.Context) error {
	for pause := time.Millisecond; ; pause *= 2 {
		if settled, err := r.isSettled(); settled || err != nil {
			return err
		}
		if pause > longestPause || ctx.Err() != nil {
			return errBusy
		}
		time.Sleep(pause)
	}
}

// isSettled also describes the source as it is now.
func (r *reader) isSettled() (_ bool, err error) {
	if r.info, err = statAt(r.fd, ""); err != nil {
		return false, err
	}
	return time.Since(timeOf(r.info.ctime)).Abs() >= watch.QuietPeriod(r.fd, r.info.size), nil
}

// undisturbed fails if a source has been written to since it settled.
func (r *reader) undisturbed() error {
	if r.fd < 0 || r.plain != nil {
		return nil
	}
	now, err := statAt(r.fd, "")
	if err == nil && (now.size != r.info.size || now.mtime != r.info.mtime) {
		err = errBusy
	}
	return failed("copy", r.path, err)
}

func timeOf(stamp unix.StatxTimestamp) time.Time { return time.Unix(stamp.Sec, int64(stamp.Nsec)) }
