package board

import (
	"context"
	"maps"
	"slices"
	"sync"

	"tend/internal/cluster/store"
	"tend/internal/model/fleet"
)

// follower is a fleet.Follower.
type follower struct {
	board *Board
	table *table
	wake  func()
	close func()

	// news has the keys that have changed since the last Take.
	news map[string]news
	// woken is set from a call of wake until the Take that it asks for.
	woken bool
}

// news is what a key held at the last Take, and what it holds now.
type news struct{ taken, now *entry }

// Follow subscribes to a topic.
func (b *Board) Follow(topic fleet.Topic, wake func()) fleet.Follower {
	b.mu.Lock()
	defer b.mu.Unlock()
	// What is known already is for the first Take, and wakes nobody.
	f := &follower{board: b, table: b.use(topicPrefix(topic), true), wake: wake, news: map[string]news{}, woken: true}
	stop := f.table.read(reader{changed: f.changed, opened: f.rouse})
	f.woken = false
	f.close = sync.OnceFunc(b.locked(func() {
		stop()
		b.release(f.table)
	}))
	return f
}

func (f *follower) changed(key string, old, now *entry) {
	if earlier, ok := f.news[key]; ok {
		old = earlier.taken
	}
	if old == now || sameValue(old, now) {
		delete(f.news, key)
		return
	}
	f.news[key] = news{taken: old, now: now}
	f.rouse()
}

func (f *follower) rouse() {
	if !f.woken {
		f.woken = true
		f.board.calls = append(f.board.calls, f.wake)
	}
}

func (f *follower) Await(ctx context.Context) { _ = f.board.awaitFresh(ctx, f.table) }

func (f *follower) Take() (notices []fleet.Notice, known bool) {
	b := f.board
	b.mu.Lock()
	taken := f.news
	if f.woken, known = false, f.table.isReadable() && !b.own.lost; known {
		f.news = map[string]news{}
	}
	b.mu.Unlock()
	if !known {
		return nil, false
	}
	for _, key := range slices.Sorted(maps.Keys(taken)) {
		own, ok := store.ParseOwn(key)
		if !ok {
			continue
		}
		notice := fleet.Notice{Node: own.Node, Name: own.Name}
		if b.isLone() {
			notice.Node = b.config.Self.Name
		}
		if now := taken[key].now; now != nil {
			notice.Body = unseal(now.value).Body
		}
		notices = append(notices, notice)
	}
	return notices, true
}

func (f *follower) Close() { f.close() }
