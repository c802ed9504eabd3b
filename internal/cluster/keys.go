package cluster

import (
	"context"
	"strings"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"tend/internal/cluster/store"
	"tend/internal/model/fleet"
)

// Store gives the cluster's keys, or nil for a lone node.
func (n *Node) Store() fleet.Store {
	if n.member == nil {
		return nil
	}
	return keys{n.member.conn}
}

type keys struct{ conn *store.Conn }

func entryOf(key *mvccpb.KeyValue) fleet.Entry {
	return fleet.Entry{Key: strings.TrimPrefix(string(key.Key), store.Root), Value: key.Value, Version: key.ModRevision}
}

func (k keys) Get(ctx context.Context, key string) (entry fleet.Entry, err error) {
	err = k.conn.Do(ctx, func(ctx context.Context, session *store.Session) error {
		response, err := session.Client.Get(ctx, store.Root+key)
		if entry = (fleet.Entry{Key: key}); err == nil && len(response.Kvs) > 0 {
			entry = entryOf(response.Kvs[0])
		}
		return err
	})
	return entry, err
}

func (k keys) List(ctx context.Context, prefix string) ([]fleet.Entry, error) {
	return k.list(ctx, prefix)
}

func (k keys) Keys(ctx context.Context, prefix string) ([]fleet.Entry, error) {
	return k.list(ctx, prefix, clientv3.WithKeysOnly())
}

func (k keys) list(ctx context.Context, prefix string, options ...clientv3.OpOption) (entries []fleet.Entry, err error) {
	err = k.conn.Do(ctx, func(ctx context.Context, session *store.Session) error {
		found, _, err := store.List(ctx, session.Client, store.Root+prefix, options...)
		entries = make([]fleet.Entry, len(found))
		for i, key := range found {
			entries[i] = entryOf(key)
		}
		return err
	})
	return entries, err
}

func (k keys) Commit(ctx context.Context, guards []fleet.Guard, writes ...fleet.Write) (landed bool, err error) {
	compares, ops := make([]clientv3.Cmp, len(guards)), make([]clientv3.Op, len(writes))
	for i, guard := range guards {
		compares[i] = clientv3.Compare(clientv3.ModRevision(store.Root+guard.Key), "=", guard.Version)
	}
	for i, write := range writes {
		if ops[i] = clientv3.OpDelete(store.Root + write.Key); write.Value != nil {
			ops[i] = clientv3.OpPut(store.Root+write.Key, string(write.Value))
		}
	}
	err = k.conn.Do(ctx, func(ctx context.Context, session *store.Session) error {
		response, err := session.Client.Txn(ctx).If(compares...).Then(ops...).Commit()
		landed = err == nil && response.Succeeded
		return err
	})
	return landed, err
}

func (k keys) Follow(ctx context.Context, prefix string, apply func([]fleet.Entry, bool)) {
	k.conn.Follow(ctx, store.Root+prefix, func(update store.Update) {
		entries := make([]fleet.Entry, len(update.Events))
		for i, event := range update.Events {
			if entries[i] = entryOf(event.Kv); event.Type == mvccpb.Event_DELETE {
				entries[i].Version = 0
			}
		}
		apply(entries, update.Whole)
	})
}

func (k keys) Connected() (bool, <-chan struct{}) {
	contact, changed := k.conn.Contact()
	return contact.Endpoint != "", changed
}

func (keys) OwnKey(class, subject, node string) string {
	if node == "" {
		return strings.TrimPrefix(store.SubjectPrefix(class, subject), store.Root)
	}
	return strings.TrimPrefix(store.Own{Class: class, Subject: subject, Node: node}.Key(), store.Root)
}

func (keys) Owner(key string) string {
	own, _ := store.ParseOwn(store.Root + key)
	return own.Node
}
