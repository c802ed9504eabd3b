package board

import (
	"bytes"
	"context"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"tend/cluster/internal/store"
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
	// lenient tables keep, as leaving, keys that went just after an outage. See outage.
	lenient bool
	leaving map[string]struct{}

	users   int
	unwatch context.CancelFunc
	readers listeners[reader]
	// moved, if not nil, is closed at the next update.
	moved chan struct{}
}

// reader is told, under the board's lock, of a table's changes. Either entry may be nil.
type reader struct {
	changed func(key string, old, now *entry)
	// listed is called when the table becomes known.
	listed func()
}

func newTable(prefix string) *table {
	return &table{prefix: prefix, entries: map[string]*entry{}, leaving: map[string]struct{}{}}
}

// use takes a table into use, until release. All users of a prefix share one watch.
func (b *Board) use(prefix string, lenient bool) *table {
	t := b.tables[prefix]
	if t == nil {
		t = newTable(prefix)
		b.tables[prefix] = t
	}
	t.users++
	t.lenient = lenient
	if b.isLone() {
		t.known, t.fresh = true, true
	} else if t.users == 1 && b.life.Err() == nil {
		ctx, unwatch := context.WithCancel(b.life)
		t.unwatch = unwatch
		b.workers.Go(func() { b.mirror(ctx, t) })
	}
	return t
}

// release keeps what is known, since the table may be needed again during an outage.
func (b *Board) release(t *table) {
	if t.users--; t.users > 0 {
		return
	}
	if t.unwatch != nil {
		t.unwatch()
		t.KnownAt, t.fresh, t.unwatch = b.knownAt(t), false, nil
		t.announce()
	}
	if !t.known || b.isLone() && len(t.entries) == 0 {
		delete(b.tables, t.prefix)
	} else if !b.isLone() {
		b.cache.note(t.prefix)
	}
}

func (b *Board) mirror(ctx context.Context, t *table) {
	b.config.Conn.Follow(ctx, t.prefix, func(update store.Update) {
		b.mu.Lock()
		defer b.unlock()
		if ctx.Err() == nil {
			b.apply(t, update)
		}
	})
}

func (b *Board) apply(t *table, update store.Update) {
	restored := update.Whole && t.known && (update.Epoch != t.Epoch || update.Revision < t.Revision)
	b.observeContact(restored)
	if update.Whole {
		b.dropUnlisted(t, update.Events)
	}
	for _, event := range update.Events {
		key := string(event.Kv.Key)
		switch old := t.entries[key]; {
		case len(key) > mostKeyBytes:
		case event.Type == mvccpb.Event_DELETE:
			b.drop(t, key)
		case old != nil && old.Revision == event.Kv.ModRevision && !restored && bytes.Equal(old.value, event.Kv.Value):
			delete(t.leaving, key)
		default:
			stray := restored && (old == nil || old.Stray)
			b.set(t, key, &entry{Lease: clientv3.LeaseID(event.Kv.Lease), Revision: event.Kv.ModRevision, Stray: stray, value: event.Kv.Value})
		}
	}
	t.head, t.fresh = head{Epoch: update.Epoch, Revision: update.Revision, KnownAt: time.Now()}, true
	b.cache.note(t.prefix)
	if !t.known {
		t.known = true
		for reader := range t.readers {
			reader.listed()
		}
	}
	t.announce()
}

func (b *Board) dropUnlisted(t *table, events []*clientv3.Event) {
	listed := make(map[string]bool, len(events))
	for _, event := range events {
		listed[string(event.Kv.Key)] = true
	}
	for key := range t.entries {
		if !listed[key] {
			b.drop(t, key)
		}
	}
}

func (b *Board) drop(t *table, key string) {
	if t.lenient && t.entries[key] != nil && b.outage.isSettling() {
		t.leaving[key] = struct{}{}
	} else {
		b.set(t, key, nil)
	}
}

// set replaces an entry, or for nil removes it.
func (b *Board) set(t *table, key string, now *entry) {
	old := t.entries[key]
	if old == nil && now == nil {
		return
	}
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

func (t *table) announce() {
	if t.moved != nil {
		close(t.moved)
		t.moved = nil
	}
}

// await waits until a condition on a table holds. It is tested under the board's lock.
func (b *Board) await(ctx context.Context, t *table, condition func() bool) error {
	for {
		b.mu.Lock()
		met := condition()
		if !met && t.moved == nil {
			t.moved = make(chan struct{})
		}
		moved := t.moved
		b.mu.Unlock()
		if met {
			return nil
		}
		select {
		case <-moved:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// awaitFresh waits until a table has been listed, for as long as a healthy cluster needs.
func (b *Board) awaitFresh(ctx context.Context, t *table) error {
	b.mu.Lock()
	fresh := t.fresh
	b.mu.Unlock()
	if fresh {
		return nil
	}
	ctx, cancel := b.whileReachable(ctx, b.timing.longestList())
	defer cancel()
	return b.await(ctx, t, func() bool { return t.fresh || t.users == 0 })
}

func sameValue(old, now *entry) bool {
	return old != nil && now != nil && bytes.Equal(old.value, now.value)
}
