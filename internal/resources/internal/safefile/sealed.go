package safefile

import (
	"context"
	"errors"
	"io"

	"tend/internal/host/sealed"
)

// sealedCopy gives the Content of a copy that sealInto has made.
func sealedCopy(source, stateDir string) Content {
	return Content{set: true, source: source, sealedIn: stateDir}
}

// sealInto is copyTo for what is kept for undo.
func (r *reader) sealInto(ctx context.Context, fd int, stateDir string) error {
	return sealed.Stream(stateDir, &appender{fd: fd}, func(plain io.Writer) error { return r.writeTo(ctx, plain) })
}

// unseal has an open copy give its plain content.
func (r *reader) unseal(stateDir string) (err error) {
	if r.plain, err = sealed.Open(stateDir, descriptor(r.fd), r.info.size); err == nil {
		r.info.size = r.plain.Size()
	}
	return err
}

func (r *reader) readPlain(buffer []byte, offset int64) ([]byte, error) {
	n, err := r.plain.ReadAt(buffer, offset)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return buffer[:n], sealed.Lost(err)
}

type descriptor int

func (d descriptor) ReadAt(buffer []byte, offset int64) (int, error) {
	data, err := readAt(int(d), buffer, offset)
	if err == nil && len(data) < len(buffer) {
		err = io.EOF
	}
	return len(data), err
}
