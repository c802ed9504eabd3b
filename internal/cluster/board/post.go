package board

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"tend/internal/cluster/store"
	"tend/internal/model/fleet"
)

// The limits of a transaction are within etcd's defaults, which an external store may have.
const (
	mostOperations = 128
	mostBatchBytes = 1 << 20
)

var errReadOnly = errors.New("this run may not post to the cluster")

// Post makes changes. Of several to one notice, the last counts.
func (b *Board) Post(ctx context.Context, postings []fleet.Posting) []error {
	errs := make([]error, len(postings))
	var changes []change
	asked := map[fleet.Address][]int{}
	for i, posting := range slices.Backward(postings) {
		c := b.changeFor(posting)
		if errs[i] = c.validate(posting.Body); errs[i] != nil {
			continue
		}
		if asked[c.Address] = append(asked[c.Address], i); len(asked[c.Address]) == 1 {
			changes = append(changes, c)
		}
	}
	slices.Reverse(changes)
	for len(changes) > 0 {
		count, err := b.postSome(ctx, changes)
		for _, c := range changes[:count] {
			for _, i := range asked[c.Address] {
				errs[i] = err
			}
		}
		changes = changes[count:]
	}
	return errs
}

// postSome deals with the first few changes, and says how many.
func (b *Board) postSome(ctx context.Context, changes []change) (count int, err error) {
	switch {
	case b.config.ReadOnly:
		return len(changes), errReadOnly
	case b.life.Err() != nil:
		return len(changes), errClosed
	case b.isLone():
		return len(changes), b.postAlone(changes)
	}
	count = batchLength(changes)
	if err := b.inTurn(ctx, func(ctx context.Context) error { return b.postBatch(ctx, changes[:count]) }); err != nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.noteFailure(err)
		return count, fmt.Errorf("cannot post to the cluster: %w", err)
	}
	return count, nil
}

// batchLength says how many changes fit in a transaction, beside the fence and a marker for each topic.
func batchLength(changes []change) int {
	topics, size := map[fleet.Topic]struct{}{}, 0
	for i, c := range changes {
		topics[c.Topic] = struct{}{}
		if size += 2*len(c.key) + len(c.value); i > 0 && (size > mostBatchBytes || i+1+len(topics)+1 > mostOperations) {
			return i
		}
	}
	return len(changes)
}

// inTurn runs work when no other is writing.
func (b *Board) inTurn(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := b.whileReachable(ctx, 2*b.timing.longestList())
	defer cancel()
	select {
	case b.turn <- struct{}{}:
		defer func() { <-b.turn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	err := work(ctx)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (b *Board) postBatch(ctx context.Context, changes []change) error {
	b.mu.Lock()
	for _, c := range changes {
		b.ownTopic(c.Topic)
	}
	b.mu.Unlock()
	result, err := b.send(ctx, changes)
	if errors.Is(err, rpctypes.ErrLeaseNotFound) {
		b.locked(b.leases.distrust)()
		result, err = b.send(ctx, changes)
	}
	for i := 0; err == nil && i < len(changes); i++ {
		err = b.awaitSeen(ctx, changes[i], result, i)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if err == nil || result.sent {
		b.own.setDoubtful(changes, err != nil)
	}
	return err
}

func (b *Board) send(ctx context.Context, changes []change) (receipt, error) {
	var operations, markers []clientv3.Op
	marked := map[fleet.Topic]bool{}
	for _, c := range changes {
		if c.value == nil {
			operations = append(operations, clientv3.OpDelete(c.key))
			continue
		}
		lease, err := b.leaseFor(ctx, c.grace)
		if err != nil {
			return receipt{}, err
		}
		operations = append(operations, clientv3.OpPut(c.key, string(c.value), clientv3.WithLease(lease)))
		if !marked[c.Topic] {
			marked[c.Topic] = true
			markers = append(markers, clientv3.OpPut(b.markerKey(c.Topic), ""))
		}
	}
	return b.commit(ctx, append(operations, markers...))
}

// receipt is what came of a transaction.
type receipt struct {
	*clientv3.TxnResponse
	epoch store.Epoch
	// sent is set, even if there is no response, once an attempt has been made.
	sent bool
}

// commit runs operations behind the node's fence: a key that each transaction writes, and
// requires to be as it was last seen. So an attempt that was given up cannot land after a later one.
func (b *Board) commit(ctx context.Context, operations []clientv3.Op) (r receipt, err error) {
	fence := b.indexPrefix()
	operations = append(operations, clientv3.OpPut(fence, ""))
	err = b.config.Conn.Do(ctx, func(ctx context.Context, session *store.Session) error {
		for r.sent, r.epoch = true, session.Epoch; ; {
			unmoved := clientv3.Compare(clientv3.ModRevision(fence), "=", b.fence)
			response, err := session.Client.Txn(ctx).If(unmoved).Then(operations...).Else(clientv3.OpGet(fence)).Commit()
			if err != nil {
				return err
			}
			if response.Succeeded {
				r.TxnResponse, b.fence = response, response.Header.Revision
				return nil
			}
			b.fence = 0
			for _, found := range response.Responses[0].GetResponseRange().GetKvs() {
				b.fence = found.ModRevision
			}
		}
	})
	return r, err
}

// awaitSeen waits until the tables that cover a change have it. It was the index-th operation.
func (b *Board) awaitSeen(ctx context.Context, c change, r receipt, index int) error {
	// Deleting what is not there makes no event. An earlier attempt may have made one.
	eventless := c.value == nil && r.Responses[index].GetResponseDeleteRange().GetDeleted() == 0
	for _, prefix := range []string{b.ownPrefix(c.Topic), topicPrefix(c.Topic)} {
		b.mu.Lock()
		t := b.tables[prefix]
		b.mu.Unlock()
		if t == nil {
			continue
		}
		err := b.await(ctx, t, func() bool {
			_, leaving := t.leaving[c.key]
			gone := leaving || t.entries[c.key] == nil
			return t.users == 0 || t.fresh && t.Epoch == r.epoch && (t.Revision >= r.Header.Revision || eventless && gone)
		})
		if err != nil {
			return err
		}
		b.locked(func() { b.confirm(t, c) })()
	}
	return nil
}

// confirm removes the doubts that a table may have, after an outage, of a change that this node has just made.
func (b *Board) confirm(t *table, c change) {
	if _, leaving := t.leaving[c.key]; leaving && c.value == nil {
		b.set(t, c.key, nil)
	} else if e := t.entries[c.key]; e != nil && e.Stray {
		b.set(t, c.key, &entry{Lease: e.Lease, Revision: e.Revision, value: e.value})
	}
}
