package pkg

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"tend/internal/host/durable"
	"tend/internal/resources/internal/safefile"
	"tend/resource"
)

// cache holds a value for as long as the stamp of its inputs stays the same.
type cache[T any] struct {
	mu    sync.Mutex
	valid bool
	stamp string
	value T
}

// get takes a stamp that was made before the call, so that a change during load is not missed.
func (c *cache[T]) get(stamp string, load func() (T, error)) (T, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.valid && c.stamp == stamp {
		return c.value, nil
	}
	value, err := load()
	c.valid, c.stamp, c.value = err == nil, stamp, value
	return value, err
}

// stampOf changes whenever one of the files does, or the entries of one of the folders.
func stampOf(paths ...string) string {
	var stamp strings.Builder
	for _, path := range paths {
		var found unix.Stat_t
		if unix.Stat(path, &found) == nil {
			fmt.Fprint(&stamp, found.Ino, found.Size, found.Mtim.Nano())
		}
		stamp.WriteByte(';')
	}
	return stamp.String()
}

// noteVersion begins each note.
const noteVersion = "1 "

// keepNote durably stores a line in the kind's state folder.
func keepNote(ctx context.Context, env *resource.Env, path, text string) error {
	if err := durable.MakeFolder(env.StateDir); err != nil {
		return err
	}
	return enforce(ctx, env, &safefile.Entry{Path: path, Type: safefile.File, Content: safefile.Text(noteVersion + text), Secret: true})
}

// readNote gives nothing for a note that is missing or cannot be understood.
func readNote(path string) string {
	data, _ := durable.Read(path)
	if text, ok := strings.CutPrefix(string(data), noteVersion); ok {
		return text
	}
	return ""
}

// enforce brings the entries about, one after another.
func enforce(ctx context.Context, env *resource.Env, entries ...*safefile.Entry) error {
	for _, entry := range entries {
		if err := entry.Enforce(ctx, env); err != nil {
			return err
		}
	}
	return nil
}
