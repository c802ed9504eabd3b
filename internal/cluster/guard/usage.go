package guard

import (
	"sync"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"tend/internal/cluster/store"
)

// keyCost is counted for each key beside its bytes, so that a quota also bounds their number.
const keyCost = 256

// Usage counts what each node keeps in the store. It follows the store, so requests under way can overshoot a quota.
type Usage struct {
	quota int

	mu    sync.Mutex
	sizes map[string]int
	total map[string]int
}

// NewUsage allows each client a number of bytes.
func NewUsage(quota int) *Usage {
	return &Usage{quota: quota, sizes: map[string]int{}, total: map[string]int{}}
}

func cost(key, value []byte) int { return keyCost + len(key) + len(value) }

// Reset forgets every key.
func (u *Usage) Reset() {
	u.mu.Lock()
	defer u.mu.Unlock()
	clear(u.sizes)
	clear(u.total)
}

// Note takes in that a key has been put or deleted.
func (u *Usage) Note(key, value []byte, deleted bool) {
	own, ok := store.ParseOwn(string(key))
	if !ok {
		return
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	u.total[own.Node] -= u.sizes[string(key)]
	if deleted {
		delete(u.sizes, string(key))
	} else {
		u.sizes[string(key)] = cost(key, value)
		u.total[own.Node] += cost(key, value)
	}
	if u.total[own.Node] == 0 {
		delete(u.total, own.Node)
	}
}

// admit refuses only growth, and never the sign of life.
func (u *Usage) admit(node store.Node, request proto.Message) error {
	if put, ok := request.(*pb.PutRequest); trusted(node) || ok && string(put.GetKey()) == store.AliveKey(node.Name) && len(put.GetValue()) < keyCost {
		return nil
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if growth := u.growth(request); growth > 0 && u.total[node.Name]+growth > u.quota {
		return status.Errorf(codes.FailedPrecondition, "the node %s would keep more than its quota of %d MiB in the cluster", node.Name, u.quota>>20)
	}
	return nil
}

// growth gives the most that a request can add.
func (u *Usage) growth(request proto.Message) int {
	switch r := request.(type) {
	case *pb.PutRequest:
		return max(0, cost(r.GetKey(), r.GetValue())-u.sizes[string(r.GetKey())])
	case *pb.TxnRequest:
		var branches [2]int
		for i, ops := range [][]*pb.RequestOp{r.GetSuccess(), r.GetFailure()} {
			for _, op := range ops {
				branches[i] += u.growth(requestOf(op))
			}
		}
		return max(branches[0], branches[1])
	}
	return 0
}
