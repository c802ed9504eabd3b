package seats

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"

	"tend/internal/cluster/store"
)

// The classes of key. The name of a seat's key is its lease, so that a new process never inherits one. A lock's has none.
const (
	seatClass = store.SeatClass
	lockClass = store.LockClass
)

// claim is the value of a key.
type claim struct {
	// Room is how many nodes may lead, or hold the lock, by the writer's program.
	Room int `json:"room"`
	// RaftTerm is the latest in which a renewal may prove the seat, and ProofMillis is for how long it does.
	RaftTerm    uint64 `json:"raft_term,omitempty"`
	ProofMillis uint32 `json:"proof_ms,omitempty"`
	// Vacated says that the node has left, and that nothing lingers on it.
	Vacated bool `json:"vacated,omitempty"`
}

func (c claim) proof() time.Duration { return time.Duration(c.ProofMillis) * time.Millisecond }

// ticket is one node's place in a queue.
type ticket struct {
	claim
	key, node         string
	lease             leaseID
	created, modified int64
}

// ticketOf gives a value that cannot be read its place, and no say in anything else.
func ticketOf(kv *mvccpb.KeyValue, node string) ticket {
	t := ticket{key: string(kv.Key), node: node, lease: leaseID(kv.Lease), created: kv.CreateRevision, modified: kv.ModRevision}
	if json.Unmarshal(kv.Value, &t.claim) != nil {
		t.claim = claim{}
	}
	return t
}

// queue has the tickets of one election or lock, the oldest first.
type queue []ticket

func (q queue) find(key string) (ticket, bool) {
	if i := slices.IndexFunc(q, func(t ticket) bool { return t.key == key }); i >= 0 {
		return q[i], true
	}
	return ticket{key: key}, false
}

func (q queue) without(key string) queue {
	return slices.DeleteFunc(q, func(t ticket) bool { return t.key == key })
}

// with needs a ticket that is not in the queue. Keys made by one transaction are in the order of their names.
func (q queue) with(t ticket) queue {
	i, _ := slices.BinarySearchFunc(q, t, func(a, b ticket) int {
		return cmp.Or(cmp.Compare(a.created, b.created), cmp.Compare(a.key, b.key))
	})
	return slices.Insert(q, i, t)
}

// front gives the tickets that win. One does if it and all before it have room
// for it, so nodes that disagree get the smaller number, and a newcomer unseats nobody.
func (q queue) front() queue {
	var front queue
	room := len(q)
	for _, t := range q {
		if t.Vacated {
			continue
		}
		if t.Room > 0 {
			room = min(room, t.Room)
		}
		if len(front) >= room {
			break
		}
		front = append(front, t)
	}
	return front
}

func (q queue) has(t ticket) bool {
	return slices.ContainsFunc(q, func(other ticket) bool { return other.key == t.key && other.created == t.created })
}

// nodes names each node once.
func (q queue) nodes() []string {
	var names []string
	for _, t := range q {
		if !slices.Contains(names, t.node) {
			names = append(names, t.node)
		}
	}
	return names
}
