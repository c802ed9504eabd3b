package access

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"

	"tend/internal/host/durable"
	"tend/internal/host/salvage"
	"tend/internal/model/fleet"
)

const fileFormat = 1

// File is a lone node's Store. It is read when it is first needed, and its values must be JSON.
type File struct {
	Path string

	mu      sync.Mutex
	content *fileContent
	changed chan struct{}
}

// fileContent is replaced whole, and never changed.
type fileContent struct {
	Version int `json:"version"`
	// Writes counts them, and gives each entry its version.
	Writes  int64                `json:"writes"`
	Entries map[string]fileEntry `json:"entries"`
}

type fileEntry struct {
	Written int64           `json:"written"`
	Value   json.RawMessage `json:"value"`
}

func (f *File) load() error {
	if f.content != nil {
		return nil
	}
	content := &fileContent{Version: fileFormat}
	switch text, err := durable.Read(f.Path); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case json.Unmarshal(text, content) != nil:
		return fmt.Errorf("%s is damaged; removing it ends all tokens and sessions", f.Path)
	case content.Version != fileFormat:
		return fmt.Errorf("%s has format %d, and this tend knows only %d", f.Path, content.Version, fileFormat)
	}
	f.content, f.changed = content, make(chan struct{})
	return nil
}

func (f *File) current() (_ *fileContent, changed <-chan struct{}, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	err = f.load()
	return f.content, f.changed, err
}

func (c *fileContent) entry(key string) fleet.Entry {
	return fleet.Entry{Key: key, Value: c.Entries[key].Value, Version: c.Entries[key].Written}
}

func (c *fileContent) under(prefix string) (entries []fleet.Entry) {
	for key := range c.Entries {
		if strings.HasPrefix(key, prefix) {
			entries = append(entries, c.entry(key))
		}
	}
	slices.SortFunc(entries, func(a, b fleet.Entry) int { return strings.Compare(a.Key, b.Key) })
	return entries
}

// Get gives one entry.
func (f *File) Get(_ context.Context, key string) (fleet.Entry, error) {
	content, _, err := f.current()
	if err != nil {
		return fleet.Entry{}, err
	}
	return content.entry(key), nil
}

// List gives the entries under a prefix, in order.
func (f *File) List(_ context.Context, prefix string) ([]fleet.Entry, error) {
	content, _, err := f.current()
	if err != nil {
		return nil, err
	}
	return content.under(prefix), nil
}

// Commit makes the writes durable, if every guard holds.
func (f *File) Commit(_ context.Context, guards []fleet.Guard, writes ...fleet.Write) (landed bool, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.load(); err != nil {
		return false, err
	}
	if slices.ContainsFunc(guards, func(guard fleet.Guard) bool { return f.content.entry(guard.Key).Version != guard.Version }) {
		return false, nil
	}
	next := &fileContent{Version: fileFormat, Writes: f.content.Writes + 1, Entries: map[string]fileEntry{}}
	maps.Copy(next.Entries, f.content.Entries)
	for _, write := range writes {
		if next.Entries[write.Key] = (fileEntry{next.Writes, write.Value}); write.Value == nil {
			delete(next.Entries, write.Key)
		}
	}
	text, err := json.MarshalIndent(next, "", " ")
	if err == nil {
		err = durable.Write(f.Path, salvage.Stamp(text), 0o600)
	}
	if err != nil {
		return false, err
	}
	close(f.changed)
	f.content, f.changed = next, make(chan struct{})
	return true, nil
}

// Follow reports all entries under a prefix, at once and after each commit, until ctx ends.
func (f *File) Follow(ctx context.Context, prefix string, apply func(entries []fleet.Entry, whole bool)) {
	for ctx.Err() == nil {
		content, changed, err := f.current()
		if err == nil {
			apply(content.under(prefix), true)
		}
		select {
		case <-ctx.Done():
		case <-changed:
		}
	}
}
