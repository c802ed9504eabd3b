//go:build system

package cluster

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

var (
	firstSeed = flag.Uint64("faults.seed", 1, "the first seed of TestRandomFaults")
	seedCount = flag.Uint64("faults.seeds", 1, "how many seeds TestRandomFaults runs")
	stepCount = flag.Int("faults.steps", 12, "how many faults each seed has")
)

const (
	fewestMembers = 4
	mostMembers   = 6
	// stepsPerRound is how many faults pile up before the cluster must recover.
	stepsPerRound = 7
	// longestPause outlasts a seat's lease, and a voter's grace.
	longestPause = 4 * time.Second
)

func TestRandomFaults(t *testing.T) {
	t.Parallel()
	for seed := *firstSeed; seed < *firstSeed+*seedCount; seed++ {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			t.Parallel()
			newTrial(t, 2, "2s").run(func(tr *trial) {
				s := schedule{trial: tr, random: rand.New(rand.NewPCG(seed, 0)), most: mostMembers}
				for step := range *stepCount {
					if step > 0 && step%stepsPerRound == 0 {
						s.turnOver()
					}
					s.step()
				}
			})
		})
	}
}

// schedule draws faults. A seed fixes the draws, though not who leads when they strike.
type schedule struct {
	*trial
	random *rand.Rand
	// most is the number of members at which no more join.
	most int
	// spared nodes are frozen and cut off like any other, but their daemons never end.
	spared []*node
}

type fault struct {
	name   string
	strike func(victim *node, side, rest []*node)
}

func (s schedule) faults() []fault {
	// One that does not apply to the first node in line strikes the next to which it does.
	onNode := func(name string, applies func(*node) bool, strike func(*node)) fault {
		return fault{name, func(_ *node, side, rest []*node) {
			order := slices.Concat(side, rest)
			if i := slices.IndexFunc(order, applies); i >= 0 {
				strike(order[i])
			}
		}}
	}
	always := func(*node) bool { return true }
	awake := func(n *node) bool { return n.isRunning() && !n.frozen }
	mortal := func(n *node) bool { return n.isRunning() && !slices.Contains(s.spared, n) }
	settled := func(n *node) bool { return mortal(n) && awake(n) && !slices.Contains(s.newcomers, n) }
	return []fault{
		onNode("kill", mortal, s.crash),
		onNode("stop", settled, (*node).stop),
		onNode("freeze", awake, s.suspend),
		onNode("kill and restart", mortal, func(n *node) { s.crash(n); s.revive(n) }),
		onNode("restart", settled, (*node).restart),
		onNode("revive all", always, func(*node) { s.revive(s.all()...) }),
		onNode("revive all and heal", always, func(*node) { s.revive(s.all()...); s.heal() }),
		onNode("heal", always, func(*node) { s.heal() }),
		onNode("join", func(*node) bool { return len(s.all()) < s.most }, func(*node) { s.admit() }),
		onNode("waver", always, func(*node) { s.waver() }),
		{"isolate", func(n *node, _, _ []*node) { s.sever(only(n), s.all(n)) }},
		{"cut a link", func(n *node, _, rest []*node) { s.sever(only(n), rest[:1]) }},
		{"split", func(_ *node, side, rest []*node) { s.sever(side, rest) }},
		{"mute", func(_ *node, side, rest []*node) { s.mute(side, rest) }},
		{"firewall", func(_ *node, side, rest []*node) { s.shutOut(rest, side, port, raftPort) }},
	}
}

// step edits some programs, strikes, and lets that take effect for a while.
func (s schedule) step() {
	s.Helper()
	order, faults := s.lineUp(), s.faults()
	f, cut := faults[s.random.IntN(len(faults))], 1+s.random.IntN(2)
	s.edit(s.lineUp()[:s.random.IntN(3)]...)
	s.narrate(fmt.Sprintf("%s, with the first %d on one side:", f.name, cut), order...)
	f.strike(order[0], order[:cut], order[cut:])
	// Most pauses are short, so that faults also land while the last is being dealt with.
	share := s.random.Float64()
	time.Sleep(time.Duration(share * share * float64(longestPause)))
	s.awaitRepairs()
}

// waver has members leave the elections and stand again, faster than they can hear of it.
func (s schedule) waver() {
	s.Helper()
	members := s.all()
	for range 10 {
		barred := slices.DeleteFunc(slices.Clone(members), func(*node) bool { return s.random.IntN(3) == 0 })
		for _, change := range []func(*node){func(n *node) { n.write("barred", "") }, func(n *node) { n.remove("barred") }} {
			for _, n := range barred {
				change(n)
			}
			time.Sleep(time.Duration(s.random.IntN(40)) * time.Millisecond)
		}
	}
}

// lineUp shuffles the members, and more often than not puts a leader first.
func (s schedule) lineUp() []*node {
	order := s.all()
	s.random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	favoured := [][]*node{nil, only(s.raftLeader()), seated("one", order)}[s.random.IntN(3)]
	if i := slices.IndexFunc(order, func(n *node) bool { return slices.Contains(favoured, n) }); i > 0 {
		order[0], order[i] = order[i], order[0]
	}
	return order
}

// turnOver has the cluster recover, and then lose a member. The next faults strike while it is being replaced.
func (s schedule) turnOver() {
	s.Helper()
	s.recover()
	n, leaves := s.lineUp()[0], s.random.IntN(2) == 0
	stays := slices.DeleteFunc(s.voters(), func(voter *node) bool { return voter == n })[0]
	s.ticket = stays.token("--uses", "100")
	switch {
	case len(s.all()) <= fewestMembers:
	case leaves:
		s.narrate("leave", n)
		s.dismiss(n, n, "cluster", "leave")
		n.stop()
	default:
		s.narrate("kill and remove", n)
		s.crash(n)
		s.dismiss(n, stays, "cluster", "remove", n.name)
	}
}
