package cluster

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"tend/integration/internal/rig"
	"tend/internal/model/fleet"
	"tend/internal/model/report"
)

func (n *node) awaitFooting(want string, holds func(fleet.Footing) bool) {
	n.Helper()
	n.awaitStatus(func(status report.Report) error {
		if status.Cluster == nil || !holds(*status.Cluster) {
			return fmt.Errorf("want %s, have %+v", want, status.Cluster)
		}
		return nil
	})
}

func (n *node) awaitConnected() {
	n.Helper()
	n.awaitFooting("contact", func(f fleet.Footing) bool { return f.Connected })
}

func (n *node) awaitWarning(text string) {
	n.Helper()
	n.awaitFooting("the warning "+text, func(f fleet.Footing) bool { return strings.Contains(strings.Join(f.Warnings, "\n"), text) })
}

// refuses runs a command that must fail with some words.
func (n *node) refuses(words string, args ...string) {
	n.Helper()
	_, err := n.try(args...)
	// The first line has the arguments.
	if _, said, _ := strings.Cut(fmt.Sprint(err), "\n"); !strings.Contains(said, words) {
		n.Fatalf("want a failure with %q, got %v", words, err)
	}
}

// failsToStart starts a daemon that must exit with some words.
func (n *node) failsToStart(words string, once ...string) {
	n.Helper()
	before := len(n.log())
	if err := n.launch(once...).awaitExit(); err == nil || !strings.Contains(n.log()[before:], words) {
		n.Fatalf("%s ended with %v, want a failure with %q", n.name, err, words)
	}
}

// stateFiles finds the files in the node's state folder that match a pattern.
func (n *node) stateFiles(pattern string) []string {
	n.Helper()
	for _, variable := range n.command(n.Context()).Env {
		if dir, ok := strings.CutPrefix(variable, "TEND_STATE_DIR="); ok {
			paths, err := filepath.Glob(filepath.Join(dir, pattern))
			n.check(err)
			return paths
		}
	}
	n.Fatal("the node has no state folder")
	return nil
}

func (n *node) awaitNoStore() {
	n.Helper()
	n.await(func() error {
		if copies := n.stateFiles("cluster*/store/*"); len(copies) > 0 {
			return fmt.Errorf("%s keeps %q", n.name, copies)
		}
		return nil
	})
}

// enforces makes sure that the node repairs the file of markProgram.
func (n *node) enforces() {
	n.Helper()
	n.write("mark", "drifted")
	n.awaitContent("mark", "kept")
}

const markProgram = `file "${vars.root}/mark" { content = "kept" }`

func TestFormationAndRestartOfAll(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.program = markProgram
	a, b := l.found("a"), l.join("b")
	a.awaitAlive("a", "b")
	b.awaitWarning("too few voters")
	a.awaitRole(fleet.Voter, "a")
	b.refuses("run the command on one of: a", "cluster", "token")

	token := a.token()
	c := l.add("c").start("--join", token)
	a.awaitVoters(3)
	d := l.join("d")
	d.awaitFooting("three voters and no warning", func(f fleet.Footing) bool {
		return f.Connected && f.Role == fleet.Client && f.VotersAlive == 3 && len(f.Warnings) == 0
	})
	if text := d.tend("status"); !strings.Contains(text, "3 of 3 voters alive") {
		t.Errorf("the status is %q", text)
	}
	// Neither may take the daemon's sign of life with it.
	d.tend(d.programArgs("plan")...)
	b.tend(b.programArgs("graph")...)
	if members, err := a.members(); err != nil || len(liveNames(members, "")) != 4 {
		t.Fatalf("the members are %+v: %v", members, err)
	}

	for _, n := range l.nodes {
		n.signal(syscall.SIGTERM)
	}
	for _, n := range l.nodes {
		l.check(n.awaitExit())
	}
	// With no quorum, a node starts, enforces, and says so.
	a.start("--cluster-init").enforces()
	a.awaitFooting("no contact", func(f fleet.Footing) bool { return !f.Connected && f.Error != "" })
	if census, err := ask[fleet.Census](a, "cluster", "members"); err != nil || !census.Stale || len(census.Members) < 3 {
		t.Errorf("with no quorum, the members are %+v: %v", census, err)
	}
	b.address = ""
	b.launch()
	c.launch("--join", token, "--cluster-init")
	d.launch()
	d.awaitAlive("a", "b", "c", "d")
	d.awaitRole(fleet.Voter, "a", "b", "c")

	for _, n := range l.nodes {
		n.kill()
	}
	for _, n := range l.nodes {
		n.launch()
	}
	d.awaitConnected()
	d.stop()
	a.awaitAlive("a", "b", "c")
}

