package seats

import (
	"context"
	"errors"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"tend/internal/cluster/store"
)

type leaseID = clientv3.LeaseID

// lease is the one that all of this node's seats, and its places in the queues of locks, hang on.
type lease struct {
	id       leaseID
	granting bool
	// epoch is that of the store which granted it.
	epoch store.Epoch
	// sentAt is when the last renewal was sent, and answeredAt when the last that succeeded was.
	sentAt, answeredAt instant
	// proofs has, for recent raft terms, until when a renewal in that term proves the lease.
	proofs map[uint64]instant
	// raftTerm is the latest that the store has shown, and raftTermAt when it first did.
	raftTerm   uint64
	raftTermAt instant
}

// provenUntil counts only renewals up to a raft term. See Seats.evict.
func (l *lease) provenUntil(raftTerm uint64) (until instant) {
	for term, end := range l.proofs {
		if term <= raftTerm {
			until = max(until, end)
		}
	}
	return until
}

// isProven reports whether the lease is sure to be alive, in the epoch of a ledger.
func (l *lease) isProven(r *round, keys *ledger) bool {
	return keys.known && keys.epoch == l.epoch && !r.reached(l.provenUntil(l.raftTerm))
}

func (s *Seats) reviewLease(r *round) {
	l := &s.lease
	switch {
	case l.granting:
	case !r.needsLease:
		*l = lease{}
	case l.id == 0:
		l.granting = true
		s.tasks.Go(s.grant)
	default:
		interval := s.pace.calm
		if r.seated || l.answeredAt < l.sentAt {
			interval = s.pace.brisk
		}
		if !r.reached(l.sentAt + interval) {
			return
		}
		if l.answeredAt < l.sentAt {
			s.config.Conn.Doubt()
		}
		// A renewal does not wait for the last, which may hang on a voter that is frozen.
		id, epoch := l.id, l.epoch
		l.sentAt = r.now
		s.tasks.Go(func() { s.renew(id, epoch) })
		r.reached(r.now + s.pace.brisk)
	}
}

func (s *Seats) grant() {
	session, err := s.config.Conn.Session(s.ctx)
	var id leaseID
	if err == nil {
		id, _, err = s.config.Conn.Grant(s.ctx, int64(s.pace.ttl/time.Second))
	}
	if err == nil {
		s.change(func() { s.lease = lease{id: id, epoch: session.Epoch, proofs: map[uint64]instant{}} })
		return
	}
	if s.ctx.Err() == nil {
		s.config.Log.Warn("the cluster refused a lease", "error", err)
	}
	select {
	case <-s.ctx.Done():
	case <-time.After(s.pace.ttl):
		s.change(func() { s.lease = lease{} })
	}
}

func (s *Seats) renew(id leaseID, epoch store.Epoch) {
	sentAt := s.now()
	renewedIn, raftTerm, err := s.askRenewal(id, epoch)
	s.change(func() {
		l := &s.lease
		switch {
		case l.id != id:
		case errors.Is(err, rpctypes.ErrLeaseNotFound) || errors.Is(err, errOtherEpoch):
			*l = lease{}
		case err == nil:
			if raftTerm > l.raftTerm {
				l.raftTerm, l.raftTermAt = raftTerm, s.now()
			}
			if renewedIn != raftTerm {
				l.sentAt = 0
				return
			}
			for term, until := range l.proofs {
				if until < sentAt {
					delete(l.proofs, term)
				}
			}
			l.proofs[raftTerm], l.answeredAt = max(l.proofs[raftTerm], sentAt+s.pace.proof), max(l.answeredAt, sentAt)
		}
	})
}

// askRenewal gives the raft terms before and after a renewal. A raft leader that has been deposed, and does not
// know it yet, still answers renewals. So one counts only if a read through a quorum then finds the same term.
func (s *Seats) askRenewal(id leaseID, epoch store.Epoch) (before, after uint64, err error) {
	ctx, cancel := context.WithTimeout(s.ctx, s.pace.proof)
	defer cancel()
	session, err := s.config.Conn.Session(ctx)
	if err != nil {
		return 0, 0, err
	}
	if session.Epoch != epoch {
		return 0, 0, errOtherEpoch
	}
	ctx, release := session.Bind(ctx)
	defer release()
	renewal, err := session.Client.KeepAliveOnce(ctx, id)
	if err != nil {
		return 0, 0, err
	}
	read, err := session.Client.Get(ctx, store.EpochKey, clientv3.WithCountOnly())
	if err != nil {
		return 0, 0, err
	}
	return renewal.GetRaftTerm(), read.Header.GetRaftTerm(), nil
}

func (s *Seats) revoke(ctx context.Context, id leaseID) {
	err := s.config.Conn.Do(ctx, func(ctx context.Context, session *store.Session) error {
		_, err := session.Client.Revoke(ctx, id)
		return err
	})
	if err != nil && !errors.Is(err, rpctypes.ErrLeaseNotFound) {
		s.config.Log.Debug("the lease is left to run out", "error", err)
	}
}
