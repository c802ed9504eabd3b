package board

import (
	"bytes"
	"context"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"tend/internal/cluster/store"
)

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
		b.workers.Go(func() { _ = b.awaitFresh(ctx, t) })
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
		t.KnownAt, t.unwatch = b.knownAt(t), nil
		t.advance(func() { t.fresh, t.static = false, false })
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
		b.dropUnlisted(t, update.Events, restored)
	}
	for _, event := range update.Events {
		key := string(event.Kv.Key)
		switch old := t.entries[key]; {
		case len(key) > mostKeyBytes:
		case event.Type == mvccpb.Event_DELETE:
			b.drop(t, key)
		case old != nil && old.Revision == event.Kv.ModRevision && !restored && bytes.Equal(old.value, event.Kv.Value):
			delete(t.leaving, key)
			delete(t.awaited, key)
		default:
			stray := restored && (old == nil || old.Stray)
			b.set(t, key, &entry{Lease: clientv3.LeaseID(event.Kv.Lease), Revision: event.Kv.ModRevision, Stray: stray, value: event.Kv.Value})
		}
	}
	t.head = head{Epoch: update.Epoch, Revision: update.Revision, KnownAt: time.Now()}
	b.cache.note(t.prefix)
	t.advance(func() { t.known, t.fresh = true, true })
}

func (b *Board) dropUnlisted(t *table, events []*clientv3.Event, restored bool) {
	listed := make(map[string]bool, len(events))
	for _, event := range events {
		listed[string(event.Kv.Key)] = true
	}
	for key := range t.entries {
		if !listed[key] {
			if restored {
				b.awaitOwner(t, key)
			}
			b.drop(t, key)
		}
	}
}

func (b *Board) drop(t *table, key string) {
	if _, awaited := t.awaited[key]; awaited || t.lenient && t.entries[key] != nil && b.outage.isSettling() {
		t.leaving[key] = struct{}{}
	} else {
		b.set(t, key, nil)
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
	bounded, cancel := b.whileReachable(ctx, b.timing.longestList())
	defer cancel()
	err := b.await(bounded, t, func() bool { return t.fresh || t.static && t.known || t.users == 0 })
	b.mu.Lock()
	defer b.unlock()
	if err != nil && ctx.Err() == nil && t.users > 0 {
		t.advance(func() { t.static = true })
	}
	return err
}
