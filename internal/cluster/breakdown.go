package cluster

import (
	"errors"
	"slices"
	"time"

	"tend/internal/cluster/store"
	"tend/internal/cluster/voter"
	"tend/internal/model/fleet"
)

// breakdowns follows a member of the store through its fatal errors, for the case that no quorum of others is there to replace it.
type breakdowns struct {
	raftID uint64
	// streak counts those with no hour of service between them.
	streak int
	// unreclaimed is set while the last member may have the files locked.
	unreclaimed bool
}

func (b *breakdowns) note(raftID uint64, err error, served time.Duration) {
	if raftID != b.raftID || served > time.Hour {
		b.raftID, b.streak = raftID, 0
	}
	if errors.Is(err, voter.ErrDamaged) {
		b.streak, b.unreclaimed = b.streak+1, true
	}
}

func (b *breakdowns) reclaim(dir string) (err error) {
	if b.unreclaimed {
		err = voter.Reclaim(dir)
		b.unreclaimed = err != nil
	}
	return err
}

// restAfter gives other voters the time to take the member out of raft. That doubles, since each breakdown
// leaves memory and disk space taken. But room on a disk that had none is reason enough to try again.
func (m *member) restAfter(b breakdowns, d dossier, cause error) {
	dir, first := m.home.storeDir(d.Node.RaftID), 5*time.Second
	if slices.ContainsFunc(d.Charter.Directory.Peers, func(p store.Peer) bool { return p.Role == fleet.Voter && p.Name != d.Node.Name }) {
		first = time.Minute
	}
	wasFull := voter.RoomToRestart(dir) != nil
	m.giveUp(d, cause, first)
	for range 1<<min(b.streak-1, 16) - 1 {
		if wasFull && voter.RoomToRestart(dir) == nil || !m.staysMember(d.Node.RaftID, first) {
			return
		}
	}
}
