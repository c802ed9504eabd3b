package membership

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"tend/internal/model/fleet"
)

// parse reads nodes such as "a:voter", "b:voter,lost" or "c:zone=x". The first leads.
func parse(voters int, text string) State {
	state := State{Voters: voters}
	for _, word := range strings.Fields(text) {
		name, traits, _ := strings.Cut(word, ":")
		node := Node{Name: name, Role: fleet.Client, Eligible: true}
		for trait := range strings.SplitSeq(traits, ",") {
			switch trait {
			case "voter", "learner":
				node.Role = fleet.Role(trait)
			case "down", "lost", "broken":
				node.Health = Health(slices.Index([]string{"up", "down", "lost", "broken"}, trait))
			case "barred":
				node.Eligible = false
			case "ready":
				node.CaughtUp = true
			default:
				node.Zone = strings.TrimPrefix(trait, "zone=")
			}
		}
		state.Nodes = append(state.Nodes, node)
	}
	state.Leader = state.Nodes[0].Name
	return state
}

func TestDecide(t *testing.T) {
	for _, c := range []struct {
		why    string
		voters int
		nodes  string
		want   Step
	}{
		{"two nodes have one voter", 3, "a:voter b", Step{}},
		{"a barred third does not count", 3, "a:voter b c:barred", Step{}},
		{"nor does a dead one", 3, "a:voter b c:down", Step{}},
		{"a third starts the growth", 3, "a:voter b c", Step{AddLearner, "b"}},
		{"a learner must catch up", 3, "a:voter b:learner c", Step{}},
		{"and is then promoted", 3, "a:voter b:learner,ready c", Step{Promote, "b"}},
		{"but not while it is silent", 3, "a:voter b:learner,ready,down c", Step{}},
		{"one that never starts is dropped", 3, "a:voter b:learner,lost c d", Step{Demote, "b"}},
		{"growth that stalls at two is taken back", 3, "a:voter b:voter c:down", Step{Demote, "b"}},
		{"a voter has its grace", 3, "a:voter b:voter c:voter,down d", Step{}},
		{"and then makes way", 3, "a:voter b:voter c:voter,lost d", Step{Demote, "c"}},
		{"for a successor", 3, "a:voter b:voter c:down d", Step{AddLearner, "d"}},
		{"with no successor it stays", 3, "a:voter b:voter c:voter,lost", Step{}},
		{"a learner that is not needed is dropped", 3, "a:voter b:voter c:voter d:learner", Step{Demote, "d"}},
		{"of five, a lost one goes", 5, "a:voter b:voter c:voter d:voter e:voter,lost", Step{Demote, "e"}},
		{"a broken voter goes at once", 3, "a:voter b:voter,broken c:voter", Step{Demote, "b"}},
		{"a leaver waits for its successor", 3, "a:voter b:voter,barred c:voter d", Step{AddLearner, "d"}},
		{"and for a quorum without it", 3, "a:voter b:voter,barred c:voter,down", Step{}},
		{"a leader hands over before it leaves", 3, "a:voter,barred b:voter c:voter", Step{HandOver, "b"}},
		{"the last voter is succeeded", 3, "a:voter,barred b", Step{AddLearner, "b"}},
		{"or else stays", 3, "a:voter,barred b:barred", Step{}},
		{"an empty zone is preferred", 3, "a:voter,zone=x b:zone=x c:zone=y", Step{AddLearner, "c"}},
		{"a crowded zone is relieved", 3, "a:voter,zone=x b:voter,zone=x c:voter,zone=y d:zone=z", Step{AddLearner, "d"}},
		{"by a voter that does not lead", 3, "a:voter,zone=x b:voter,zone=x c:voter,zone=y d:voter,zone=z", Step{Demote, "b"}},
		{"but not while one is down", 3, "a:voter,zone=x b:voter,zone=x c:voter,zone=y,down d:zone=z", Step{}},
		{"nothing is done without a quorum", 3, "a:voter b:voter,lost c:voter,lost d e", Step{}},
	} {
		if got := Decide(parse(c.voters, c.nodes)); got != c.want {
			t.Errorf("%s: %s gives %v, want %v", c.why, c.nodes, got, c.want)
		}
	}
}

// model is a cluster that takes the steps that it is told, and checks each.
type model struct {
	*testing.T
	State
	random  *rand.Rand
	history []string
}

func (m *model) require(holds bool, format string, args ...any) {
	m.Helper()
	if !holds {
		m.Fatalf("%s, aiming at %d, after:\n%s\nnow %+v", fmt.Sprintf(format, args...), m.Voters, strings.Join(m.history, "\n"), m.State)
	}
}

func (m *model) count(matches func(Node) bool) (n int) {
	for _, node := range m.Nodes {
		if matches(node) {
			n++
		}
	}
	return n
}

