package board

import (
	"context"
	"errors"
	"math"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"tend/internal/cluster/store"
	"tend/internal/model/fleet"
)

// leases are those of this node's notices. They are learnt from the notices themselves, so a restarted node adopts them.
// None is ever revoked: one that is no longer used runs out.
type leases map[clientv3.LeaseID]*lease

type lease struct {
	grace   fleet.Grace
	notices int
	// renewed is zero unless this process has done so.
	renewed time.Time
}

// move counts a notice out of one lease, and into another.
func (l leases) move(old, now *entry) {
	if now != nil && now.Lease != clientv3.NoLease {
		if l[now.Lease] == nil {
			l[now.Lease] = &lease{grace: unseal(now.value).Grace}
		}
		l[now.Lease].notices++
	}
	if old != nil && old.Lease != clientv3.NoLease {
		l[old.Lease].notices--
	}
}

// distrust has every lease renewed before it is used again.
func (l leases) distrust() {
	for _, lease := range l {
		lease.renewed = time.Time{}
	}
}

// renewEvery is the longest between two renewals.
func (t timing) renewEvery(grace fleet.Grace) time.Duration {
	return max(t.Probe(), min(time.Duration(grace)*time.Second/10, time.Minute))
}

// leaseSeconds makes a notice last its whole grace, however long before its node's
// end the last renewal was. No grace is so short that a change of raft leader could use it up.
func (t timing) leaseSeconds(grace fleet.Grace) int64 {
	return int64(math.Ceil(max(float64(grace), t.patience().Seconds()) + t.renewEvery(grace).Seconds()))
}

// leaseFor gives a lease that has most of its time left.
func (b *Board) leaseFor(ctx context.Context, grace fleet.Grace) (clientv3.LeaseID, error) {
	if grace == fleet.Forever {
		return clientv3.NoLease, nil
	}
	var doubted []clientv3.LeaseID
	b.mu.Lock()
	for id, lease := range b.leases {
		if lease.grace != grace {
			continue
		}
		if time.Since(lease.renewed) < 2*b.timing.renewEvery(grace) {
			b.mu.Unlock()
			return id, nil
		}
		doubted = append(doubted, id)
	}
	b.mu.Unlock()
	for _, id := range doubted {
		if b.renew(ctx, id) == nil {
			return id, nil
		}
	}
	asked := time.Now()
	id, _, err := b.config.Conn.Grant(ctx, b.timing.leaseSeconds(grace))
	if err == nil {
		b.locked(func() { b.leases[id] = &lease{grace: grace, renewed: asked} })()
	}
	return id, err
}

func (b *Board) renew(ctx context.Context, id clientv3.LeaseID) error {
	asked := time.Now()
	err := b.config.Conn.Do(ctx, func(ctx context.Context, session *store.Session) error {
		_, err := session.Client.KeepAliveOnce(ctx, id)
		return err
	})
	b.mu.Lock()
	defer b.mu.Unlock()
	if lease := b.leases[id]; lease != nil && err == nil {
		lease.renewed = asked
	}
	return err
}

func (b *Board) keepLeases() {
	for b.awaitTick() {
		b.renewDue(b.life, b.timing.Probe())
	}
}

// renewDue renews the leases that cannot wait this much longer. A lapse needs nothing here: the node sees its notices go.
func (b *Board) renewDue(ctx context.Context, wait time.Duration) {
	if contact, _ := b.config.Conn.Contact(); contact.Endpoint == "" {
		return
	}
	var due []clientv3.LeaseID
	b.mu.Lock()
	for id, lease := range b.leases {
		switch age, every := time.Since(lease.renewed), b.timing.renewEvery(lease.grace); {
		case lease.notices > 0 && age > every-wait:
			due = append(due, id)
		case lease.notices == 0 && age > 2*every:
			delete(b.leases, id)
		}
	}
	b.mu.Unlock()
	for _, id := range due {
		if err := b.renew(ctx, id); err != nil && ctx.Err() == nil && !errors.Is(err, rpctypes.ErrLeaseNotFound) {
			b.config.Log.Warn("cannot renew the lease of this node's exports", "error", err)
		}
	}
}
