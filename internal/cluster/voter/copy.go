package voter

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
	"go.etcd.io/etcd/server/v3/storage/schema"

	"tend/internal/cluster/archive"
	"tend/internal/cluster/store"
)

// pageKeys is small, since each value may have megabytes.
const pageKeys = 16

// attended runs one read while the data is sure to be open.
func attended[T any](s *Server, read func() (T, error)) (zero T, _ error) {
	var result T
	failure := make(chan error, 1)
	s.Attend(func(context.Context) {
		var err error
		result, err = read()
		failure <- err
	})
	select {
	case err := <-failure:
		return result, err
	case <-s.Done():
		return zero, fmt.Errorf("this node's copy of the store has closed: %w", s.Err())
	}
}

// Size is about that of a backup.
func (s *Server) Size() (int64, error) {
	return attended(s, func() (int64, error) { return s.etcd.Backend().SizeInUse(), nil })
}

// Position says how far this member's own copy has got.
func (s *Server) Position(ctx context.Context) (store.Position, error) {
	return attended(s, func() (store.Position, error) {
		epoch, err := read[store.Epoch](ctx, s, store.EpochKey, false)
		return store.Position{Epoch: epoch, Revision: s.etcd.KV().Rev()}, err
	})
}

// Copy writes an archive of every key, as of one revision. With no quorum it makes do with this member's own copy.
func (s *Server) Copy(ctx context.Context, to io.Writer) error {
	sure, cancel := context.WithTimeout(ctx, 2*s.config.Timing.Request())
	defer cancel()
	_, unsure := attended(s, func() (store.Epoch, error) { return read[store.Epoch](sure, s, store.EpochKey, true) })
	position, err := s.Position(ctx)
	if err != nil {
		return err
	}
	lifetimes, err := attended(s, s.lifetimes)
	if err != nil {
		return err
	}
	header := archive.Header{Taken: time.Now().UTC(), Node: s.config.Name, Epoch: position.Epoch, Revision: position.Revision, Stale: unsure != nil}
	return archive.Write(to, header, s.entries(ctx, position.Revision, lifetimes))
}

// lifetimes reads the leases from the data, since asking for them needs a raft leader.
func (s *Server) lifetimes() (map[int64]int64, error) {
	tx := s.etcd.Backend().ReadTx()
	tx.RLock()
	defer tx.RUnlock()
	lifetimes := map[int64]int64{}
	for _, lease := range schema.MustUnsafeGetAllLeases(tx) {
		lifetimes[lease.ID] = lease.TTL
	}
	return lifetimes, nil
}

func (s *Server) entries(ctx context.Context, revision int64, lifetimes map[int64]int64) archive.Entries {
	return func(yield func(archive.Entry, error) bool) {
		end := []byte(clientv3.GetPrefixRangeEnd(store.Root))
		for from, more := store.Root, true; more; {
			page, err := attended(s, func() (*mvcc.RangeResult, error) {
				return s.etcd.KV().Range(ctx, []byte(from), end, mvcc.RangeOptions{Limit: pageKeys, Rev: revision})
			})
			if errors.Is(err, mvcc.ErrCompacted) {
				err = errors.New("the store was compacted before the backup had been read; try again, to somewhere faster")
			}
			if err != nil {
				yield(archive.Entry{}, err)
				return
			}
			for _, key := range page.KVs {
				// A lease that is not listed has ended since, and has taken its keys with it.
				ttl, lasts := lifetimes[key.Lease]
				if (key.Lease == 0 || lasts) && !yield(archive.Entry{Key: string(key.Key), Value: key.Value, Lease: key.Lease, TTL: ttl}, nil) {
					return
				}
			}
			if more = len(page.KVs) == pageKeys; more {
				from = string(page.KVs[pageKeys-1].Key) + "\x00"
			}
		}
	}
}
