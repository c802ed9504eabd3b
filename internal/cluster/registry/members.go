package registry

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"

	"tend/internal/cluster/desk"
	"tend/internal/cluster/pki"
	"tend/internal/cluster/store"
	"tend/internal/model/fleet"
)

// sweepBatch is within etcd's default limit on a transaction.
const sweepBatch = 100

// Desk gives the calls that a voter serves.
func (r *Registry) Desk() []grpc.MethodDesc {
	return []grpc.MethodDesc{
		desk.Join.Handle(r.Admit),
		desk.Renew.Handle(r.renew),
		desk.Describe.Handle(func(ctx context.Context, caller desk.Caller, description desk.Description) (struct{}, error) {
			return struct{}{}, r.edit(ctx, caller.Node.Name, func(node *store.Node) error {
				if description.Address == "" && node.RaftID != 0 {
					return desk.Refuse("a voter needs an address")
				}
				node.Address, node.Unfit, node.Rotated = description.Address, description.Unfit, fmt.Sprintf("%.100s", description.Rotated)
				return checkAddress(node.Address)
			})
		}),
		desk.Leave.Handle(func(ctx context.Context, caller desk.Caller, _ struct{}) (struct{}, error) {
			return struct{}{}, r.Dismiss(ctx, caller.Node.Name)
		}),
	}
}

func (r *Registry) renew(ctx context.Context, caller desk.Caller, _ struct{}) (certificate string, err error) {
	err = r.update(ctx, func(c *change) (err error) {
		// The guard's copy of the record may be a moment behind.
		node, _ := read[store.Node](c, store.NodeKey(caller.Node.Name))
		if node.Key != caller.Node.Key {
			return store.ErrRemoved
		}
		authority, _ := read[pki.Authority](c, store.AuthorityKey)
		certificate, err = authority.Issue(node.Name, caller.Holder.Key, node.RaftID, time.Now())
		return err
	})
	return certificate, err
}

func unknown(name string) error {
	return desk.Refuse("no member is named %q; see tend cluster members", name)
}

func (r *Registry) edit(ctx context.Context, name string, amend func(*store.Node) error) error {
	return r.update(ctx, func(c *change) error {
		node, found := read[store.Node](c, store.NodeKey(name))
		if !found {
			return unknown(name)
		}
		err := amend(&node)
		write(c, store.NodeKey(name), node)
		return err
	})
}

// Relabel changes the labels that are recorded for a node.
func (r *Registry) Relabel(ctx context.Context, change fleet.Relabelling) error {
	return r.edit(ctx, change.Name, func(node *store.Node) error {
		labels := map[string]string{}
		maps.Copy(labels, node.Labels)
		for key, value := range change.Labels {
			if labels[key] = value; value == "" {
				delete(labels, key)
			}
		}
		node.Labels = labels
		return checkLabels(labels)
	})
}

// Node gives a member's record. Any node may ask.
func (r *Registry) Node(ctx context.Context, name string) (node store.Node, found bool, err error) {
	err = r.update(ctx, func(c *change) error {
		node, found = read[store.Node](c, store.NodeKey(name))
		return nil
	})
	return node, found, err
}

// Members lists the members as they are now, in the order of their names. Any node may ask.
func (r *Registry) Members(ctx context.Context) ([]fleet.Member, error) {
	nodes, alive, err := r.census(ctx)
	members := make([]fleet.Member, len(nodes))
	for i, node := range nodes {
		members[i] = node.Member(alive[store.AliveKey(node.Name)])
	}
	slices.SortFunc(members, func(a, b fleet.Member) int { return cmp.Compare(a.Name, b.Name) })
	return members, err
}

func (r *Registry) census(ctx context.Context) (nodes []store.Node, alive map[string]bool, err error) {
	if nodes, err = list[store.Node](ctx, r.conn, store.NodesPrefix); err != nil {
		return nil, nil, err
	}
	keys, err := r.keys(ctx, store.ClassPrefix(store.AliveClass))
	alive = map[string]bool{}
	for _, key := range keys {
		alive[string(key.Key)] = true
	}
	return nodes, alive, err
}

// keys leaves out the values, and etcd then leaves out the leases too.
func (r *Registry) keys(ctx context.Context, prefix string) (keys []*mvccpb.KeyValue, err error) {
	err = r.conn.Do(ctx, func(ctx context.Context, session *store.Session) error {
		response, err := session.Client.Get(ctx, prefix, clientv3.WithPrefix(), clientv3.WithKeysOnly())
		if err == nil {
			keys = response.Kvs
		}
		return err
	})
	return keys, err
}

// Dismiss removes a client. It marks a voter or a learner, which the raft leader takes out of raft and dismisses again.
func (r *Registry) Dismiss(ctx context.Context, name string) error {
	if err := r.CheckSuccessor(ctx, name); err != nil {
		return err
	}
	seen := false
	err := r.update(ctx, func(c *change) error {
		node, found := read[store.Node](c, store.NodeKey(name))
		switch seen = seen || found; {
		case !seen:
			return unknown(name)
		case node.RaftID != 0:
			node.Leaving = true
			write(c, store.NodeKey(name), node)
		case found:
			c.delete(store.NodeKey(name))
		}
		return nil
	})
	if err != nil {
		return err
	}
	return r.Sweep(ctx)
}

// CheckSuccessor refuses the removal of a voter that no node could follow. Any node may ask.
func (r *Registry) CheckSuccessor(ctx context.Context, name string) error {
	if node, _, err := r.Node(ctx, name); err != nil || node.Role != fleet.Voter {
		return err
	}
	nodes, alive, err := r.census(ctx)
	if err == nil && !slices.ContainsFunc(nodes, func(n store.Node) bool {
		return n.Name != name && n.MayVote() && (n.Role == fleet.Voter || alive[store.AliveKey(n.Name)])
	}) {
		return desk.Refuse("%s is the last voter, and no node that is alive may vote; join one with --listen first", name)
	}
	return err
}

// Sweep deletes the keys of nodes that are no longer members. Seats under
// a lease are left to run out: their holder may still be acting on them until then.
func (r *Registry) Sweep(ctx context.Context) error {
	keys, err := r.keys(ctx, store.OwnPrefix)
	if err != nil {
		return err
	}
	records, err := r.keys(ctx, store.NodesPrefix)
	if err != nil {
		return err
	}
	admitted := map[string]bool{}
	for _, record := range records {
		admitted[string(record.Key)] = true
	}
	var deletions []clientv3.Op
	for _, key := range keys {
		own, ok := store.ParseOwn(string(key.Key))
		if !ok || admitted[store.NodeKey(own.Node)] {
			continue
		}
		// A new node of that name may have written it since.
		conditions := []clientv3.Cmp{clientv3.Compare(clientv3.ModRevision(own.Key()), "=", key.ModRevision)}
		if own.Class != store.AliveClass && own.Class != string(fleet.Exports) && own.Class != string(fleet.Shares) {
			conditions = append(conditions, clientv3.Compare(clientv3.LeaseValue(own.Key()), "=", clientv3.NoLease))
		}
		deletions = append(deletions, clientv3.OpTxn(conditions, []clientv3.Op{clientv3.OpDelete(own.Key())}, nil))
	}
	for batch := range slices.Chunk(deletions, sweepBatch) {
		if err := r.conn.Do(ctx, func(ctx context.Context, session *store.Session) error {
			_, err := session.Client.Txn(ctx).Then(batch...).Commit()
			return err
		}); err != nil {
			return err
		}
	}
	return nil
}
