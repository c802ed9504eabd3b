package cluster

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"tend/internal/model/fleet"
)

func (a admin) Members(ctx context.Context) (fleet.Census, error) {
	census, err := a.census(ctx)
	for i, member := range census.Members {
		if member.Labels == nil {
			// JSON would spell it as null.
			census.Members[i].Labels = map[string]string{}
		}
	}
	return census, err
}

func (a admin) census(ctx context.Context) (fleet.Census, error) {
	if a.member == nil {
		members, _ := a.board.Roster().Members()
		return fleet.Census{Members: members}, nil
	}
	d, err := a.present()
	if err != nil {
		return fleet.Census{}, err
	}
	asking, cancel := context.WithTimeout(ctx, 2*a.member.conn.Timing().Request())
	defer cancel()
	if members, err := a.member.registry.Members(asking); err == nil {
		return fleet.Census{Members: members}, nil
	}
	members, known := a.board.Roster().Members()
	if !known {
		members = d.knownMembers()
	}
	a.member.callRoll(ctx, members)
	return fleet.Census{Members: members, Stale: true}, nil
}

// knownMembers gives the node itself, and the voters and learners.
func (d dossier) knownMembers() []fleet.Member {
	members := []fleet.Member{d.Node.Member(true)}
	for _, peer := range d.Charter.Directory.Peers {
		if peer.Name != d.Node.Name {
			members = append(members, fleet.Member{Name: peer.Name, Role: peer.Role, Address: peer.Address})
		}
	}
	slices.SortFunc(members, func(a, b fleet.Member) int { return cmp.Compare(a.Name, b.Name) })
	return members
}

// callRoll asks each voter and learner whether it is there. The last that a quorum said is of no use: those that ended it were alive then.
func (m *member) callRoll(ctx context.Context, members []fleet.Member) {
	var asking sync.WaitGroup
	for i, member := range members {
		if member.Role != fleet.Client {
			asking.Go(func() {
				_, err := m.positionAt(ctx, member.Address)
				members[i].Alive = err == nil
			})
		}
	}
	asking.Wait()
}
