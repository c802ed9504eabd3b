package registry

import (
	"context"
	"slices"

	clientv3 "go.etcd.io/etcd/client/v3"

	"tend/internal/cluster/desk"
	"tend/internal/cluster/store"
)

// Unlock frees the cluster-wide locks of a member that is not alive, and names them. One that is alive may be in the midst of a restart.
func (r *Registry) Unlock(ctx context.Context, name string) (freed []string, err error) {
	keys, err := r.keys(ctx, store.ClassPrefix(store.LockClass))
	if err != nil {
		return nil, err
	}
	var deletions []clientv3.Op
	for _, key := range keys {
		if own, ok := store.ParseOwn(string(key.Key)); ok && own.Node == name {
			freed, deletions = append(freed, own.Subject), append(deletions, clientv3.OpDelete(own.Key()))
		}
	}
	for batch := range slices.Chunk(deletions, sweepBatch) {
		if err := r.update(ctx, func(c *change) error {
			if _, alive := read[struct{}](c, store.AliveKey(name)); alive {
				return desk.Refuse("%s is alive, and gives up its locks once it is healthy; see tend status there, or stop its daemon first", name)
			}
			c.writes = batch
			return nil
		}); err != nil {
			return nil, err
		}
	}
	if freed != nil {
		return freed, nil
	}
	if _, found, err := r.Node(ctx, name); err != nil {
		return nil, err
	} else if !found {
		return nil, unknown(name)
	}
	return nil, desk.Refuse("%s holds no lock; tend status on a node that waits names the holders", name)
}
