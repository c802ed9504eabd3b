package voter

import (
	"context"
	"sync"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/lease"

	"tend/internal/base/routine"
	"tend/internal/cluster/archive"
)

// batchBytes bounds the memory of a build, since raft keeps its last thousand entries.
const batchBytes = 64 << 10

// Build founds a store, fills it and closes it. It opens no port, since a store that is half full would tell members that they are strangers.
func Build(ctx context.Context, config Config, entries archive.Entries) error {
	config.Founding = true
	s := &Server{config: config, hasEtcd: make(chan struct{})}
	s.ctx, s.fail = context.WithCancelCause(ctx)
	defer s.fail(nil)
	if err := s.open(ctx); err != nil {
		return err
	}
	defer s.Stop()
	select {
	case <-s.etcd.ReadyNotify():
	case <-s.Done():
		return s.Err()
	}
	l := &loader{Server: s}
	s.Attend(l.keepLeases)
	for entry, err := range entries {
		if err == nil {
			err = l.add(entry)
		}
		if err != nil {
			return err
		}
	}
	return l.flush()
}

type loader struct {
	*Server
	batch []clientv3.Op
	bytes int
	// leases has the ID of each that has been granted.
	leases sync.Map
}

func (l *loader) add(entry archive.Entry) error {
	if _, granted := l.leases.Load(entry.Lease); entry.Lease != 0 && !granted {
		if _, err := l.etcd.LeaseGrant(l.ctx, &pb.LeaseGrantRequest{ID: entry.Lease, TTL: entry.TTL}); err != nil {
			return err
		}
		l.leases.Store(entry.Lease, nil)
	}
	size := len(entry.Key) + len(entry.Value)
	if len(l.batch) == mostTxnOps || l.bytes+size > batchBytes {
		if err := l.flush(); err != nil {
			return err
		}
	}
	l.batch, l.bytes = append(l.batch, clientv3.OpPut(entry.Key, string(entry.Value), clientv3.WithLease(clientv3.LeaseID(entry.Lease)))), l.bytes+size
	return nil
}

func (l *loader) flush() (err error) {
	if len(l.batch) == 1 {
		// The largest value has no room for a transaction around it.
		_, err = l.KV().Do(l.ctx, l.batch[0])
	} else {
		_, err = l.KV().Txn(l.ctx).Then(l.batch...).Commit()
	}
	l.batch, l.bytes = nil, 0
	return err
}

// keepLeases keeps short graces from running out during a long build. Each starts afresh when the store next does.
func (l *loader) keepLeases(ctx context.Context) {
	for {
		if !routine.Sleep(ctx, l.config.Timing.Election()) {
			return
		}
		for id := range l.leases.Range {
			// One that is lost all the same costs only keys that their node posts again.
			_, _ = l.etcd.LeaseRenew(ctx, lease.LeaseID(id.(int64)))
		}
	}
}
