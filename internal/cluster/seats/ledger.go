package seats

import (
	"context"
	"encoding/json"
	"errors"

	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"tend/internal/base/routine"
	"tend/internal/cluster/store"
	"tend/internal/model/fleet"
)

var errOtherEpoch = errors.New("the store has been restored")

// ledger is this node's copy of all the queues of one class.
type ledger struct {
	class            string
	following, known bool
	epoch            store.Epoch
	queues           map[string]queue
	// writing has the keys that were written to, and have not changed since.
	writing map[string]bool
	// listedAt is when the keys were last listed. Nothing is known of who left before then, or how.
	listedAt instant
	// upsetAt has, for each election, when a leader last lost its seat without vacating it.
	upsetAt map[string]instant
}

func newLedger(class string) *ledger {
	return &ledger{class: class, queues: map[string]queue{}, writing: map[string]bool{}, upsetAt: map[string]instant{}}
}

func (s *Seats) follow(l *ledger) {
	if !l.following {
		l.following = true
		s.tasks.Go(func() {
			s.config.Conn.Follow(s.ctx, store.ClassPrefix(l.class), func(update store.Update) {
				s.change(func() {
					l.apply(update, s.now())
					s.recallElections()
				})
			})
		})
	}
}

func (l *ledger) apply(update store.Update, now instant) {
	if update.Whole {
		clear(l.queues)
		clear(l.writing)
		l.known, l.epoch, l.listedAt = true, update.Epoch, now
	}
	for subject, at := range l.upsetAt {
		if at+fleet.Linger < now {
			delete(l.upsetAt, subject)
		}
	}
	for _, event := range update.Events {
		if own, ok := store.ParseOwn(string(event.Kv.Key)); ok {
			l.applyEvent(own, event, now)
		}
	}
}

func (l *ledger) applyEvent(own store.Own, event *clientv3.Event, now instant) {
	t := ticketOf(event.Kv, own.Node)
	delete(l.writing, t.key)
	before := l.queues[own.Subject].front()
	q := l.queues[own.Subject].without(t.key)
	// A seat with no lease would never end.
	if event.Type == mvccpb.Event_PUT && (t.lease != 0 || l.class == lockClass) {
		q = q.with(t)
	}
	if l.queues[own.Subject] = q; len(q) == 0 {
		delete(l.queues, own.Subject)
	}
	after := q.front()
	for _, former := range before {
		if !after.has(former) && (former.key != t.key || !t.Vacated) {
			l.upsetAt[own.Subject] = now
		}
	}
}

// clearAt gives when nothing can linger any more on those who have left an election so far.
func (l *ledger) clearAt(subject string) instant {
	return max(l.listedAt, l.upsetAt[subject]) + fleet.Linger
}

func (s *Seats) put(l *ledger, seen ticket, value claim, lease leaseID) {
	text, _ := json.Marshal(value) //nolint:errchkjson // Numbers and a bool always encode.
	s.write(l, seen, clientv3.OpPut(seen.key, string(text), clientv3.WithLease(lease)))
}

func (s *Seats) remove(l *ledger, seen ticket) { s.write(l, seen, clientv3.OpDelete(seen.key)) }

// write changes a key, if it is still as it was seen. Either way the ledger hears of a change, which earns the next review.
func (s *Seats) write(l *ledger, seen ticket, op clientv3.Op) {
	if l.writing[seen.key] {
		return
	}
	l.writing[seen.key] = true
	epoch, conn := l.epoch, s.config.Conn
	s.tasks.Go(func() {
		err := conn.Do(s.ctx, func(ctx context.Context, session *store.Session) error {
			if session.Epoch != epoch {
				return errOtherEpoch
			}
			_, err := session.Client.Txn(ctx).If(clientv3.Compare(clientv3.ModRevision(seen.key), "=", seen.modified)).Then(op).Commit()
			return err
		})
		// Only voters may evict, and the others leave it to them or to the lease.
		if evicts := seen.node != "" && seen.node != s.config.Node; err == nil || evicts || s.ctx.Err() != nil {
			return
		}
		pause := s.pace.brisk
		if !errors.Is(err, errOtherEpoch) && !errors.Is(err, rpctypes.ErrLeaseNotFound) {
			s.config.Log.Warn("the cluster refused a write", "key", seen.key, "error", err)
			pause = s.pace.ttl
		}
		if routine.Sleep(s.ctx, pause) {
			s.change(func() { delete(l.writing, seen.key) })
		}
	})
}
