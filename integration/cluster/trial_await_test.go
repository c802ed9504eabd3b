//go:build system

package cluster

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"tend/integration/internal/rig"
	"tend/internal/model/fleet"
)

// recover ends all faults, and waits until the members are one healthy cluster that has every export and no other.
func (tr *trial) recover() {
	tr.Helper()
	tr.narrate("recover")
	tr.heal()
	all := tr.all()
	tr.revive(all...)
	tr.awaitServed(all...)
	tr.await(func() error {
		roster := all[0].roster()
		if strings.Count(roster, ":true") != len(all) || strings.Count(roster, ":voter:") != 3 || strings.Count(roster, ":client:") != len(all)-3 {
			return fmt.Errorf("the roster of %s is %q", all[0].name, roster)
		}
		for _, n := range all {
			if files, err := os.ReadDir(n.path(inFolder)); err != nil || len(files) != 2*len(all) || n.roster() != roster {
				return errors.Join(fmt.Errorf("%s has the files %v, and the roster %q", n.name, files, n.roster()), err)
			}
		}
		return nil
	})
	tr.newcomers = nil
}

func (n *node) roster() string {
	text, _ := os.ReadFile(n.path("roster"))
	return string(text)
}

// awaitServed waits until some nodes can do all that a cluster is for: they fill the seats, and see one another's changes.
func (tr *trial) awaitServed(nodes ...*node) {
	tr.Helper()
	tr.edit(nodes...)
	tr.awaitCollected(nodes, nodes)
	tr.awaitSeated(nodes...)
	tr.awaitRepairs()
}

func (tr *trial) awaitCollected(exporters, collectors []*node) {
	tr.Helper()
	for _, from := range exporters {
		for _, to := range collectors {
			for _, name := range []string{from.name, tr.passingExport(from)} {
				tr.await(func() error {
					if err := rig.HasContent(to.path(inFolder+"/"+name), strconv.Itoa(tr.versions[from])); err != nil {
						return fmt.Errorf("%s lacks an export of %s: %w", to.name, from.name, err)
					}
					return nil
				})
			}
		}
	}
}

func seated(election string, nodes []*node) []*node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n *node) bool { return !n.has(seatsFolder + "/" + election) })
}

func (tr *trial) awaitSeated(nodes ...*node) {
	tr.Helper()
	tr.await(func() error {
		for election, seats := range tr.history.seats {
			if leaders := seated(election, nodes); len(leaders) != min(seats, len(nodes)) {
				return fmt.Errorf("of %v, %v lead %q", namesOf(nodes), namesOf(leaders), election)
			}
		}
		return nil
	})
}

// awaitStranded waits until some nodes lead nothing, and say that they have no quorum.
func (tr *trial) awaitStranded(nodes ...*node) {
	tr.Helper()
	for _, n := range nodes {
		for election := range tr.history.seats {
			n.awaitGone(seatsFolder + "/" + election)
		}
		n.awaitFooting("no contact", func(f fleet.Footing) bool { return !f.Connected && f.StaleFor > 0 })
	}
	tr.awaitRepairs()
}

// awaitRepairs makes sure that each member that runs repairs drift.
func (tr *trial) awaitRepairs() {
	tr.Helper()
	for _, n := range tr.all(tr.newcomers...) {
		if n.isRunning() && !n.frozen {
			n.enforces()
		}
	}
}

// awaitListed waits until a node's roster gives another a role.
func (tr *trial) awaitListed(on, n *node, role fleet.Role) {
	tr.Helper()
	tr.await(func() error {
		if roster := on.roster(); !strings.Contains(" "+roster, fmt.Sprintf(" %s:%s:", n.name, role)) {
			return fmt.Errorf("%s is no %s in the roster of %s: %s", n.name, role, on.name, roster)
		}
		return nil
	})
}

// seat makes one node the leader of both elections.
func (tr *trial) seat(n *node) {
	tr.Helper()
	others := tr.all(n)
	for _, other := range others {
		other.write("barred", "")
	}
	tr.awaitSeated(n)
	for _, other := range others {
		other.remove("barred")
	}
	tr.awaitSeated(tr.all()...)
}

// raftLeader gives the node that was the last to become it.
func (tr *trial) raftLeader() (leader *node) {
	tr.Helper()
	var latest time.Time
	for _, n := range tr.nodes {
		log := n.log()
		if end := strings.LastIndex(log, " "+leadsTheVoters); end >= 0 {
			if at := n.logTime(log[strings.LastIndex(log[:end], "\n")+1 : end]); at.After(latest) {
				leader, latest = n, at
			}
		}
	}
	if leader == nil {
		tr.Fatal("no node has logged that it leads the voters")
	}
	return leader
}

// voters gives those of a cluster that has recovered, with the raft leader first.
func (tr *trial) voters() []*node {
	leader := tr.raftLeader()
	roster := " " + leader.roster()
	return append(only(leader), slices.DeleteFunc(tr.all(leader), func(n *node) bool { return !strings.Contains(roster, " "+n.name+":voter:") })...)
}

func only(nodes ...*node) []*node { return nodes }
