package cluster

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"strings"
	"testing"

	"tend/integration/internal/rig"
	"tend/internal/model/fleet"
)

// port is every node's, and is below those that the kernel hands out.
const port = "7400"

// lab is one test's nodes, on loopback addresses that no other test has.
// Its methods, and those of its nodes, are for the test's own goroutine unless they return an error.
type lab struct {
	testing.TB
	// flags and program are what nodes get when they are added.
	flags   []string
	program string
	nodes   []*node
	// follows starts daemons with no program, so that they follow deploys.
	follows bool

	subnet string
	hosts  int
}

// newLab makes an empty lab, whose daemons all get these flags.
func newLab(tb testing.TB, flags ...string) *lab {
	tb.Helper()
	l := &lab{TB: tb, flags: flags}
	// A listener on the subnet's last address claims it, against other test binaries too.
	l.await(func() error {
		l.subnet = fmt.Sprintf("127.%d.%d.", 1+rand.N(254), rand.N(256))
		claim, err := net.Listen("tcp", l.subnet+"254:"+port)
		if err == nil {
			tb.Cleanup(func() { claim.Close() })
		}
		return err
	})
	return l
}

func (l *lab) check(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

// await waits until a condition gives no error.
func (l *lab) await(condition func() error) {
	l.Helper()
	l.check(rig.WaitFor(condition))
}

// freshAddress gives a host and port that no node has had.
func (l *lab) freshAddress() string {
	l.hosts++
	return fmt.Sprint(l.subnet, l.hosts, ":", port)
}

// add makes a node, and does not start it. The test kills it when it ends.
func (l *lab) add(name string, flags ...string) *node {
	l.Helper()
	// A test's own folder may be too long for a socket.
	folder, err := os.MkdirTemp("", "tend-node-")
	l.check(err)
	n := &node{lab: l, name: name, folder: folder, address: l.freshAddress()}
	n.flags = append(append(n.flags, l.flags...), flags...)
	l.nodes = append(l.nodes, n)
	l.Cleanup(n.discard)
	n.write(programFile, l.program)
	return n
}

// found starts a cluster.
func (l *lab) found(name string, flags ...string) *node {
	l.Helper()
	return l.add(name, flags...).start("--cluster-init")
}

// join adds a node to the cluster, with a token from the first node that runs.
func (l *lab) join(name string, flags ...string) *node {
	l.Helper()
	token := l.running().token()
	return l.add(name, flags...).start("--join", token)
}

// form founds a cluster of these nodes, and waits until all are alive and as many vote as should by default.
func (l *lab) form(names ...string) []*node {
	l.Helper()
	nodes := []*node{l.found(names[0])}
	for _, name := range names[1:] {
		nodes = append(nodes, l.join(name))
	}
	nodes[0].awaitAlive(names...)
	if len(names) >= 3 {
		nodes[0].awaitVoters(3)
	}
	return nodes
}

// running gives the first node that runs and is not frozen.
func (l *lab) running() *node {
	l.Helper()
	for _, n := range l.nodes {
		if n.isRunning() && !n.frozen {
			return n
		}
	}
	l.Fatal("no node is running")
	return nil
}

// named gives the last node that was added under a name.
func (l *lab) named(name string) *node {
	l.Helper()
	for i := len(l.nodes) - 1; i >= 0; i-- {
		if l.nodes[i].name == name {
			return l.nodes[i]
		}
	}
	l.Fatalf("there is no node %q", name)
	return nil
}

// withRole gives the live nodes that have a role, as this node sees them.
func (n *node) withRole(role fleet.Role) (nodes []*node) {
	n.Helper()
	n.awaitMembers(func(members []fleet.Member) error {
		for _, name := range liveNames(members, role) {
			nodes = append(nodes, n.named(name))
		}
		return nil
	})
	return nodes
}

// token makes a join token.
func (n *node) token(flags ...string) string {
	n.Helper()
	return strings.TrimSpace(n.tend(append([]string{"cluster", "token"}, flags...)...))
}