func isVoter(n Node) bool   { return n.Role == fleet.Voter }
func isLearner(n Node) bool { return n.Role == fleet.Learner }
func isUpVoter(n Node) bool { return isVoter(n) && n.Health == Up }
func isUsable(n Node) bool  { return n.Eligible && n.Health == Up }

// margin is how many more voters may fail. It is negative without a quorum.
func (m *model) margin() int { return m.count(isUpVoter) - m.count(isVoter)/2 - 1 }

func (m *model) step() (moved bool) {
	step, margin, voters := Decide(m.State), m.margin(), m.count(isVoter)
	if step.Action == Wait {
		return false
	}
	m.history = append(m.history, fmt.Sprintf("%+v -> %v", m.State, step))
	m.require(margin >= 0, "a step without a quorum")
	node := &m.Nodes[slices.IndexFunc(m.Nodes, func(n Node) bool { return n.Name == step.Node })]
	switch step.Action {
	case AddLearner:
		m.require(node.Role == fleet.Client && isUsable(*node) && m.count(isLearner) == 0, "a learner that is unfit, or a second one")
		node.Role, node.CaughtUp = fleet.Learner, false
	case Promote:
		m.require(isLearner(*node) && isUsable(*node) && node.CaughtUp, "the promotion of what is not a ready learner")
		node.Role = fleet.Voter
		m.require(m.margin() >= margin, "a promotion that lowers the margin")
	case Demote:
		m.require(node.Role != fleet.Client && node.Name != m.Leader, "the demotion of a client or the leader")
		healthy := isVoter(*node) && isUsable(*node)
		if node.Role = fleet.Client; node.Health == Broken {
			node.Health = Up
		}
		m.require(!healthy || m.margin() >= margin || voters > m.Voters, "a healthy voter let go at a cost in safety")
	case HandOver:
		m.require(isUpVoter(*node) && node.Eligible, "an heir that is unfit")
		m.Leader = node.Name
	}
	m.require(m.margin() >= 0, "the quorum is lost")
	return true
}

// disturb does anything, except to the leader's health: a leader that is down decides nothing.
func (m *model) disturb() {
	node := &m.Nodes[m.random.IntN(len(m.Nodes))]
	switch event := m.random.IntN(12); {
	case event < 2 && len(m.Nodes) < 10:
		m.Nodes = append(m.Nodes, Node{Name: fmt.Sprint("n", len(m.Nodes)), Role: fleet.Client, Eligible: m.random.IntN(5) > 0, Zone: fmt.Sprint(m.random.IntN(4))})
	case event < 5 && node.Name != m.Leader:
		node.Health = Health(m.random.IntN(4))
	case event == 5 && m.random.IntN(3) == 0:
		node.Eligible = false
	case event == 6 && m.random.IntN(4) == 0:
		m.Voters = 1 + 2*m.random.IntN(4)
	case event == 7 && isUpVoter(*node):
		m.Leader = node.Name
	case event > 7:
		node.Health, node.CaughtUp = Up, true
	}
}

// settle lets every grace run out, and takes steps until there are none.
func (m *model) settle() {
	for steps := 0; ; steps++ {
		m.require(steps < 80, "no end to the steps")
		for i := range m.Nodes {
			if m.Nodes[i].CaughtUp = true; m.Nodes[i].Health == Down {
				m.Nodes[i].Health = Lost
			}
		}
		if !m.step() {
			return
		}
	}
}

func (m *model) checkSettled() {
	usable, voters := m.count(isUsable), m.count(isVoter)
	if m.margin() < 0 || usable == 0 {
		return
	}
	m.require(m.count(isLearner) == 0, "a learner is left")
	m.require(m.count(func(n Node) bool { return isVoter(n) && !n.Eligible }) == 0, "a barred node votes")
	if usable == 2 && voters == 3 && m.Voters >= 3 && m.count(isUpVoter) == 2 {
		// The third is lost, and has no successor.
		return
	}
	want := min(m.Voters, usable-1+usable%2)
	m.require(voters == want && m.count(isUpVoter) == want, "%d voters, want %d that are up", voters, want)
	inZone := func(zone string) int { return m.count(func(n Node) bool { return isVoter(n) && n.Zone == zone }) }
	for _, voter := range m.Nodes {
		for _, client := range m.Nodes {
			m.require(!isVoter(voter) || isVoter(client) || !isUsable(client) || inZone(voter.Zone) <= inZone(client.Zone)+1,
				"%s should take the place of %s", client.Name, voter.Name)
		}
	}
}

func TestStepsAreSafeAndConverge(t *testing.T) {
	steps := 0
	for seed := range uint64(1500) {
		m := &model{T: t, State: parse(3, "n0:voter"), random: rand.New(rand.NewPCG(seed, 0))}
		for range 4 {
			for range 40 {
				if m.disturb(); m.random.IntN(2) == 0 {
					m.step()
				}
			}
			m.settle()
			m.checkSettled()
		}
		steps += len(m.history)
	}
	if steps < 10000 {
		t.Errorf("the model took only %d steps", steps)
	}
}
