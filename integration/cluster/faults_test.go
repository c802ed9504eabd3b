//go:build system

package cluster

import (
	"strings"
	"sync"
	"testing"

	"tend/internal/model/fleet"
)

// scenario is played by three voters and one client.
type scenario struct {
	name, voterGrace string
	play             func(*trial)
}

func TestFaults(t *testing.T) {
	t.Parallel()
	// These mostly wait, so they all run at once, however few cores there are.
	var playing sync.WaitGroup
	defer playing.Wait()
	for _, s := range []scenario{
		{"minority", "never", cutOffAMinority},
		{"majority", "never", splitTheVoters},
		{"mute", "never", dropPacketsOneWay},
		{"firewall", "never", firewallTheRaftLeader},
		{"client", "never", cutAClientFromSomeVoters},
		{"freeze", "never", strikeEachRole((*trial).suspend)},
		{"crash", "never", strikeEachRole((*trial).crash)},
		{"past the grace", "2s", partitionPastTheGrace},
		{"learner", "2s", strikeALearner},
	} {
		playing.Go(func() {
			t.Run(s.name, func(t *testing.T) { newTrial(t, 1, s.voterGrace).run(s.play) })
		})
	}
}

func (tr *trial) client() *node { return tr.all(tr.voters()...)[0] }

// cutOffAMinority leaves the raft leader with a client that leads the elections, and has both go on editing.
func cutOffAMinority(tr *trial) {
	minority := only(tr.raftLeader(), tr.client())
	tr.seat(minority[1])
	tr.sever(minority, tr.all(minority...))
	tr.edit(minority...)
	tr.awaitStranded(minority...)
	tr.awaitServed(tr.all(minority...)...)
}

// splitTheVoters leaves no quorum anywhere. Nodes restart meanwhile, and must restore what they had collected.
func splitTheVoters(tr *trial) {
	voters, client := tr.voters(), tr.client()
	tr.sever(voters[:1], voters[1:])
	tr.sever(voters[1:2], voters[2:])
	tr.awaitStranded(tr.all()...)
	tr.crash(voters[0])
	client.stop()
	tr.revive(voters[0], client)
	tr.awaitStranded(voters[0], client)
	voters[0].converged()
	tr.awaitCollected(tr.all(), tr.all())
}

// dropPacketsOneWay has the leader of both raft and the elections go unheard, and then the next one go deaf.
func dropPacketsOneWay(tr *trial) {
	for _, cut := range []func(one, rest []*node){tr.mute, func(one, rest []*node) { tr.mute(rest, one) }} {
		leader := tr.raftLeader()
		tr.seat(leader)
		cut(only(leader), tr.all(leader))
		tr.awaitStranded(leader)
		tr.awaitServed(tr.all(leader)...)
		tr.recover()
	}
}

// firewallTheRaftLeader leaves raft working, over the connections that its leader makes. But the others must connect to it to renew a lease.
func firewallTheRaftLeader(tr *trial) {
	voters, client := tr.voters(), tr.client()
	tr.shutOut(tr.all(voters[0]), voters[:1], port, raftPort)
	for _, n := range only(voters[1], voters[2], client) {
		n.restart()
		n.awaitConnected()
	}
	tr.seat(client)
	tr.awaitServed(tr.all()...)
}

// cutAClientFromSomeVoters leaves it one voter, then another, and then none.
func cutAClientFromSomeVoters(tr *trial) {
	voters, client := tr.voters(), tr.client()
	for _, left := range only(voters[1], voters[0]) {
		tr.heal()
		tr.sever(only(client), tr.all(client, left))
		client.awaitFooting("contact through "+left.name, func(f fleet.Footing) bool { return f.Endpoint == left.address })
		tr.seat(client)
		tr.awaitServed(tr.all()...)
	}
	tr.sever(only(client), voters)
	tr.awaitStranded(client)
	tr.awaitServed(voters...)
}

// strikeEachRole strikes the founder, which leads raft, then a follower and a client, each as it leads the elections.
func strikeEachRole(strike func(*trial, *node)) func(*trial) {
	return func(tr *trial) {
		for _, choose := range []func() *node{tr.raftLeader, func() *node { return tr.voters()[1] }, tr.client} {
			victim := choose()
			tr.seat(victim)
			others := tr.all(victim)
			tr.edit(others...)
			strike(tr, victim)
			// Nothing tries a command again, as the engine does an export.
			others[0].tend("cluster", "label", victim.name, "struck=yes")
			tr.awaitCollected(others, others)
			tr.awaitSeated(others...)
			tr.awaitRepairs()
			tr.recover()
		}
	}
}

// partitionPastTheGrace has the founder replaced while it runs, and while it restarts with the flag that founded the cluster.
func partitionPastTheGrace(tr *trial) {
	founder, client := tr.named("a"), tr.client()
	others := tr.all(founder)
	tr.sever(only(founder), others)
	tr.awaitListed(client, client, fleet.Voter)
	tr.awaitServed(others...)
	founder.stop()
	founder.start("--cluster-init")
	tr.awaitStranded(founder)
	tr.recover()
	tr.awaitListed(founder, founder, fleet.Client)
	founder.awaitNoStore()
	if count := strings.Count(founder.log(), "founded a cluster"); count != 1 {
		tr.Errorf("%d clusters were founded", count)
	}
}

// strikeALearner keeps a successor from catching up, and then freezes and kills it. The two voters that are left must stay a quorum.
func strikeALearner(tr *trial) {
	voters, learner := tr.voters(), tr.client()
	tr.shutOut(only(learner), voters, raftPort)
	tr.shutOut(voters, only(learner), raftPort)
	tr.crash(voters[2])
	tr.awaitListed(voters[0], learner, fleet.Learner)
	tr.awaitServed(voters[0], voters[1], learner)
	tr.suspend(learner)
	tr.awaitServed(voters[:2]...)
	tr.crash(learner)
	tr.heal()
	tr.revive(learner)
	tr.awaitListed(learner, learner, fleet.Voter)
	tr.awaitServed(voters[0], voters[1], learner)
}
