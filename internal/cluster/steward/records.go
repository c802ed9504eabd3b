package steward

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"

	"go.etcd.io/etcd/api/v3/mvccpb"

	"tend/internal/base/routine"
	"tend/internal/cluster/store"
)

// records follows what the decisions depend on, so that a round reads nothing from the store.
type records struct {
	changed chan struct{}

	mu      sync.Mutex
	nodes   map[string]store.Node
	alive   map[string]bool
	charter store.Charter
	listed  bool
}

func followRecords(ctx context.Context, conn *store.Conn, followers *sync.WaitGroup) *records {
	r := &records{changed: make(chan struct{}, 1), nodes: map[string]store.Node{}, alive: map[string]bool{}}
	for prefix, take := range map[string]func(store.Update){
		store.NodesPrefix: r.takeNodes, store.CharterPrefix: r.takeCharter, store.ClassPrefix(store.AliveClass): r.takeAlive,
	} {
		followers.Go(func() {
			conn.Follow(ctx, prefix, func(update store.Update) {
				r.mu.Lock()
				take(update)
				r.mu.Unlock()
				routine.Signal(r.changed)
			})
		})
	}
	return r
}

func (r *records) takeNodes(update store.Update) {
	if update.Whole {
		clear(r.nodes)
	}
	for _, event := range update.Events {
		var node store.Node
		if event.Type == mvccpb.Event_DELETE {
			delete(r.nodes, string(event.Kv.Key))
		} else if json.Unmarshal(event.Kv.Value, &node) == nil {
			r.nodes[string(event.Kv.Key)] = node
		}
	}
}

func (r *records) takeCharter(update store.Update) {
	for _, event := range update.Events {
		// What cannot be read leaves the field as it was.
		_ = r.charter.Take(string(event.Kv.Key), event.Kv.Value)
	}
}

func (r *records) takeAlive(update store.Update) {
	if r.listed = true; update.Whole {
		clear(r.alive)
	}
	for _, event := range update.Events {
		if r.alive[string(event.Kv.Key)] = true; event.Type == mvccpb.Event_DELETE {
			delete(r.alive, string(event.Kv.Key))
		}
	}
}

// snapshot gives the nodes in order of seniority, once all has been read.
func (r *records) snapshot() (nodes []store.Node, alive map[string]bool, charter store.Charter, known bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	nodes = slices.SortedFunc(maps.Values(r.nodes), func(a, b store.Node) int { return cmp.Compare(a.Serial, b.Serial) })
	return nodes, maps.Clone(r.alive), r.charter, r.listed && len(nodes) > 0 && r.charter.Settings.Voters > 0
}
