package fleet

import "context"

// The parts of the store that a key given to a Store starts with.
const (
	// Public is read by every node, and written by voters.
	Public = "public/"
	// Private is for voters only.
	Private = "private/"
)

// Entry is a key with its value. Version changes with each write, and is zero for a key that does not exist.
type Entry struct {
	Key     string
	Value   []byte
	Version int64
}

// Write sets a key. A nil Value deletes it.
type Write struct {
	Key   string
	Value []byte
}

// Guard is a version that a key must have.
type Guard struct {
	Key     string
	Version int64
}

// Store is the cluster's keys, for records that are not notices. Reads are
// linearizable. Calls wait for a quorum until their context ends.
type Store interface {
	Get(ctx context.Context, key string) (Entry, error)
	// List gives the entries under a prefix in order, as of one moment. Keys leaves out their values.
	List(ctx context.Context, prefix string) ([]Entry, error)
	Keys(ctx context.Context, prefix string) ([]Entry, error)
	// Commit makes at most 128 writes, of 1 MiB in all, if every guard holds.
	// It may report false although it has landed, when an answer was lost: read again.
	Commit(ctx context.Context, guards []Guard, writes ...Write) (landed bool, err error)
	// Follow reports all entries under a prefix, with whole set, and then each change, until ctx ends.
	// It may start over with whole set. During an outage it reports nothing.
	Follow(ctx context.Context, prefix string, apply func(entries []Entry, whole bool))
	// Connected reports whether a voter shows a quorum. changed is closed when that may have changed.
	Connected() (connected bool, changed <-chan struct{})

	// OwnKey gives a key that only the named node, or a voter, may write. Every node may read it, unless it is Confided
	// or a plan or a report for deploys. It is deleted when that node leaves. With no node, it is the prefix of every node's keys on the subject.
	OwnKey(class, subject, node string) string
	// Owner gives the node of a key that OwnKey made.
	Owner(key string) string
}
