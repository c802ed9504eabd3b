package textedit

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"tend/internal/host/watch"
	"tend/internal/resources/internal/safefile"
)

const (
	// MaxSize is the size of the largest file that is edited.
	MaxSize = 32 << 20
	// maxLines bounds memory, since each line takes a hundred bytes once it is parsed.
	maxLines = 2_000_000

	byteOrderMark = "\xef\xbb\xbf"
	// cacheLife spans a batch's checks, and leaves an idle daemon holding no file's text.
	cacheLife = 2 * time.Second
	// busyLife lets a batch wait once for a slow writer, and not once for each edit.
	busyLife = 50 * time.Millisecond
)

// reading is a file as it was at one moment.
type reading struct {
	*safefile.Original
	mark string
	doc  *Doc

	busy   error
	busyAt time.Time
}

// readCache lets the edits of a file share one parse of it. Each read still looks at the file.
type readCache struct {
	mutex sync.Mutex
	last  map[string]reading
}

func (c *readCache) read(ctx context.Context, path string) (reading, error) {
	c.mutex.Lock()
	last := c.last[path]
	c.mutex.Unlock()
	if last.busy != nil && time.Since(last.busyAt) < busyLife {
		return reading{}, last.busy
	}
	original, err := safefile.ReadOriginal(ctx, path, MaxSize, last.Original)
	if errors.Is(err, watch.ErrBusy) {
		c.keep(path, reading{busy: err, busyAt: time.Now()})
	}
	if err != nil {
		return reading{}, err
	}
	if strings.HasPrefix(original.Text, "\xff\xfe") || strings.HasPrefix(original.Text, "\xfe\xff") {
		return reading{}, fmt.Errorf("%s is UTF-16, which cannot be edited", path)
	}
	if !strings.Contains(original.Text, "\n") && strings.Contains(strings.TrimSuffix(original.Text, "\r"), "\r") {
		return reading{}, fmt.Errorf("%s ends its lines with a bare carriage return, and cannot be edited; convert it to LF or CRLF", path)
	}
	now := reading{Original: original, mark: last.mark, doc: last.doc}
	if last.Original == nil || last.Text != original.Text {
		if strings.Count(original.Text, "\n") > maxLines {
			return reading{}, fmt.Errorf("%s has more than %d lines, and cannot be edited", path, maxLines)
		}
		text := strings.TrimPrefix(original.Text, byteOrderMark)
		now.mark, now.doc = original.Text[:len(original.Text)-len(text)], NewDoc(text)
	}
	c.keep(path, now)
	return now, nil
}

func (c *readCache) keep(path string, now reading) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.last == nil {
		c.last = map[string]reading{}
		time.AfterFunc(cacheLife, func() {
			c.mutex.Lock()
			defer c.mutex.Unlock()
			c.last = nil
		})
	}
	c.last[path] = now
}

// Read gives a file's text as its edits see it. A missing file is empty.
func (e *Editor) Read(ctx context.Context, path string) (*Doc, error) {
	read, err := e.reads.read(ctx, path)
	return read.doc, err
}
