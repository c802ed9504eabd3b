//go:build system

package cluster

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"tend/integration/internal/rig"
	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
)

var soakTime = flag.Duration("soak.for", 0, "how long TestSoak runs; by default it plays one short round")

const (
	keptFiles      = 40
	faultsPerRound = 5
	// roundTime keeps the rate of changes the same on a machine that is busy only some of the time.
	roundTime = 25 * time.Second
	// roundsPerSwap is how often the voters change, and a member is replaced by one with a new name.
	roundsPerSwap = 3
	// demotedRest is how long a voter that was lost is passed over.
	demotedRest = 10 * time.Second
)

// soakProgram adds files to drift, and one of everything under a name that is never used again.
const soakProgram = trialProgram + `
dir "${vars.root}/kept" {}
for i in range(%d) {
  file "${vars.root}/kept/${i}" { content = "kept ${i}", mode = "0644" }
}

let passing = "${vars.root}/passing/${version}"
dir "${vars.root}/passing" {}
dir passing { on_remove = "undo" }
election "of ${version}" {}
share "in ${fs.read("${vars.root}/round") ?? "none"}" { value = version }
file "${passing}/peers" {
  content   = "${len(cluster.shared("at ${version}"))} ${fs.exists("${vars.root}/unmade/${version}")}"
  on_remove = "undo"
}
file "${passing}/seat" { content = "", while = @election["of ${version}"] }
exec "note ${version}" { run = ["true"], always = true, lock = {name = "turn ${version}", count = 5, cluster = true} }
`

// release is what a deploy adds: it replaces a file's content, and a resource.
const release = `
let version = fs.read("${vars.root}/` + versionFile + `")
file "${vars.root}/release" { content = "%[1]d" }
file "${vars.root}/release.%[1]d" { content = "", on_remove = "undo" }
`

// soak is a trial of five nodes, in rounds that each end with the same roles, recovered and at rest.
type soak struct {
	schedule
	// The daemons of the first three last the whole run. steady always votes, swing stops voting and starts again,
	// and client never votes. mortal is a voter, and guest a client that is replaced at each swap.
	steady, swing, client, mortal, guest *node
	done                                 struct{ rounds, faults, drifts, deploys, rollbacks, swaps int }
}

func TestSoak(t *testing.T) {
	t.Parallel()
	s := newSoak(t)
	s.run(func(*trial) {
		if *soakTime == 0 {
			s.brief()
		} else {
			s.long(*soakTime)
		}
	})
}

func ownProgram(n *node) { n.ownProgram = true }

// newSoak has two nodes reload programs of their own, and three follow deploys.
func newSoak(t *testing.T) *soak {
	t.Helper()
	tr := emptyTrial(t, fmt.Sprintf(soakProgram, keptFiles), "--metrics", metricsAddress)
	tr.follows = true
	s := &soak{}
	s.schedule = schedule{trial: tr, random: rand.New(rand.NewPCG(*firstSeed, 0))}
	s.steady = tr.enlist().start("--cluster-init", "--voter-grace", "never")
	if *soakTime > 0 {
		s.steady.age()
	}
	tr.ticket = s.steady.token("--uses", "100")
	s.swing, s.mortal = tr.admit(ownProgram), tr.admit()
	s.steady.awaitVoters(3)
	s.guest = tr.admit(ownProgram)
	tr.ticket = s.steady.token("--no-vote")
	s.client = tr.admit()
	s.spared = only(s.steady, s.swing, s.client)
	s.awaitFollowers()
	s.wantRun(s.release(), deploy.Applied, "")
	s.recover()
	return s
}

// brief is too short for the store to level off, and to make one node lead. So it judges only the client's handles.
func (s *soak) brief() {
	s.awaitRest()
	early := s.client.gauge()
	s.round(3, false)
	s.await(func() error { return compare(s.client.name, early, s.client.gauge(), goroutines, descriptors, watches) })
}

// long compares the middle with the end. In the first half, what the store keeps for a fixed time is still filling up.
func (s *soak) long(length time.Duration) {
	var levels [2]level
	for half := range levels {
		for began := time.Now(); time.Since(began) < length/2; {
			next := time.Now().Add(roundTime)
			s.round(faultsPerRound, s.done.rounds%roundsPerSwap == 0)
			time.Sleep(time.Until(next))
			s.narrate(s.steady.gauge().String(), s.steady)
		}
		levels[half] = s.level()
	}
	s.Logf("%+v", s.done)
	s.judgeLevels(levels[0], levels[1])
}

