package api

import (
	"context"
	"errors"
	"io"
	"time"
)

// After an upload, a voter gets checkLimit to check and store it, and a second more for each MiB.
const checkLimit = 2 * time.Minute

var errStalled = errors.New("it has stopped taking the upload, or has not answered it")

// watchedUpload gives up on a voter that freezes, long before the limit on the whole upload.
type watchedUpload struct {
	io.ReadCloser
	stalled *time.Timer
	sent    int
}

// watchUpload gives a context that ends with errStalled.
func watchUpload(ctx context.Context, body io.ReadCloser) (_ context.Context, _ io.ReadCloser, release func()) {
	ctx, end := context.WithCancelCause(ctx)
	upload := &watchedUpload{ReadCloser: body, stalled: time.AfterFunc(writeLimit, func() { end(errStalled) })}
	return ctx, upload, func() {
		upload.stalled.Stop()
		end(nil)
	}
}

// Read does not count its own time, which is the packer's.
func (u *watchedUpload) Read(into []byte) (int, error) {
	u.stalled.Stop()
	n, err := u.ReadCloser.Read(into)
	if u.sent += n; err == nil {
		u.stalled.Reset(writeLimit)
	} else {
		u.stalled.Reset(checkLimit + time.Duration(u.sent>>20)*time.Second)
	}
	return n, err
}