func TestEveryOriginalVoterIsReplaced(t *testing.T) {
	t.Parallel()
	l := newLab(t, "--voter-grace", "2s")
	originals := l.form("a", "b", "c")
	barred := l.add("barred").start("--join", originals[0].token("--no-vote"))
	sleeper := l.add("sleeper").start("--join", originals[0].token("--no-vote"))
	l.join("d")
	l.await(func() error {
		text, err := os.ReadFile(sleeper.stateFiles("cluster/member.json")[0])
		if err == nil && !strings.Contains(string(text), l.named("d").address) {
			err = errors.New("the sleeper has not heard of d")
		}
		return err
	})
	sleeper.stop()

	voters := []string{"a", "b", "c"}
	for i, successor := range []string{"d", "e", "f"} {
		if i == 1 {
			originals[i].freeze()
		} else {
			originals[i].kill()
		}
		if i > 0 {
			// Joining works with the founder gone, and with a voter missing.
			l.add(successor).start("--join", l.named("d").token())
		}
		voters = append(voters[1:], successor)
		barred.awaitRole(fleet.Voter, voters...)
		barred.awaitVoters(3)
	}
	sleeper.start().awaitConnected()

	// Those that come back find that they are clients.
	originals[0].start("--cluster-init")
	originals[1].thaw()
	for _, n := range originals[:2] {
		n.awaitFooting("a client", func(f fleet.Footing) bool { return f.Connected && f.Role == fleet.Client })
		n.awaitNoStore()
	}
	originals[0].awaitAlive("a", "b", "barred", "d", "e", "f", "sleeper")

	l.named("d").tend("cluster", "remove", "c")
	originals[2].failsToStart("has been removed from its cluster")
	originals[2].awaitNoStore()
}

func TestTenJoinAtOnce(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	founder := l.found("n0", "--label", "zone=0")
	token, names := founder.token("--uses", "10"), []string{"n0"}
	for i := 1; i <= 10; i++ {
		names = append(names, fmt.Sprint("n", i))
		l.add(names[i], "--label", fmt.Sprint("zone=", i/4)).launch("--join", token)
	}
	founder.awaitAlive(names...)
	founder.awaitMembers(func(members []fleet.Member) error {
		var zones []string
		for _, member := range members {
			if member.Role != fleet.Client {
				zones = append(zones, string(member.Role)+member.Labels["zone"])
			}
		}
		if slices.Sort(zones); !slices.Equal(zones, []string{"voter0", "voter1", "voter2"}) {
			return errors.New("want one voter in each zone")
		}
		return nil
	})
	l.add("late").failsToStart("used up", "--join", token)
}

func TestVotersLeaveUntilNoneIsLeft(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.program = markProgram
	nodes := l.form("a", "b", "c", "d")
	a, b, c, d := nodes[0], nodes[1], nodes[2], nodes[3]

	// The founder leads raft.
	a.tend("cluster", "leave")
	b.awaitRole(fleet.Voter, "b", "c", "d")
	a.awaitFooting("left", func(f fleet.Footing) bool { return f.Departed == "left" })
	a.awaitNoStore()
	a.enforces()
	a.stop()
	if a.address = ""; a.start().status().Cluster != nil {
		t.Error("a node that has left is not alone")
	}

	b.tend("cluster", "leave")
	c.awaitVoters(1)
	last, client := c.withRole(fleet.Voter)[0], c.withRole(fleet.Client)[0]
	client.awaitNoStore()
	last.tend("cluster", "leave")
	client.awaitRole(fleet.Voter, client.name)

	barred := l.add("barred").start("--join", client.token("--no-vote"))
	client.refuses("is the last voter", "cluster", "leave")
	barred.tend("cluster", "leave")
	client.tend("cluster", "leave")
	d.awaitNoStore()
	c.awaitNoStore()
}

