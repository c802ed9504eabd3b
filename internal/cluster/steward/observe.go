package steward

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	raft "go.etcd.io/etcd/server/v3/etcdserver/api/membership"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"tend/internal/cluster/membership"
	"tend/internal/cluster/store"
	"tend/internal/model/fleet"
)

const (
	// zoneLabel is the label that voters are spread over.
	zoneLabel = "zone"
	// startPatience is how many election timeouts a learner gets to answer, and catchUpPatience to catch up.
	startPatience   = 60
	catchUpPatience = 1200
)

// peer is a member of raft.
type peer struct {
	*raft.Member
	// node is zero if the member has no record.
	node store.Node
	// status is nil if the member did not answer at its recorded address.
	status *pb.StatusResponse
}

func (p *peer) role() fleet.Role {
	if p.IsLearner {
		return fleet.Learner
	}
	return fleet.Voter
}

type observation struct {
	nodes   []store.Node
	alive   map[string]bool
	charter store.Charter
	peers   map[string]*peer
	// committed is raft's index before the members were asked for theirs.
	committed uint64
}

func (s *steward) observe(ctx context.Context) (o observation, known bool) {
	if o.nodes, o.alive, o.charter, known = s.records.snapshot(); !known {
		return o, false
	}
	o.peers, o.committed = map[string]*peer{}, s.Etcd.CommittedIndex()
	for _, member := range s.Etcd.Cluster().Members() {
		o.peers[member.Name] = &peer{Member: member}
	}
	var recorded []*peer
	for _, node := range o.nodes {
		if p := o.peers[node.Name]; p != nil {
			p.node, recorded = node, append(recorded, p)
		}
	}
	s.probe(ctx, recorded)
	s.noteTimes(o)
	return o, true
}

// probe asks the peers for their status, and keeps only the connections that are worth using again.
func (s *steward) probe(ctx context.Context, peers []*peer) {
	ctx, cancel := context.WithTimeout(ctx, s.timing.Request())
	defer cancel()
	var probes sync.WaitGroup
	kept := make([]string, len(peers))
	for i, p := range peers {
		client, err := s.maintenance(p.node.Address)
		if err != nil {
			continue
		}
		probes.Go(func() {
			answer, err := client.Status(ctx, &pb.StatusRequest{})
			if err == nil && answer.Header.MemberId == uint64(p.ID) {
				p.status = answer
			}
			// Once a long partition has healed, TCP may wait two more minutes before it tries a silent connection again.
			if status.Code(err) != codes.DeadlineExceeded {
				kept[i] = p.node.Address
			}
		})
	}
	probes.Wait()
	s.hangUp(kept)
}

func (s *steward) maintenance(address string) (pb.MaintenanceClient, error) {
	if s.clients[address] == nil {
		client, err := s.Dial(address)
		if err != nil {
			return nil, err
		}
		s.clients[address] = client
	}
	return pb.NewMaintenanceClient(s.clients[address].ActiveConnection()), nil
}

func (s *steward) hangUp(except []string) {
	for address, client := range s.clients {
		if !slices.Contains(except, address) {
			client.Close()
			delete(s.clients, address)
		}
	}
}

func (s *steward) isUp(p *peer) bool {
	return p.status != nil && p.status.Leader == uint64(s.Etcd.MemberID())
}

func (s *steward) noteTimes(o observation) {
	now, present := time.Now(), map[uint64]bool{}
	for _, p := range o.peers {
		id := uint64(p.ID)
		if present[id] = true; s.seen[id].IsZero() {
			s.seen[id], s.heard[id] = now, now
		}
		if s.isUp(p) {
			s.heard[id] = now
		} else if client := s.clients[p.node.Address]; client != nil {
			client.ActiveConnection().ResetConnectBackoff()
		}
	}
	maps.DeleteFunc(s.resting, func(name string, _ rest) bool {
		return !slices.ContainsFunc(o.nodes, func(node store.Node) bool { return node.Name == name })
	})
	for _, times := range []map[uint64]time.Time{s.seen, s.heard} {
		maps.DeleteFunc(times, func(id uint64, _ time.Time) bool { return !present[id] })
	}
}

func (s *steward) health(o observation, p *peer) membership.Health {
	id, grace := uint64(p.ID), o.charter.Settings.VoterGrace
	silent := time.Since(s.heard[id])
	switch {
	case p.node.Unfit == id:
		return membership.Broken
	case p.IsLearner && (!o.alive[store.AliveKey(p.Name)] || time.Since(s.seen[id]) > catchUpPatience*s.timing.Election()):
		return membership.Lost
	case s.isUp(p):
		return membership.Up
	case p.IsLearner && silent > startPatience*s.timing.Election(), !p.IsLearner && grace != fleet.Never && silent > time.Duration(grace):
		return membership.Lost
	}
	return membership.Down
}

func (s *steward) state(o observation) membership.State {
	state := membership.State{Leader: s.Conn.Node(), Voters: o.charter.Settings.Voters}
	for _, node := range o.nodes {
		seen := membership.Node{Name: node.Name, Zone: node.Labels[zoneLabel], Role: fleet.Client, Eligible: node.MayVote()}
		if p := o.peers[node.Name]; p != nil {
			seen.Role, seen.Health = p.role(), s.health(o, p)
			seen.CaughtUp = p.status != nil && p.status.RaftAppliedIndex+lagAllowed >= o.committed
		} else if !o.alive[store.AliveKey(node.Name)] || time.Now().Before(s.resting[node.Name].until) {
			seen.Health = membership.Down
		}
		state.Nodes = append(state.Nodes, seen)
	}
	// A member without a record was removed just as it was added.
	for name, p := range o.peers {
		if p.node.Name == "" {
			state.Nodes = append(state.Nodes, membership.Node{Name: name, Role: p.role(), Health: membership.Lost})
		}
	}
	return state
}
