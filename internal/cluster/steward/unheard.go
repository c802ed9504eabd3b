package steward

import (
	"context"
	"fmt"
	"time"

	"tend/internal/cluster/store"
)

// yieldIfUnreachable hands raft's leadership to a voter that follows it, but has lost its sign of life.
//
// Raft needs connections in one direction only, while every lease is renewed over one that is made to its leader.
// So a leader behind a firewall would keep its quorum, and let all seats and exports of the other nodes run out.
func (s *steward) yieldIfUnreachable(ctx context.Context, o observation) (yielded bool, err error) {
	before := s.unheard
	s.unheard = map[string]time.Time{}
	if !o.alive[store.AliveKey(s.Conn.Node())] {
		// The trouble is not in reaching this node.
		return false, nil
	}
	for name, p := range o.peers {
		if p.IsLearner || !p.node.MayVote() || !s.isUp(p) || o.alive[store.AliveKey(name)] {
			continue
		}
		since, known := before[name]
		if !known {
			since = time.Now()
		}
		if time.Since(since) < 3*s.timing.Request() {
			s.unheard[name] = since
			continue
		}
		s.Log.Warn("a voter cannot renew its leases, so it is to lead the voters; check that this node's two ports can be reached", "node", name)
		if err := s.Etcd.MoveLeader(ctx, uint64(s.Etcd.MemberID()), uint64(p.ID)); err != nil {
			return false, fmt.Errorf("hand over to %s: %w", name, err)
		}
		return true, nil
	}
	return false, nil
}
