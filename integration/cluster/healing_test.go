package cluster

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	"tend/internal/model/fleet"
)

func scribble(path string) error {
	return os.WriteFile(path, bytes.Repeat([]byte("damage"), 20000), 0o600)
}

// scribbleOnPages spares the pages at the start, which are checked when the file is opened.
func scribbleOnPages(path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	copy(data[2*os.Getpagesize():], bytes.Repeat([]byte("damage"), len(data)))
	return os.WriteFile(path, data, 0o600)
}

func TestDamagedVoterHeals(t *testing.T) {
	t.Parallel()
	l := newLab(t, "--voter-grace", "never")
	l.program = markProgram
	nodes := l.form("a", "b", "c")
	for i, damage := range []struct {
		pattern string
		do      func(path string) error
	}{
		{"*/member/snap/db", scribbleOnPages},
		{"*/member/wal/*.wal", scribble},
		{"*", os.RemoveAll},
		{"*/member/snap/db", func(path string) error { return os.Truncate(path, int64(3*os.Getpagesize())) }},
	} {
		n := nodes[i%3]
		n.awaitFooting("a voter", func(f fleet.Footing) bool { return f.Role == fleet.Voter })
		n.stop()
		before := len(n.log())
		l.check(damage.do(n.stateFiles("cluster/store/" + damage.pattern)[0]))
		n.start().enforces()
		l.await(func() error {
			if log := n.log()[before:]; !strings.Contains(log, "is damaged") || !strings.Contains(log, "is now a voter") {
				return fmt.Errorf("%s has not healed from damage to %s", n.name, damage.pattern)
			}
			return nil
		})
		n.awaitVoters(3)
	}
}

func TestLastCopyIsKept(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.program = markProgram
	a := l.found("a")
	a.stop()
	path := a.stateFiles("cluster/store/*/member/snap/db")[0]
	good, err := os.ReadFile(path)
	l.check(err)
	l.check(scribble(path))
	a.start().awaitWarning("is damaged")
	a.enforces()
	a.stop()
	l.check(os.WriteFile(path, good, 0o600))
	a.start().awaitConnected()
	l.join("b").awaitAlive("a", "b")
}

func TestPortInUse(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.program = markProgram
	occupy := func(n *node) net.Listener {
		listener, err := net.Listen("tcp", n.address)
		l.check(err)
		t.Cleanup(func() { listener.Close() })
		return listener
	}
	a := l.add("a")
	squatter := occupy(a)
	a.failsToStart("address already in use", "--cluster-init")
	squatter.Close()
	a.start("--cluster-init").stop()

	squatter = occupy(a)
	a.start().awaitWarning("address already in use")
	a.enforces()
	squatter.Close()
	a.awaitConnected()

	// A learner that never starts is dropped, and others take its place.
	blocked := l.add("blocked")
	occupy(blocked)
	blocked.start("--join", a.token())
	l.join("c")
	a.awaitLog("could not be made a voter")
	l.join("d")
	a.awaitRole(fleet.Voter, "a", "c", "d")
	blocked.enforces()
}

func TestSettingsReachEveryVoter(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	a := l.found("a", "--voters", "1", "--heartbeat", "60ms", "--export-grace", "never")
	b, _ := l.join("b"), l.join("c")
	a.refuses("must be 1, 3, 5 or 7", "cluster", "set", "--voters", "2")
	a.awaitAlive("a", "b", "c")
	a.awaitVoters(1)
	a.tend("cluster", "set", "--voters", "3")
	a.awaitVoters(3)
	b.awaitFooting("a voter", func(f fleet.Footing) bool { return f.Role == fleet.Voter })
	if got, want := b.tend("cluster", "set", "--voters", "1"), "voters 1\nvoter-grace 5m0s\nexport-grace never\nheartbeat 60ms\nsnapshot-every 24h0m0s\nsnapshots-kept 7\n"; got != want {
		t.Errorf("the settings are %q, want %q", got, want)
	}
	a.awaitVoters(1)
}
