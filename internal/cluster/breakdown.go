package cluster

import (
	"errors"
	"slices"
	"strings"
	"syscall"
	"time"

	"tend/internal/cluster/store"
	"tend/internal/cluster/voter"
	"tend/internal/model/fleet"
)

// breakdowns follows a member of the store through its fatal errors, for the case that no quorum of others is there to replace it.
type breakdowns struct {
	// dir has the member's data.
	dir string
	// streak counts those with no hour of service between them, and doublings is how often the last one's rest is doubled.
	streak, doublings int
	// unreclaimed is set until the next member can have the files, and room.
	unreclaimed bool
}

// mostRefills is how often in a streak a disk may fill up before that too lengthens the rest.
const mostRefills = 8

// note doubles the rest each time, since a breakdown can leave some memory taken. After a full disk, reclaim waits for room instead.
func (b *breakdowns) note(err error, served time.Duration) {
	if served > time.Hour {
		b.streak = 0
	}
	if !errors.Is(err, voter.ErrDamaged) {
		return
	}
	b.unreclaimed, b.streak = true, b.streak+1
	free := 1
	// etcd passes on only the words of some causes.
	if strings.Contains(err.Error(), syscall.ENOSPC.Error()) {
		free = mostRefills
	}
	b.doublings = min(max(b.streak-free, 0), 16)
}

// reclaim comes before each start.
func (b *breakdowns) reclaim(dir string) (err error) {
	if dir != b.dir {
		*b = breakdowns{dir: dir}
	}
	if b.unreclaimed {
		err = voter.Reclaim(dir)
		b.unreclaimed = err != nil
	}
	return err
}

// rest gives other voters the time to take the member out of raft.
func (b *breakdowns) rest(d dossier) time.Duration {
	first := 5 * time.Second
	if slices.ContainsFunc(d.Charter.Directory.Peers, func(p store.Peer) bool { return p.Role == fleet.Voter && p.Name != d.Node.Name }) {
		first = time.Minute
	}
	return first << b.doublings
}