func TestRemovalLocksOut(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.program = markProgram + "\n" + `share "up" { value = 1 }
		file "${vars.root}/peers" { content = str.join([name for name in map.keys(cluster.shared("up"))], " ") }`
	a := l.found("a")
	token := a.token()
	for _, name := range []string{"b", "c", "d", "e"} {
		l.add(name).start("--join", token).awaitConnected()
	}
	a.awaitRole(fleet.Voter, "a", "b", "c")
	a.awaitContent("peers", "a b c d e")
	a.refuses(`no member is named "nobody"`, "cluster", "remove", "nobody")

	b, e := l.named("b"), l.named("e")
	e.stop()
	a.tend("cluster", "remove", "e")
	b.awaitContent("peers", "a b c d")
	a.tend("cluster", "remove", "b")
	a.awaitRole(fleet.Voter, "a", "c", "d")
	a.awaitContent("peers", "a c d")

	b.awaitFooting("removed", func(f fleet.Footing) bool { return f.Departed == "removed" })
	b.awaitNoStore()
	b.enforces()
	b.awaitContent("peers", "a b c d")
	b.stop()
	for _, flags := range [][]string{nil, {"--join", token}, {"--cluster-init"}} {
		b.failsToStart("has been removed from its cluster", flags...)
	}
	b.refuses("has been removed", b.programArgs("apply")...)
	b.tend("cluster", "leave")
	b.address = ""
	b.start().awaitContent("peers", "b")

	// This one hears of it only after it has started.
	e.launch("--join", a.token())
	a.awaitAlive("a", "c", "d", "e")
	a.awaitContent("peers", "a c d e")
	if len(e.stateFiles("cluster.old/*")) == 0 {
		t.Error("the old data was not set aside")
	}
	e.stop()
	a.tend("cluster", "remove", "e")
	e.failsToStart("has been removed from its cluster")
}

func TestAddressesChange(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	move := func(n *node, once ...string) {
		n.stop()
		n.address = l.freshAddress()
		n.start(once...).awaitMembers(func(members []fleet.Member) error {
			if !slices.ContainsFunc(members, func(m fleet.Member) bool { return m.Name == n.name && m.Address == n.address && m.Alive }) {
				return errors.New("the address has not changed")
			}
			return nil
		})
	}
	a, b := l.found("a"), l.join("b")
	move(a)
	a.awaitFooting("its move", func(f fleet.Footing) bool { return f.Connected && f.VotersAlive == 1 })
	// The client knew only the lone voter's old address, so it needs a token to tell it the new one.
	move(b, "--join", a.token())
	c := l.join("c")
	a.awaitVoters(3)
	client := l.join("client")
	for _, voter := range []*node{a, b, c} {
		move(voter)
		voter.awaitFooting("all voters", func(f fleet.Footing) bool { return f.Connected && f.VotersAlive == 3 })
		client.await(func() error {
			if known, _ := os.ReadFile(client.path("state/cluster/member.json")); !strings.Contains(string(known), voter.address) {
				return errors.New("the client has not heard of the move")
			}
			return nil
		})
	}
	a.kill()
	client.awaitAlive("b", "c", "client")
	client.awaitWarning("2 of 3 are alive")
}

func TestNothingDeployedUndoesNothing(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.program = `file "${vars.root}/mark" { content = "kept", on_remove = "undo" }`
	a := l.add("a")
	a.refuses("name a program", "run")
	a.start("--cluster-init").converged()
	a.stop()

	var err error
	a.daemon, err = rig.Spawn(a.command(t.Context(), "run"))
	l.check(err)
	if text := a.tend("status", "--wait", "60s"); !strings.HasPrefix(text, "a: converged\nnothing deployed") {
		t.Errorf("the status is %q", text)
	}
	a.stop()
	a.awaitContent("mark", "kept")
	// The way back has not been forgotten.
	a.load("# nothing\n")
	a.start().awaitGone("mark")
}
