package seats

import (
	"strconv"

	"tend/internal/cluster/store"
	"tend/internal/model/fleet"
)

// campaign brings this node's ticket in line with what it wants, and says where that leaves it.
func (s *Seats) campaign(r *round, e *election) (standing fleet.Leadership) {
	keys, wants := s.seatKeys, s.wants(e)
	q := keys.queues[e.name]
	front := q.front()
	key := store.Own{Class: seatClass, Subject: e.name, Node: s.config.Node, Name: strconv.FormatInt(int64(s.lease.id), 16)}.Key()
	mine, queued := q.find(key)
	queued = queued && keys.epoch == s.lease.epoch
	proven, term := s.lease.isProven(r, keys), keys.epoch.Base+mine.created

	if !queued || term != e.term {
		e.seat = seat{}
	}
	// Until it is given up a ticket only ever moves up, so a ledger that lags is safe: the proof shows that the ticket is still there.
	spent := queued && term == e.spent
	if e.until = 0; queued && !spent && front.has(mine) {
		e.until, r.seated = s.lease.provenUntil(mine.RaftTerm), true
	}
	if e.term == 0 && wants && e.until > r.now {
		e.term, e.clearAt = term, keys.clearAt(e.name)
	}
	if e.term != 0 {
		standing = s.judge(r, e)
	}

	wanted := claim{Room: e.candidacy.Seats, RaftTerm: s.lease.raftTerm, ProofMillis: uint32(s.pace.proof.Milliseconds())}
	if standing.Leaving {
		wanted.Room = mine.Room
	}
	switch stays := standing.Leaving || wants && !spent && !e.vacated && !e.abandoned && !mine.Vacated; {
	case stays && proven && mine.claim != wanted:
		s.put(keys, mine, wanted, s.lease.id)
	case stays && proven:
		s.evict(r, front)
	case stays || !queued:
	case mine.Vacated || e.abandoned:
		s.remove(keys, mine)
	default:
		e.spent = term
		s.put(keys, mine, claim{Vacated: true}, s.lease.id)
	}
	// A ticket whose write is under way may yet appear.
	r.needsLease = r.needsLease || wants || queued || keys.writing[key]
	e.queued, e.settled = queued, keys.known && (!wants || queued && proven)
	standing.Leaders, standing.Unproven = front.nodes(), !proven && (wants || queued)
	return standing
}

// evict removes the leaders that died with the raft leader. A new raft leader starts every lease afresh,
// which would keep their seats empty for a second more. But a renewal in a new raft term proves a seat only once
// the ticket names that term. So the proofs of a ticket that still names an older one were all sent before this node
// saw the new term, and end no later than their length after that.
func (s *Seats) evict(r *round, front queue) {
	for _, t := range front {
		if t.ProofMillis > 0 && t.RaftTerm < s.lease.raftTerm && r.reached(s.lease.raftTermAt+t.proof()+s.pace.slack) {
			s.remove(s.seatKeys, t)
		}
	}
}

// predict is for a node that only looks. It leads if its daemon does, and a lone one if it would.
func (s *Seats) predict(e *election) (standing fleet.Leadership) {
	e.settled = s.seatKeys.known
	front := s.seatKeys.queues[e.name].front()
	standing.Leaders, standing.Unproven = front.nodes(), !s.isLone() && !s.seatKeys.known
	if !e.candidacy.Eligible {
		return standing
	}
	for _, t := range front {
		if t.node == s.config.Node {
			standing.Term = s.seatKeys.epoch.Base + t.created
		}
	}
	if s.isLone() {
		standing.Leaders, standing.Term = []string{s.config.Node}, max(s.lastLoneTerm(), 1)
	}
	if standing.Term != 0 {
		e.until = forever
		standing.Leading, standing.Clear, standing.Left = true, true, forever
	}
	return standing
}
