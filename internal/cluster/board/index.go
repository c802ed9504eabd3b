package board

import (
	"context"
	"net/url"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"tend/internal/cluster/store"
	"tend/internal/model/fleet"
)

// indexClass is the class of a node's index: its fence, and a marker for each topic that it has posted on.
// With it a node finds its notices, and renews them, even while the statements that made them hold.
const indexClass = "posted"

// indexPrefix is also the key of the fence.
func (b *Board) indexPrefix() string { return store.Own{Class: indexClass, Node: b.node}.Key() }

func (b *Board) markerKey(topic fleet.Topic) string {
	return b.indexPrefix() + string(topic.Class) + "/" + url.PathEscape(topic.Subject)
}

// keepOwn reads the index in each session, since any may be with a restored store, and clears away what should not be there.
func (b *Board) keepOwn() {
	var indexed *store.Session
	for {
		session, err := b.config.Conn.Session(b.life)
		if err != nil {
			return
		}
		if session != indexed {
			if err = b.readIndex(session); err == nil {
				indexed = session
			}
		}
		if err == nil && b.isUntidy() {
			err = b.inTurn(b.life, b.tidy)
		}
		if err != nil {
			b.config.Log.Debug("cannot look after this node's exports; will try again", "error", err)
		}
		if !b.awaitTick() {
			return
		}
	}
}

func (b *Board) readIndex(session *store.Session) error {
	ctx, release := session.Bind(b.life)
	defer release()
	keys, _, err := store.List(ctx, session.Client, b.indexPrefix())
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, key := range keys {
		class, escaped, isMarker := strings.Cut(strings.TrimPrefix(string(key.Key), b.indexPrefix()), "/")
		if subject, err := url.PathUnescape(escaped); isMarker && err == nil {
			b.mirrorOwn(fleet.Topic{Class: fleet.Class(class), Subject: subject})
		}
	}
	return err
}

func (b *Board) isUntidy() bool {
	strays, idle := b.untidy()
	return len(strays)+len(idle) > 0
}

// untidy gives the withdrawals of the strays, and some of the topics that this node has stopped posting on.
func (b *Board) untidy() (strays []change, idle []fleet.Topic) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for address := range b.own.strays {
		strays = append(strays, b.changeFor(fleet.Posting{Address: address}))
	}
	for topic, o := range b.own.topics {
		if b.isIdle(o) && len(idle) < mostOperations/2 {
			idle = append(idle, topic)
		}
	}
	return strays, idle
}

// isIdle leaves time for any caller that has asked about the topic to be done with it.
func (b *Board) isIdle(o *ownTopic) bool {
	return o.fresh && len(o.entries) == 0 && time.Since(o.asked) > 4*b.timing.longestList()
}

func (b *Board) tidy(ctx context.Context) error {
	strays, idle := b.untidy()
	for len(strays) > 0 {
		count := batchLength(strays)
		if err := b.postBatch(ctx, strays[:count]); err != nil {
			return err
		}
		strays = strays[count:]
	}
	if len(idle) == 0 {
		return nil
	}
	var operations []clientv3.Op
	for _, topic := range idle {
		operations = append(operations, clientv3.OpDelete(b.markerKey(topic)))
	}
	result, err := b.commit(ctx, operations)
	if err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, topic := range idle {
		// A table of an earlier epoch has yet to see what the restore has brought back.
		if o := b.own.topics[topic]; b.isIdle(o) && o.Epoch == result.epoch {
			o.stop()
			b.release(o.table)
			delete(b.own.topics, topic)
		}
	}
	return nil
}
