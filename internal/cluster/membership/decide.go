// Package membership decides who votes. It has no clock and does no I/O.
package membership

import (
	"cmp"
	"slices"

	"tend/internal/model/fleet"
)

// Health is how a node is doing.
type Health int

// The healths.
const (
	// Up is a client that is alive, or a voter or learner that answers and follows the leader.
	Up Health = iota
	// Down is not up, but may soon be.
	Down
	// Lost has been down for too long.
	Lost
	// Broken has given up its copy of the store, and can start afresh.
	Broken
)

// Node is what is observed of a node.
type Node struct {
	Name, Zone string
	Role       fleet.Role
	Health     Health
	// Eligible is clear for a node that is barred from voting, has no address, or is leaving.
	Eligible bool
	// CaughtUp is for a learner.
	CaughtUp bool
}

// State is what the raft leader observes.
type State struct {
	// Nodes are in order of seniority, which settles ties.
	Nodes  []Node
	Leader string
	// Voters is the number that is aimed at. It is odd.
	Voters int
}

// Action is a sort of step.
type Action string

// The actions.
const (
	Wait       Action = ""
	AddLearner Action = "add learner"
	Promote    Action = "promote"
	// Demote takes a voter or a learner out of raft.
	Demote   Action = "demote"
	HandOver Action = "hand over"
)

// Step is one change.
type Step struct {
	Action Action
	Node   string
}

// Decide gives the one step to take next. After any step, the voters that are up are a quorum.
func Decide(state State) Step {
	v := survey(state)
	if !v.hasQuorumWithout(nil) {
		return Step{}
	}
	for i, learner := range v.learners {
		if i > 0 || !learner.Eligible || learner.Health >= Lost || !v.wants(learner) {
			return Step{Demote, learner.Name}
		}
	}
	// A voter that does not work goes before its successor comes. That costs no safety, and
	// etcd would have a new learner wait for it, or for its name to resolve, before starting.
	succeeded := len(v.learners)+len(v.candidates) > 0
	for _, voter := range v.voters {
		if voter.Health == Broken || voter.Health != Up && !voter.Eligible || voter.Health == Lost && (succeeded || v.canSpare()) {
			return Step{Demote, voter.Name}
		}
	}
	if len(v.learners) > 0 && v.learners[0].Health == Up && v.learners[0].CaughtUp {
		return Step{Promote, v.learners[0].Name}
	}
	if len(v.learners) > 0 {
		return Step{}
	}
	if len(v.candidates) > 0 {
		if best := slices.MinFunc(v.candidates, func(a, b Node) int { return cmp.Compare(v.zones[a.Zone], v.zones[b.Zone]) }); v.wants(best) {
			return Step{AddLearner, best.Name}
		}
	}
	return v.shrink()
}

type view struct {
	leader                       string
	voters, learners, candidates []Node
	// staying are the voters that count towards target, and zones counts them by zone.
	staying []Node
	zones   map[string]int
	target  int
	aim     int
}

func survey(state State) view {
	v := view{leader: state.Leader, zones: map[string]int{}, aim: state.Voters}
	usable := 0
	for _, node := range state.Nodes {
		counts := node.Eligible && node.Health <= Down
		switch node.Role {
		case fleet.Voter:
			if v.voters = append(v.voters, node); counts {
				v.staying = append(v.staying, node)
				v.zones[node.Zone]++
			}
		case fleet.Learner:
			v.learners = append(v.learners, node)
		default:
			if counts = counts && node.Health == Up; counts {
				v.candidates = append(v.candidates, node)
			}
		}
		if counts {
			usable++
		}
	}
	// An even number of voters survives no more failures than one fewer does, and has more that can fail.
	v.target = max(1, min(state.Voters, usable-1+usable%2))
	return v
}

// wants reports whether a node should join the voters: to make up their number, or to spread them better.
func (v view) wants(node Node) bool {
	if len(v.staying) != v.target {
		return len(v.staying) < v.target
	}
	return v.allUp() && len(v.voters) == len(v.staying) &&
		slices.ContainsFunc(v.staying, func(voter Node) bool { return v.zones[voter.Zone] > v.zones[node.Zone]+1 })
}

func (v view) allUp() bool {
	return !slices.ContainsFunc(v.voters, func(voter Node) bool { return voter.Health != Up })
}

// canSpare reports whether a lost voter goes without a successor. One of three stays, since two are no better, and it may come back.
func (v view) canSpare() bool {
	eligible := 0
	for _, voter := range v.voters {
		if voter.Eligible {
			eligible++
		}
	}
	return eligible != 3 || v.aim < 3
}

func (v view) hasQuorumWithout(gone *Node) bool {
	total, up := 0, 0
	for _, voter := range v.voters {
		if gone == nil || voter.Name != gone.Name {
			if total++; voter.Health == Up {
				up++
			}
		}
	}
	return 2*up > total
}

// shrink lets go of a voter that must leave, or that is one too many.
func (v view) shrink() Step {
	var leavers []Node
	for _, voter := range v.voters {
		if !voter.Eligible {
			leavers = append(leavers, voter)
		}
	}
	if len(leavers) == 0 && len(v.staying) > v.target && len(v.staying) == len(v.voters) {
		leavers = slices.Clone(v.staying)
		slices.Reverse(leavers)
	}
	if len(leavers) == 0 {
		return Step{}
	}
	leaver := slices.MaxFunc(leavers, func(a, b Node) int {
		return cmp.Or(cmp.Compare(a.Health, b.Health), cmp.Compare(v.zones[a.Zone], v.zones[b.Zone]), cmp.Compare(v.rank(b), v.rank(a)))
	})
	// While a voter is down, one that works is let go only because it must.
	if !v.hasQuorumWithout(&leaver) || leaver.Eligible && leaver.Health == Up && !v.allUp() {
		return Step{}
	}
	if leaver.Name != v.leader {
		return Step{Demote, leaver.Name}
	}
	for _, heir := range v.staying {
		if heir.Health == Up && heir.Name != v.leader {
			return Step{HandOver, heir.Name}
		}
	}
	return Step{}
}

func (v view) rank(node Node) int {
	if node.Name == v.leader {
		return 1
	}
	return 0
}
