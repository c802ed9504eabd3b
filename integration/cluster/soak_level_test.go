//go:build system

package cluster

import (
	"errors"
	"fmt"
	"syscall"
	"time"

	"tend/internal/model/deploy"
)

const (
	// calmTime outlasts a connection that a partition broke, a topic that is no longer posted on, and the time between two collections of garbage.
	calmTime = 130 * time.Second
	// keptJournals is how many rollouts a node can take back.
	keptJournals = 8
)

// allowances say how far each gauge may rise: by an amount, and a share of what it was. What grows steadily from nothing doubles.
var allowances = [gaugeCount]struct {
	name          string
	amount, share float64
}{
	// A voter keeps up to two idle connections to the leader for its clients' leases, and both ends count.
	// Over all nodes these allow about 21 and 10, which is less than one for each round, and for each swap.
	goroutines:  {"goroutines", 4, 0.025},
	descriptors: {"descriptors", 2, 0.05},
	watches:     {"watches", 0, 0},
	// Raft has between one and three thousand entries in memory.
	liveHeap:      {"heap-MB", 0.5, 0.2},
	privateMemory: {"private-MB", 2, 0.2},
	// The file is as large as the busiest ten minutes of changes have made it.
	database: {"database-MB", 0, 0.15},
	raftLog:  {"raft-log-MB", 1, 0},
	// They have the record of decisions, which is far from its limit.
	snapshots:    {"snapshots-MB", 0, 0.4},
	otherState:   {"other-state-MB", 0.1, 0},
	stateEntries: {"state-entries", 5, 0},
}

func compare(node string, early, late reading, gauges ...gauge) error {
	var rises []error
	for _, g := range gauges {
		if a := allowances[g]; late[g] > early[g]+a.amount+early[g]*a.share {
			rises = append(rises, fmt.Errorf("on %s, %s rose from %.4g to %.4g", node, a.name, early[g], late[g]))
		}
	}
	return errors.Join(rises...)
}

// level is how the cluster stands at rest.
type level struct {
	nodes map[*node]reading
	store holdings
}

// level gives the nodes the same parts each time, lets them come to rest, and takes the least of a few readings.
func (s *soak) level() level {
	s.Helper()
	for range keptJournals {
		s.wantRun(s.release(), deploy.Applied, "")
	}
	for leader := s.raftLeader(); leader != s.steady; leader = s.raftLeader() {
		s.suspend(leader)
		s.await(func() error {
			if s.raftLeader() == leader {
				return fmt.Errorf("%s has no successor", leader.name)
			}
			return nil
		})
		s.recover()
	}
	s.awaitRest()
	time.Sleep(calmTime)
	s.narrate("at rest, with raft led by", s.raftLeader())
	levels := map[*node]reading{}
	for _, n := range s.all(s.guest) {
		least := n.gauge()
		for range 4 {
			time.Sleep(300 * time.Millisecond)
			for g, value := range n.gauge() {
				least[g] = min(least[g], value)
			}
		}
		levels[n] = least
		s.narrate(least.String(), n)
	}
	held := s.steady.holdings()
	s.narrate(held.String())
	return level{levels, held}
}

// judgeLevels adds up the processes' gauges, since the client's connection, and all that serves it, may be with any voter.
func (s *soak) judgeLevels(first, second level) {
	s.Helper()
	early, late := first.nodes, second.nodes
	ofProcess := []gauge{goroutines, descriptors, watches, liveHeap, privateMemory}
	var earlySum, lateSum reading
	var rises []error
	for n := range early {
		for _, g := range ofProcess {
			earlySum[g], lateSum[g] = earlySum[g]+early[n][g], lateSum[g]+late[n][g]
		}
		rises = append(rises, compare(n.name, early[n], late[n], database, raftLog, otherState, stateEntries))
	}
	if err := errors.Join(append(rises,
		first.store.compare(second.store),
		compare("all nodes", earlySum, lateSum, ofProcess...),
		compare(s.client.name, early[s.client], late[s.client], ofProcess...),
		// The others take them only while they stand in as coordinator, and so have yet to fill their shelves.
		compare(s.steady.name, early[s.steady], late[s.steady], snapshots),
	)...); err != nil {
		s.Error(err)
	}
	if s.Failed() {
		// Their stacks, in the logs that -artifacts keeps, tell what has piled up.
		for _, n := range s.spared {
			n.signal(syscall.SIGQUIT)
			_ = n.awaitExit()
		}
		s.FailNow()
	}
}
