package seats

import (
	"context"
	"slices"
	"time"

	"tend/internal/model/fleet"
)

// election is this node's part in one.
type election struct {
	name      string
	candidacy fleet.Candidacy
	seat
	// spent is the term of a ticket that has been given up, which the ledger may not show yet.
	spent int64
	// queued is set while the node has a ticket, and settled once it knows where it stands.
	queued, settled bool
	// standing is that of the last review, and standingUntil the end of its proof.
	standing      fleet.Leadership
	standingUntil instant
}

// seat is what goes with one ticket, from when it first wins.
type seat struct {
	// term is zero until then.
	term int64
	// until is when the proof of the seat ends, and clearAt when nothing lingers on earlier leaders.
	until, clearAt instant
	// leaveBy is set while the seat waits for Vacate.
	leaveBy instant
	// Once either of these is set, the ticket never leads again.
	vacated, abandoned bool
}

// Stand implements fleet.Seats.
func (s *Seats) Stand(name string, candidacy fleet.Candidacy) {
	s.change(func() {
		if s.elections[name] == nil {
			s.elections[name] = &election{name: name}
		}
		if s.elections[name].candidacy = candidacy; !s.isLone() {
			s.follow(s.seatKeys)
		}
	})
}

// Await implements fleet.Seats.
func (s *Seats) Await(ctx context.Context, name string) {
	if s.isLone() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 2*s.config.Conn.Timing().Request())
	defer cancel()
	s.waitFor(ctx, func() bool { return s.elections[name] == nil || s.elections[name].settled })
}

// Standing implements fleet.Seats.
func (s *Seats) Standing(name string) fleet.Leadership {
	s.mu.Lock()
	defer s.mu.Unlock()
	e, now := s.elections[name], s.now()
	if e == nil || s.ctx.Err() != nil {
		return fleet.Leadership{}
	}
	// The alarm may not have rung yet, as in a process that has just been thawed.
	if e.standing.Left > 0 && now >= e.until {
		s.review()
	}
	standing := e.standing
	if standing.Left > 0 {
		standing.Left = e.until - now
	}
	return standing
}

// Vacate implements fleet.Seats.
func (s *Seats) Vacate(name string) {
	s.change(func() {
		if e := s.elections[name]; e != nil && e.leaveBy != 0 {
			e.vacated = true
		}
	})
}

// Retire implements fleet.Seats.
func (s *Seats) Retire() <-chan struct{} {
	done := make(chan struct{})
	s.change(func() { s.retired = true })
	go func() {
		defer close(done)
		s.waitFor(s.ctx, s.hasHandedOver)
	}()
	return done
}

// StandAside is Retire for a node that may yet stay: it stands again once resume is called. It waits until it is done, or ctx ends.
func (s *Seats) StandAside(ctx context.Context) (resume func()) {
	s.change(func() { s.aside++ })
	s.waitFor(ctx, s.hasHandedOver)
	return func() { s.change(func() { s.aside-- }) }
}

func (s *Seats) hasHandedOver() bool {
	for _, e := range s.elections {
		if e.standing.Leaving || e.queued && !e.standing.Unproven {
			return false
		}
	}
	return true
}

// isOver reports whether the node has left the election, and nothing remains of its part.
func (e *election) isOver() bool {
	return e.candidacy == fleet.Candidacy{} && !e.queued && e.term == 0
}

// recallElections finds the tickets whose writes landed after their elections were forgotten. They must be given up too.
func (s *Seats) recallElections() {
	for name, q := range s.seatKeys.queues {
		if s.elections[name] == nil && slices.ContainsFunc(q, func(t ticket) bool { return t.lease == s.lease.id && t.node == s.config.Node }) {
			s.elections[name] = &election{name: name}
		}
	}
}

func (s *Seats) reviewElection(r *round, e *election) {
	var standing fleet.Leadership
	switch {
	case s.config.ReadOnly:
		standing = s.predict(e)
	case s.isLone():
		standing = s.standAlone(r, e)
	default:
		standing = s.campaign(r, e)
	}
	reason := "another node has the seat"
	switch {
	case s.retired:
		reason = "tend is stopping"
	case s.aside > 0:
		reason = "it is leaving the cluster"
	case !s.wants(e):
		reason = "it no longer stands"
	case !e.queued && e.standingUntil > r.now:
		reason = "the store ended its seat early"
	case standing.Unproven || !e.queued:
		reason = "it cannot prove its lease"
	}
	s.noteTerm(e, standing.Term, reason)
	r.news = r.news || !isSame(standing, e.standing)
	if e.standing, e.standingUntil = standing, e.until; e.isOver() {
		delete(s.elections, e.name)
	}
}

func isSame(a, b fleet.Leadership) bool {
	return a.Leading == b.Leading && a.Term == b.Term && a.Leaving == b.Leaving && a.Clear == b.Clear &&
		a.Unproven == b.Unproven && a.Left > 0 == (b.Left > 0) && slices.Equal(a.Leaders, b.Leaders)
}

// wants reports whether the node should campaign. In a cluster only a daemon does, since a seat ends with its process.
func (s *Seats) wants(e *election) bool {
	return e.candidacy.Eligible && !e.candidacy.Audited && !s.retired && s.aside == 0 && (s.config.Lasting || s.isLone())
}

// noteTerm logs each gain and loss of a seat. A loss may be noticed late, so it says when it came about.
func (s *Seats) noteTerm(e *election, term int64, reason string) {
	last := e.standing.Term
	if term == last || s.config.ReadOnly || !s.config.Lasting {
		return
	}
	if last != 0 {
		ended := time.Now().Add(min(e.standingUntil-s.now(), 0))
		s.config.Log.Info("no longer leading", "election", e.name, "term", last, "reason", reason, "ended", ended.UTC().Format(time.RFC3339Nano))
	}
	if term != 0 {
		s.config.Log.Info("leading", "election", e.name, "term", term)
	}
}

// judge gives the standing of a ticket that has won, or once had. The seat is proven until e.until.
func (s *Seats) judge(r *round, e *election) (standing fleet.Leadership) {
	switch {
	case e.vacated || e.abandoned:
		return standing
	case s.wants(e):
		e.leaveBy = 0
	case e.leaveBy == 0:
		e.leaveBy = r.now + fleet.HandoverLimit
		r.reached(e.leaveBy)
	case r.reached(e.leaveBy):
		s.config.Log.Warn("the seat is given up, although not all that depends on it has been withdrawn", "election", e.name, "after", fleet.HandoverLimit)
		e.abandoned = true
		return standing
	}
	standing.Leaving = e.leaveBy != 0
	if !r.reached(e.until) {
		standing.Left = e.until - r.now
		if standing.Leading = !standing.Leaving; standing.Leading {
			standing.Term, standing.Clear = e.term, r.reached(e.clearAt)
		}
	}
	return standing
}