// round piles up faults during a deploy, and deploys again once the cluster has recovered.
func (s *soak) round(faults int, swaps bool) {
	s.Helper()
	s.done.rounds++
	for _, n := range s.all() {
		n.write("round", fmt.Sprint(s.done.rounds))
	}
	struck := s.release("--no-wait")
	for range faults {
		s.drift()
		s.step()
		s.done.faults++
	}
	s.recover()
	s.narrate("the run ended as " + string(s.steady.awaitEnd(struck.ID).State))
	if swaps {
		s.swap()
	}
	s.awaitFollowers()
	for range 2 {
		s.wantRun(s.release(), deploy.Applied, "")
		s.awaitRelease(s.done.deploys)
	}
	if s.done.rounds%2 == 1 {
		s.steady.tend("rollback", "--yes")
		s.done.rollbacks++
		s.awaitRelease(s.done.deploys - 1)
	}
	s.awaitRest()
}

func (s *soak) followers() []*node { return s.all(s.swing, s.guest) }

func (s *soak) release(flags ...string) deploy.Run {
	s.Helper()
	s.done.deploys++
	return s.steady.deploy(s.script+fmt.Sprintf(release, s.done.deploys), flags...)
}

// awaitFollowers waits until a deploy would reach them all.
func (s *soak) awaitFollowers() {
	s.Helper()
	s.await(func() error {
		list, err := ask[struct{ Nodes []deploy.Node }](s.steady, "deploys", "nodes")
		ready := 0
		for _, n := range list.Nodes {
			if n.Alive && n.Report != nil {
				ready++
			}
		}
		if err == nil && ready != len(s.followers()) {
			err = fmt.Errorf("the nodes are %+v", list.Nodes)
		}
		return err
	})
}

func (s *soak) awaitRelease(number int) {
	s.Helper()
	for _, n := range s.followers() {
		n.awaitContent("release", fmt.Sprint(number))
	}
}

// drift damages some files on each node, whether it runs or not.
func (s *soak) drift() {
	for _, n := range s.all() {
		for range 5 {
			path := n.path(fmt.Sprint("kept/", s.random.IntN(keptFiles)))
			// A file may be gone already, on a node that has not repaired it.
			_ = []func() error{
				func() error { return os.WriteFile(path, []byte("drifted"), 0o644) },
				func() error { return os.Chmod(path, 0o600) },
				func() error { return os.Remove(path) },
			}[s.random.IntN(3)]()
			s.done.drifts++
		}
	}
}

// swap has the guest vote in place of swing, and then go for good. So swing stops and starts a member of the store in one process.
func (s *soak) swap() {
	s.Helper()
	s.narrate("swap", s.swing, s.guest)
	s.sever(only(s.swing), s.all(s.swing))
	// The other two must make this change together. Before, one of them may still be finding its way back to raft, and be replaced instead.
	s.await(func() error {
		_, err := s.steady.try("cluster", "set", "--voter-grace", "1s")
		return err
	})
	s.awaitListed(s.steady, s.guest, fleet.Voter)
	s.awaitListed(s.steady, s.swing, fleet.Client)
	demoted := time.Now()
	s.steady.tend("cluster", "set", "--voter-grace", "never")
	s.heal()
	s.awaitListed(s.swing, s.swing, fleet.Client)
	// Until it may be chosen again, the guest's going would leave two nodes that can vote, and so one voter.
	time.Sleep(time.Until(demoted.Add(demotedRest)))
	if s.done.swaps++; s.done.swaps%2 == 0 {
		s.crash(s.guest)
		s.dismiss(s.guest, s.steady, "cluster", "remove", s.guest.name)
	} else {
		s.dismiss(s.guest, s.guest, "cluster", "leave")
		s.guest.stop()
	}
	s.awaitListed(s.steady, s.swing, fleet.Voter)
	s.ticket = s.steady.token("--uses", "1", "--ttl", "5m")
	s.guest = s.admit(ownProgram)
	s.recover()
}

// awaitRest waits until every node has converged, by its own word and by its files.
func (s *soak) awaitRest() {
	s.Helper()
	for _, n := range s.all() {
		n.converged()
		n.await(func() error { return s.checkFiles(n) })
	}
}

func (s *soak) checkFiles(n *node) error {
	for i := range keptFiles {
		path := n.path(fmt.Sprint("kept/", i))
		if err := rig.HasContent(path, fmt.Sprint("kept ", i)); err != nil {
			return err
		}
		if info, err := os.Stat(path); err != nil || info.Mode() != 0o644 {
			return fmt.Errorf("%s has lost its mode", path)
		}
	}
	if left := n.glob("passing/*"); strings.Join(left, " ") != n.path(fmt.Sprint("passing/", s.versions[n])) {
		return fmt.Errorf("%s is at version %d, and has %q", n.name, s.versions[n], left)
	}
	if left := n.glob("release.*"); len(left) > 1 {
		return fmt.Errorf("%s has %q", n.name, left)
	}
	return nil
}
