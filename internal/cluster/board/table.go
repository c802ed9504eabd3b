package board

import (
	"bytes"
	"context"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"tend/internal/cluster/store"
)

// entry is what is known of a key. It is never changed, only replaced.
type entry struct {
	Lease    clientv3.LeaseID `json:"lease,omitempty"`
	Revision int64            `json:"revision,omitempty"`
	// Stray marks a key that a restore has brought back, after this node had seen it go.
	Stray bool `json:"stray,omitempty"`
	value []byte
}

// head says how far a table has got.
type head struct {
	Epoch    store.Epoch `json:"epoch"`
	Revision int64       `json:"revision"`
	KnownAt  time.Time   `json:"known_at,omitzero"`
}

// table is the last known state of the keys under a prefix. While it has users it mirrors the store.
type table struct {
	prefix string
	head
	entries map[string]*entry
	// known is set once the keys have been listed, and fresh if that was since the table was last taken into use.
	known, fresh bool
	// static is set once the wait for that list has been given up, so that what was known before must do.
	static bool
	// lenient tables keep, as leaving, keys that went just after an outage. See outage.
	lenient bool
	leaving map[string]struct{}
	// awaited says until when some of those are kept. See awaitOwner.
	awaited map[string]time.Time

	users   int
	unwatch context.CancelFunc
	readers listeners[reader]
	// moved, if not nil, is closed at the next update.
	moved chan struct{}
}

// reader is told, under the board's lock, of a table's changes. Either entry may be nil.
type reader struct {
	changed func(key string, old, now *entry)
	// opened is called when the table becomes readable.
	opened func()
}

func newTable(prefix string) *table {
	return &table{prefix: prefix, entries: map[string]*entry{}, leaving: map[string]struct{}{}, awaited: map[string]time.Time{}}
}

// isReadable keeps a node that can reach the store from acting first on its cache.
func (t *table) isReadable() bool { return t.known && (t.fresh || t.static) }

// advance makes a change of state, and tells those who wait for one.
func (t *table) advance(change func()) {
	wasReadable := t.isReadable()
	if change(); t.isReadable() && !wasReadable {
		for reader := range t.readers {
			reader.opened()
		}
	}
	if t.moved != nil {
		close(t.moved)
		t.moved = nil
	}
}

// set replaces an entry, or for nil removes it.
func (b *Board) set(t *table, key string, now *entry) {
	old := t.entries[key]
	if old == nil && now == nil {
		return
	}
	delete(t.awaited, key)
	if delete(t.leaving, key); now == nil {
		delete(t.entries, key)
	} else {
		t.entries[key] = now
	}
	b.cache.note(t.prefix, key)
	for reader := range t.readers {
		reader.changed(key, old, now)
	}
}

// read adds a reader, and tells it of every entry that there is.
func (t *table) read(r reader) (stop func()) {
	for key, now := range t.entries {
		r.changed(key, nil, now)
	}
	return t.readers.add(r)
}

func sameValue(old, now *entry) bool {
	return old != nil && now != nil && bytes.Equal(old.value, now.value)
}
