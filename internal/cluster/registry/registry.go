// Package registry keeps the cluster's own records: members, tokens, applicants and settings. Only voters may use it.
package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	clientv3 "go.etcd.io/etcd/client/v3"

	"tend/internal/cluster/store"
)

const (
	serialKey        = store.PrivatePrefix + "serial"
	tokensPrefix     = store.PrivatePrefix + "tokens/"
	applicantsPrefix = store.PrivatePrefix + "applicants/"
)

// Registry is safe for concurrent use, also by several voters.
type Registry struct {
	conn *store.Conn
	// admitting has this voter's admissions take turns, since all of them change the serial.
	admitting chan struct{}
}

// New makes a Registry.
func New(conn *store.Conn) *Registry { return &Registry{conn: conn, admitting: make(chan struct{}, 1)} }

// change is a transaction that lands only if nothing that it has read has changed. After an error it does nothing.
type change struct {
	ctx    context.Context
	kv     clientv3.KV
	reads  []clientv3.Cmp
	writes []clientv3.Op
	err    error
}

func read[T any](c *change, key string) (record T, found bool) {
	if c.err != nil {
		return record, false
	}
	response, err := c.kv.Get(c.ctx, key)
	if c.err = err; err != nil {
		return record, false
	}
	var revision int64
	if found = len(response.Kvs) > 0; found {
		revision = response.Kvs[0].ModRevision
		if err := json.Unmarshal(response.Kvs[0].Value, &record); err != nil {
			c.err = fmt.Errorf("the record %s is damaged: %w", key, err)
		}
	}
	c.reads = append(c.reads, clientv3.Compare(clientv3.ModRevision(key), "=", revision))
	return record, found
}

func write[T any](c *change, key string, record T) {
	text, err := json.Marshal(record)
	c.writes, c.err = append(c.writes, clientv3.OpPut(key, string(text))), errors.Join(c.err, err)
}

func (c *change) delete(key string) { c.writes = append(c.writes, clientv3.OpDelete(key)) }

// transact runs prepare until its writes land.
func transact(ctx context.Context, kv clientv3.KV, prepare func(*change) error) error {
	for {
		c := &change{ctx: ctx, kv: kv}
		err := prepare(c)
		if c.err != nil {
			return c.err
		}
		if err != nil || len(c.writes) == 0 {
			return err
		}
		if response, err := kv.Txn(ctx).If(c.reads...).Then(c.writes...).Commit(); err != nil || response.Succeeded {
			return err
		}
	}
}

// update may run prepare again after its writes have landed, if the answer was lost.
func (r *Registry) update(ctx context.Context, prepare func(*change) error) error {
	return r.conn.Do(ctx, func(ctx context.Context, session *store.Session) error { return transact(ctx, session.Client, prepare) })
}

// list leaves out what it cannot read, so that one damaged record does not hide the rest.
func list[T any](ctx context.Context, conn *store.Conn, prefix string) (records []T, err error) {
	err = conn.Do(ctx, func(ctx context.Context, session *store.Session) error {
		keys, _, err := store.List(ctx, session.Client, prefix)
		records = make([]T, 0, len(keys))
		for _, key := range keys {
			var record T
			if json.Unmarshal(key.Value, &record) == nil {
				records = append(records, record)
			}
		}
		return err
	})
	return records, err
}
