package safefile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"tend/internal/host/safepath"
	"tend/resource"
)

const (
	// MaxDiffSize is the size of the largest text that is shown as a diff.
	MaxDiffSize = 256 << 10

	chunkSize = 128 << 10
)

// Content is the bytes that a file should hold. The zero Content leaves them alone.
type Content struct {
	set  bool
	text string
	// source is the path of the file to copy, and within its directory where that is already open.
	source string
	within *dir
	// sealedIn is set for a source that is encrypted: the folder of its key.
	sealedIn string
	// stream, if set, makes content that is not known beforehand.
	stream *stream
}

// Text gives the Content that is exactly text.
func Text(text string) Content { return Content{set: true, text: text} }

// Copy gives the Content of the file at an absolute path. It is streamed, and never taken half-written.
func Copy(source string) Content { return Content{set: true, source: source} }

// reader reads a text, or an open file.
type reader struct {
	text string
	// fd is negative for a text.
	fd     int
	path   string
	info   info
	stream *stream
	// plain is set for a file that is encrypted.
	plain *io.SectionReader
}

func (c Content) open(ctx context.Context) (reader, error) {
	if c.source == "" {
		return reader{text: c.text, stream: c.stream, fd: -1, info: info{size: int64(len(c.text))}}, nil
	}
	source, err := c.openSource()
	if is(err, unix.ENOENT) {
		return source, resource.Missing(err)
	}
	if err != nil {
		return source, err
	}
	if err = source.settle(ctx); err == nil && c.sealedIn != "" {
		err = source.unseal(c.sealedIn)
	}
	if err != nil {
		source.close()
	}
	return source, failed("copy", c.source, err)
}

// isSlow reports whether a copy would hold up a batch, because its source is large or still being written.
func (c Content) isSlow() bool {
	const largestQuickCopy = 4 << 20
	if c.source == "" {
		return false
	}
	source, err := c.openSource()
	if err != nil {
		return false
	}
	defer source.close()
	settled, err := source.isSettled()
	return err == nil && (!settled || source.info.size > largestQuickCopy)
}

func (c Content) openSource() (reader, error) {
	if c.within != nil {
		_, name := split(c.source)
		found, err := c.within.stat(name)
		if err != nil {
			return reader{}, err
		}
		return c.within.read(name, found)
	}
	fd, err := safepath.OpenRegular(c.source)
	if errors.Is(err, safepath.ErrNotRegular) {
		err = errors.New("it is not a file")
		if typ, _ := Found(c.source); typ != Link && typ != File && typ != Absent {
			err = fmt.Errorf("it is a %s, not a file", typ)
		}
	}
	if err != nil {
		return reader{}, failed("open the source", c.source, err)
	}
	if found, err := statAt(fd, ""); err == nil && isGenerated(fd, found) {
		release(fd)
		return reader{}, failed("open the source", c.source, errors.New("the kernel makes it up as it is read; use content = fs.read(...)"))
	}
	return reader{fd: fd, path: c.source}, nil
}

// isGenerated reports whether a file is one of /proc or /sys, whose sizes mean nothing.
func isGenerated(fd int, found info) bool {
	var filesystem unix.Statfs_t
	return unix.Major(found.dev) == 0 && unix.Fstatfs(fd, &filesystem) == nil &&
		(filesystem.Type == unix.PROC_SUPER_MAGIC || filesystem.Type == unix.SYSFS_MAGIC)
}

// read opens the regular file that found describes, unless it may be a private one that was linked here.
func (d *dir) read(name string, found info) (reader, error) {
	if found.typ != File {
		return reader{}, d.failed("read", name, errMoved)
	}
	fd, err := d.open(name, found, unix.O_RDONLY)
	if err == nil && d.withholds(found) {
		if err = d.failed("read", name, safepath.Sole(d.fd, name, fd)); err != nil {
			release(fd)
		}
	}
	return reader{fd: fd, path: d.path + "/" + name, info: found}, err
}

func (r *reader) close() {
	if r.fd >= 0 {
		release(r.fd)
	}
}

// chunk gives up to size bytes from offset. A file's are read into buffer, which is grown if need be.
func (r *reader) chunk(buffer *[]byte, offset, size int64) ([]byte, error) {
	size = min(size, r.info.size-offset)
	if r.fd < 0 {
		return bytesOf(r.text[offset : offset+size]), nil
	}
	if int64(len(*buffer)) < size {
		*buffer = make([]byte, size)
	}
	if r.plain != nil {
		data, err := r.readPlain((*buffer)[:size], offset)
		return data, failed("read", r.path, err)
	}
	data, err := readAt(r.fd, (*buffer)[:size], offset)
	return data, failed("read", r.path, err)
}

func (r *reader) equal(ctx context.Context, other *reader) (bool, error) {
	if r.info.size != other.info.size {
		return false, nil
	}
	var ourBuffer, theirBuffer []byte
	for offset := int64(0); offset < r.info.size; offset += chunkSize {
		ours, ourErr := r.chunk(&ourBuffer, offset, chunkSize)
		theirs, theirErr := other.chunk(&theirBuffer, offset, chunkSize)
		if err := errors.Join(ourErr, theirErr, ctx.Err()); err != nil || !bytes.Equal(ours, theirs) {
			return false, err
		}
	}
	return true, nil
}

// copyTo writes everything to fd, from its start.
func (r *reader) copyTo(ctx context.Context, fd int) error { return r.writeTo(ctx, &appender{fd: fd}) }

func (r *reader) writeTo(ctx context.Context, to io.Writer) error {
	if r.stream != nil {
		return r.stream.produce(ctx, to)
	}
	var buffer []byte
	for offset := int64(0); offset < r.info.size; offset += chunkSize {
		data, err := r.chunk(&buffer, offset, chunkSize)
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		if _, err := to.Write(data); err != nil {
			return err
		}
	}
	return nil
}

// asText gives the content if it is fit for a diff.
func (r *reader) asText() (string, bool) {
	if r.info.size > MaxDiffSize {
		return "", false
	}
	text := r.text
	if r.fd >= 0 {
		data, err := r.chunk(new([]byte), 0, MaxDiffSize)
		if err != nil {
			return "", false
		}
		text = string(data)
	}
	return text, utf8.ValidString(text) && !strings.ContainsRune(text, 0)
}
