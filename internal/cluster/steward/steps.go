package steward

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/types"
	raft "go.etcd.io/etcd/server/v3/etcdserver/api/membership"
	etcderrors "go.etcd.io/etcd/server/v3/etcdserver/errors"

	"tend/internal/cluster/membership"
	"tend/internal/cluster/registry"
	"tend/internal/cluster/store"
	"tend/internal/model/fleet"
)

const (
	mostSpares = 8
	// lagAllowed is how many entries a learner may be behind, in a store that is being written.
	lagAllowed = 100
	// firstRest is in election timeouts. It doubles with each failure, up to longestRest.
	firstRest   = 20
	longestRest = time.Hour
)

// rest keeps a node that failed as a learner or a voter from being chosen again at once.
type rest struct {
	length time.Duration
	until  time.Time
}

func raftURLs(address string) []string { return types.URLs{store.RaftURL(address)}.StringSlice() }

// readdress has raft use the addresses that the records have.
func (s *steward) readdress(ctx context.Context, o observation) (mended bool, err error) {
	for _, node := range o.nodes {
		p := o.peers[node.Name]
		if p == nil || slices.Equal(p.PeerURLs, raftURLs(node.Address)) {
			continue
		}
		_, err := s.Etcd.UpdateMember(ctx, raft.Member{ID: p.ID, RaftAttributes: raft.RaftAttributes{PeerURLs: raftURLs(node.Address), IsLearner: p.IsLearner}})
		if errors.Is(err, raft.ErrPeerURLexists) {
			// The member that had the address does not answer there, and the steps will replace it.
			continue
		}
		s.Log.Info("a voter has moved", "node", node.Name, "address", node.Address)
		return true, err
	}
	return false, nil
}

// mend has the records say what raft does. Raft hears of a move first, so that the directory tells when one is complete.
func (s *steward) mend(ctx context.Context, o observation) (mended bool, err error) {
	if mended, err := s.readdress(ctx, o); mended {
		return true, err
	}
	var directory store.Directory
	standings := map[string]registry.Standing{}
	for _, node := range o.nodes {
		standing := registry.Standing{Role: fleet.Client}
		if p := o.peers[node.Name]; p != nil {
			standing = registry.Standing{Role: p.role(), RaftID: uint64(p.ID)}
			directory.Peers = append(directory.Peers, store.Peer{Name: node.Name, Address: node.Address, Role: p.role(), Down: s.isDown(o, p)})
		} else if node.MayVote() && len(directory.Spares) < mostSpares {
			directory.Spares = append(directory.Spares, node.Address)
		}
		if standing != (registry.Standing{Role: node.Role, RaftID: node.RaftID}) {
			standings[node.Name] = standing
		}
	}
	if len(standings) > 0 || !reflect.DeepEqual(directory, o.charter.Directory) {
		return true, s.Registry.Mirror(ctx, directory, standings)
	}
	for _, node := range o.nodes {
		if o.peers[node.Name] == nil && node.Leaving {
			s.Log.Info("removing a member", "node", node.Name)
			return true, s.dismiss(ctx, node)
		}
	}
	return false, nil
}

// isDown lets a short silence pass, since every node hears of each change. A new leader starts from what the last one said.
func (s *steward) isDown(o observation, p *peer) bool {
	was := slices.ContainsFunc(o.charter.Directory.Peers, func(peer store.Peer) bool { return peer.Name == p.Name && peer.Down })
	return !s.isUp(p) && !p.IsLearner && (was || time.Since(s.heard[uint64(p.ID)]) > s.timing.Probe())
}

// dismiss looks again, since the node may be gone already, and another may have its name.
func (s *steward) dismiss(ctx context.Context, node store.Node) error {
	if now, _, err := s.Registry.Node(ctx, node.Name); err != nil || now.Serial != node.Serial {
		return err
	}
	return s.Registry.Dismiss(ctx, node.Name)
}

func (s *steward) step(ctx context.Context, o observation) (busy bool, err error) {
	state := s.state(o)
	step := membership.Decide(state)
	// A request from a member that has lost the lead would be passed on to the new leader, which has its own view.
	if step.Action == membership.Wait || !s.leads() {
		return slices.ContainsFunc(state.Nodes, func(node membership.Node) bool { return node.Role == fleet.Learner }), nil
	}
	switch p := o.peers[step.Node]; step.Action {
	case membership.AddLearner:
		node := o.nodes[slices.IndexFunc(o.nodes, func(node store.Node) bool { return node.Name == step.Node })]
		if _, err = s.Etcd.AddMember(ctx, raft.Member{
			ID: types.ID(rand.Uint64() | 1), Attributes: raft.Attributes{Name: node.Name},
			RaftAttributes: raft.RaftAttributes{PeerURLs: raftURLs(node.Address), IsLearner: true},
		}); errors.Is(err, raft.ErrPeerURLexists) {
			s.rest(node.Name)
		}
	case membership.Promote:
		if _, err = s.Etcd.PromoteMember(ctx, uint64(p.ID)); errors.Is(err, etcderrors.ErrLearnerNotReady) {
			return true, nil
		}
		delete(s.resting, step.Node)
	case membership.Demote:
		if health := s.health(o, p); p.IsLearner && health >= membership.Lost {
			s.Log.Warn("a node could not be made a voter; see its log, and check that its two ports can be reached", "node", step.Node, "next_try_in", s.rest(step.Node))
		} else if health == membership.Lost {
			// It may still count as alive, and would be the first choice to succeed itself.
			s.rest(step.Node)
		}
		_, err = s.Etcd.RemoveMember(ctx, uint64(p.ID))
	case membership.HandOver:
		err = s.Etcd.MoveLeader(ctx, uint64(s.Etcd.MemberID()), uint64(p.ID))
	}
	if err != nil {
		return false, fmt.Errorf("%s %s: %w", step.Action, step.Node, err)
	}
	s.Log.Info("changed the voters", "step", string(step.Action), "node", step.Node)
	return true, nil
}

func (s *steward) rest(name string) time.Duration {
	length := min(max(2*s.resting[name].length, firstRest*s.timing.Election()), longestRest)
	s.resting[name] = rest{length, time.Now().Add(length)}
	return length
}
