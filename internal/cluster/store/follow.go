package store

import (
	"context"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc/metadata"
)

// pageSize keeps each answer of a long list within one attempt's deadline.
const pageSize = 1000

// Update is news of the keys under a prefix.
type Update struct {
	// Whole is set when Events is a put for every key, and replaces all that was known.
	Whole    bool
	Events   []*clientv3.Event
	Epoch    Epoch
	Revision int64
}

// Follow lists the keys under a prefix, and then reports each change in order,
// until ctx ends or the Conn is closed. During an outage it reports nothing.
func (c *Conn) Follow(ctx context.Context, prefix string, apply func(Update)) {
	f := follower{conn: c, prefix: prefix, apply: apply}
	for {
		session, err := c.Session(ctx)
		if err != nil {
			return
		}
		if f.session != session && (session.Epoch != f.epoch || session.revision < f.revision) {
			f.revision = 0
		}
		if f.session = session; f.revision > 0 || f.list(ctx) {
			f.watch(ctx)
		}
		select {
		case <-ctx.Done():
			return
		case <-session.ctx.Done():
		case <-time.After(c.config.Timing.Election()):
		}
	}
}

type follower struct {
	conn    *Conn
	prefix  string
	apply   func(Update)
	session *Session
	epoch   Epoch
	// revision is the last that was reported, or zero when the keys must be listed.
	revision int64
}

func (f *follower) list(ctx context.Context) (listed bool) {
	ctx, release := f.session.Bind(ctx)
	defer release()
	keys, revision, err := List(ctx, f.session.Client, f.prefix)
	if err != nil {
		return false
	}
	f.epoch, f.revision = f.session.Epoch, revision
	events := make([]*clientv3.Event, len(keys))
	for i, key := range keys {
		events[i] = &clientv3.Event{Type: mvccpb.Event_PUT, Kv: key}
	}
	f.apply(Update{Whole: true, Events: events, Epoch: f.epoch, Revision: revision})
	return true
}

func (f *follower) watch(ctx context.Context) {
	ctx, release := f.session.Bind(ctx)
	defer release()
	// Watches with equal metadata share a stream, and one that is refused ends it. A demoted voter
	// goes on asking for private keys until it hears of its demotion, which takes a watch.
	if own, _ := ParseOwn(f.prefix); strings.HasPrefix(f.prefix, PrivatePrefix) || IsConfidential(f.prefix, "") && own.Node != f.conn.Node() {
		ctx = metadata.AppendToOutgoingContext(ctx, "tend-part", "private")
	}
	for response := range f.session.Client.Watch(ctx, f.prefix, clientv3.WithPrefix(), clientv3.WithRev(f.revision+1), clientv3.WithFragment()) {
		if response.CompactRevision != 0 {
			f.revision = 0
			return
		}
		if len(response.Events) > 0 {
			f.revision = response.Events[len(response.Events)-1].Kv.ModRevision
			f.apply(Update{Events: response.Events, Epoch: f.epoch, Revision: f.revision})
		}
	}
}

// List gives the keys under a prefix, in order, as of one revision.
func List(ctx context.Context, kv clientv3.KV, prefix string, options ...clientv3.OpOption) (keys []*mvccpb.KeyValue, revision int64, err error) {
	end := clientv3.GetPrefixRangeEnd(prefix)
	for from := prefix; ; from = string(keys[len(keys)-1].Key) + "\x00" {
		page, err := kv.Get(ctx, from, append([]clientv3.OpOption{clientv3.WithRange(end), clientv3.WithLimit(pageSize), clientv3.WithRev(revision)}, options...)...)
		if err != nil {
			return nil, 0, err
		}
		if keys = append(keys, page.Kvs...); revision == 0 {
			revision = page.Header.Revision
		}
		if !page.More {
			return keys, revision, nil
		}
	}
}
