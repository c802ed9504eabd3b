package voter

import (
	"reflect"
	"sync"
	"time"

	bolt "go.etcd.io/bbolt"
	"go.etcd.io/etcd/server/v3/storage/backend"
	"go.etcd.io/raft/v3"
)

// dismantle frees what a member holds whose own stop is stuck behind a goroutine that a fatal error has ended.
//
// Left alone, it would keep its files, their room and their mapping, and would go on dialling its peers under the ID of its successor.
// etcd exports no way to end that. Each step is safe beside a stop that is only slow, and waits rather than take what is in use.
func (s *Server) dismantle() {
	defer func() {
		if fault := recover(); fault != nil {
			// A program that embeds tend may have been built with another etcd.
			s.config.Log.Warn("a store that has failed keeps its files open", "error", fault)
		}
	}()
	// This ends the transport, and closes raft's log. If that has failed in turn, nothing answers, and the log is left to Reclaim.
	stop, ended := *private[chan struct{}](s.etcd, "r", "stopped"), *private[chan struct{}](s.etcd, "r", "done")
	select {
	case stop <- struct{}{}:
	case <-ended:
	case <-time.After(time.Second):
	}
	closeDatabase(s.etcd.Backend())
	(*private[raft.Node](s.etcd, "r", "Node")).Stop()
	entries := *private[*raft.MemoryStorage](s.etcd, "r", "raftStorage")
	if last, err := entries.LastIndex(); err == nil {
		_ = entries.Compact(last) // It fails if there are none.
	}
}

// closeDatabase takes the backend's locks for good, so that nothing uses a transaction once it has ended.
// After a commit that has failed they are taken for good already, and the transactions have ended.
func closeDatabase(b backend.Backend) {
	writes, reads := b.BatchTx(), b.ReadTx().(sync.Locker)
	writing, reading, readers := private[*bolt.Tx](writes, "tx"), private[*bolt.Tx](reads, "tx"), private[*sync.WaitGroup](reads, "txWg")
	go func() {
		writes.Lock()
		reads.Lock()
		(*readers).Wait()
		for _, tx := range []*bolt.Tx{*writing, *reading} {
			if tx != nil {
				_ = tx.Rollback() // It may have ended.
			}
		}
	}()
	swapping := private[sync.RWMutex](b, "mu")
	swapping.RLock()
	database := *private[*bolt.DB](b, "db")
	swapping.RUnlock()
	// This waits for every transaction. Whatever it returns, the file is closed.
	_ = database.Close()
}

// private points to a field that is not exported, in the struct that owner points to. It panics if there is none of that type.
func private[T any](owner any, path ...string) *T {
	field := reflect.ValueOf(owner).Elem()
	for _, name := range path {
		field = field.FieldByName(name)
	}
	return reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Interface().(*T)
}
