// Package seats holds elections and cluster-wide locks.
//
// Both are queues: each node keeps a key of its own, and the oldest keys win. Calls only record what the
// node wants. One function, review, compares that with the queues as last seen, and starts the writes
// that are due. Each write is conditional on what was seen, so one that lands late does no harm.
package seats

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"tend/internal/cluster/store"
	"tend/internal/host/durable"
)

// Config is what Seats need.
type Config struct {
	// Conn is nil for a lone node, which leads its own elections.
	Conn *store.Conn
	Node string
	// Dir is a private folder. It may not exist yet.
	Dir string
	// Lasting is set in a daemon, and ReadOnly in a plan or an audit.
	Lasting, ReadOnly bool
	Log               *slog.Logger
}

// Seats is a fleet.Seats.
type Seats struct {
	config Config
	pace   pace
	now    func() instant
	ctx    context.Context
	end    context.CancelFunc
	tasks  sync.WaitGroup

	mu        sync.Mutex
	elections map[string]*election
	locks     map[string]*lock
	// seatKeys and lockKeys are followed only in a cluster.
	seatKeys, lockKeys *ledger
	lease              lease
	alarm              *time.Timer
	watchers           map[*func()]struct{}
	// reviewed is closed, and replaced, after each review.
	reviewed chan struct{}
	retired  bool
	// aside counts the calls of StandAside that are in force.
	aside int
	// locksAnnounced is set once watchers have been told that the locks are known.
	locksAnnounced bool
	loneTerm       int64
	recalled       sync.Once
	termSaver      *durable.Saver
}

// New does not wait for the store.
func New(config Config) *Seats { return newWithClock(config, sinceBoot) }

func newWithClock(config Config, now func() instant) *Seats {
	s := &Seats{
		config: config, now: now, elections: map[string]*election{}, locks: map[string]*lock{},
		seatKeys: newLedger(seatClass), lockKeys: newLedger(lockClass),
		watchers: map[*func()]struct{}{}, reviewed: make(chan struct{}), termSaver: durable.NewSaver("the last term", config.Log),
	}
	s.ctx, s.end = context.WithCancel(context.Background())
	s.alarm = time.AfterFunc(time.Hour, func() { s.change(func() {}) })
	s.alarm.Stop()
	if !s.isLone() {
		s.pace = paceOf(config.Conn.Timing())
		if !config.ReadOnly {
			// An earlier process, or a restore, may have left this node holding a lock.
			s.change(func() { s.follow(s.lockKeys) })
		}
	} else if config.Lasting {
		s.recallLoneTerm()
	}
	return s
}

func (s *Seats) isLone() bool { return s.config.Conn == nil }

// Watch implements fleet.Seats.
func (s *Seats) Watch(changed func()) (stop func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watchers[&changed] = struct{}{}
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.watchers, &changed)
	}
}

// change makes a change under the lock, and does all that follows from it.
func (s *Seats) change(edit func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() == nil {
		edit()
		s.review()
	}
}

func (s *Seats) review() {
	r := &round{now: s.now()}
	for _, e := range s.elections {
		s.reviewElection(r, e)
	}
	s.reviewLocks(r)
	if !s.isLone() {
		s.reviewLease(r)
	}
	if r.next != 0 {
		s.alarm.Reset(r.next - r.now)
	}
	if r.news {
		for changed := range s.watchers {
			(*changed)()
		}
	}
	close(s.reviewed)
	s.reviewed = make(chan struct{})
}

// round gathers what one review finds.
type round struct {
	now instant
	// next is when the next review is due, or zero.
	next instant
	// news is set if watchers must be told.
	news bool
	// needsLease is set if the node has or wants a key under its lease, and seated if one of them has a seat.
	needsLease, seated bool
}

// reached reports whether a time has come, and otherwise has another review follow then.
func (r *round) reached(at instant) bool {
	if at > r.now && (r.next == 0 || at < r.next) {
		r.next = at
	}
	return at <= r.now
}

// waitFor returns once done, which is called under the lock, holds, or once ctx ends.
func (s *Seats) waitFor(ctx context.Context, done func() bool) {
	for {
		s.mu.Lock()
		finished, reviewed := done(), s.reviewed
		s.mu.Unlock()
		if finished {
			return
		}
		select {
		case <-reviewed:
		case <-ctx.Done():
			return
		case <-s.ctx.Done():
			return
		}
	}
}

// Close gives up every seat, and each lock that has been unlocked. A seat that
// was not vacated counts as lost, so that its successor allows for what may linger.
func (s *Seats) Close() {
	if s.isLone() {
		s.shutDown()
		s.termSaver.Close()
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), s.config.Conn.Timing().Request())
	defer cancel()
	s.waitFor(ctx, func() bool { return !s.owesUnlock() || !s.inContact() })
	if id := s.shutDown(); id != 0 && s.inContact() {
		s.revoke(ctx, id)
	}
}

// shutDown ends all work, and gives the lease that is left.
func (s *Seats) shutDown() leaseID {
	s.mu.Lock()
	s.end()
	s.alarm.Stop()
	id := s.lease.id
	s.lease, s.retired = lease{}, true
	for _, e := range s.elections {
		s.noteTerm(e, 0, "tend is stopping")
		e.seat = seat{}
	}
	s.mu.Unlock()
	s.tasks.Wait()
	return id
}

func (s *Seats) inContact() bool {
	contact, _ := s.config.Conn.Contact()
	return contact.Endpoint != ""
}
