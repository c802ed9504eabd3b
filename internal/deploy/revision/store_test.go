package revision

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"tend/internal/model/fleet"
)

// meter is a real store that counts the chunks that pass, and lets a test come between two calls.
type meter struct {
	fleet.Store
	commits, written, read atomic.Int64
	// before, if set, is called once, ahead of the first commit that writes a key with the prefix at.
	at     string
	before func()
}

func (m *meter) Commit(ctx context.Context, guards []fleet.Guard, writes ...fleet.Write) (bool, error) {
	if before := m.before; before != nil && slices.ContainsFunc(writes, func(w fleet.Write) bool { return strings.HasPrefix(w.Key, m.at) }) {
		m.before = nil
		before()
	}
	m.commits.Add(1)
	for _, write := range writes {
		if strings.HasPrefix(write.Key, chunkPrefix) {
			m.written.Add(int64(len(write.Value)))
		}
	}
	return m.Store.Commit(ctx, guards, writes...)
}

func (m *meter) Get(ctx context.Context, key string) (fleet.Entry, error) {
	entry, err := m.Store.Get(ctx, key)
	if strings.HasPrefix(key, chunkPrefix) {
		m.read.Add(int64(len(entry.Value)))
	}
	return entry, err
}

// impatient gives a shelf that spares nothing for being new.
func impatient(store fleet.Store) *Shelf {
	shelf := NewShelf(store)
	shelf.grace = 0
	return shelf
}

func keysOf(t *testing.T, store fleet.Store, prefix string) []fleet.Entry {
	t.Helper()
	keys, err := store.Keys(t.Context(), prefix)
	must(t, err)
	return keys
}

func wantWhole(t *testing.T, store fleet.Store, r *Revision) {
	t.Helper()
	dir, err := (&Cache{Dir: t.TempDir()}).Get(t.Context(), NewShelf(store), r.ID())
	must(t, err)
	must(t, compare(r.entries, dir))
}
