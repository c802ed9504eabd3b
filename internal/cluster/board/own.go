package board

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"tend/internal/cluster/store"
	"tend/internal/model/fleet"
)

// own is what the board knows of this node's notices.
type own struct {
	topics   map[fleet.Topic]*ownTopic
	watchers listeners[func(*fleet.Address)]
	// doubtful has the notices whose last posting failed, and yet may land.
	doubtful map[fleet.Address]struct{}
	// strays has the notices that a restore has brought back.
	strays map[fleet.Address]struct{}
	// missed is set when a caller has been failed by an outage, and should hear of its end.
	missed bool
	// lost is set while a lone node posts again what a damaged cache held.
	lost bool
}

// ownTopic mirrors this node's part of a topic, and nothing of the others'.
type ownTopic struct {
	*table
	stop  func()
	asked time.Time
}

func newOwn() own {
	return own{topics: map[fleet.Topic]*ownTopic{}, doubtful: map[fleet.Address]struct{}{}, strays: map[fleet.Address]struct{}{}}
}

func (o *own) setDoubtful(changes []change, doubtful bool) {
	for _, c := range changes {
		if doubtful {
			o.doubtful[c.Address] = struct{}{}
		} else {
			delete(o.doubtful, c.Address)
		}
	}
}

// ownTopic is mirrorOwn for a caller who is about to use the topic.
func (b *Board) ownTopic(topic fleet.Topic) *ownTopic {
	o := b.mirrorOwn(topic)
	o.asked = time.Now()
	return o
}

func (b *Board) mirrorOwn(topic fleet.Topic) *ownTopic {
	if o := b.own.topics[topic]; o != nil {
		return o
	}
	ownPrefix := b.ownPrefix(topic)
	prefix := ownPrefix
	if b.isLone() {
		prefix = topicPrefix(topic)
	}
	o := &ownTopic{table: b.use(prefix, false)}
	o.stop = o.read(reader{opened: func() {}, changed: func(key string, old, now *entry) {
		address := fleet.Address{Topic: topic, Name: strings.TrimPrefix(key, ownPrefix)}
		b.leases.move(old, now)
		if delete(b.own.strays, address); now != nil && now.Stray {
			b.own.strays[address] = struct{}{}
		}
		// What is there at first is no change.
		if o.stop != nil && o.known && !sameValue(old, now) {
			b.tellOwn(&address)
		}
	}})
	b.own.topics[topic] = o
	return o
}

func (b *Board) tellOwn(address *fleet.Address) {
	for changed := range b.own.watchers {
		b.calls = append(b.calls, func() { (*changed)(address) })
	}
}

// WatchOwn reports changes to this node's notices.
func (b *Board) WatchOwn(changed func(*fleet.Address)) (stop func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.locked(b.own.watchers.add(changed))
}

// Posted compares a posting with what the board has.
func (b *Board) Posted(ctx context.Context, posting fleet.Posting) (exact, exists bool, err error) {
	c := b.changeFor(posting)
	if len(c.key) > mostKeyBytes {
		return c.value == nil, false, nil
	}
	b.mu.Lock()
	o := b.ownTopic(c.Topic)
	b.mu.Unlock()
	err = b.awaitFresh(ctx, o.table)

	b.mu.Lock()
	defer b.mu.Unlock()
	if !o.isReadable() {
		b.noteFailure(err)
		return false, false, fmt.Errorf("cannot tell what this node has posted: %w", err)
	}
	// The cache may lack what an earlier process posted last, and nothing would look at a withdrawn notice again.
	if _, doubtful := b.own.doubtful[c.Address]; doubtful || c.value == nil && !o.fresh {
		return false, true, nil
	}
	found := o.entries[c.key]
	if found == nil {
		return c.value == nil, false, nil
	}
	return c.value != nil && !found.Stray && bytes.Equal(found.value, c.value), true, nil
}

func (b *Board) noteFailure(err error) {
	if _, unreachable := errors.AsType[*store.UnreachableError](err); unreachable {
		b.own.missed = true
	}
}
