//go:build system

package cluster

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"

	"tend/internal/testkit/testhost"
)

const raftPort = "7401"

// network gives each node a namespace, with a cable to a bridge in one more. Links are cut on the bridge,
// so that a node sees only silence.
type network struct {
	*lab
	tree   string
	hub    namespace
	bridge netlink.Link
}

// namespace is a network namespace, which ends with the test.
type namespace struct {
	*netlink.Handle
	file netns.NsHandle
}

func (l *lab) newNamespace() (space namespace) {
	l.Helper()
	made := make(chan error)
	go func() {
		// The thread stays locked, so that it ends here and runs nothing else.
		runtime.LockOSThread()
		var err error
		if space.file, err = netns.New(); err == nil {
			space.Handle, err = netlink.NewHandle(syscall.NETLINK_ROUTE)
		}
		made <- err
	}()
	l.check(<-made)
	l.Cleanup(func() {
		space.Close()
		space.file.Close()
	})
	return space
}

func (s namespace) enter() []string {
	return []string{"nsenter", fmt.Sprintf("--net=/proc/%d/fd/%d", os.Getpid(), s.file)}
}

func (s namespace) raise(name string) (netlink.Link, error) {
	link, err := s.LinkByName(name)
	if err != nil {
		return nil, err
	}
	return link, s.LinkSetUp(link)
}

func newNetwork(l *lab) *network {
	l.Helper()
	w := &network{lab: l, tree: testhost.Tree(l), hub: l.newNamespace()}
	l.subnet = "192.0.2."
	l.check(w.hub.LinkAdd(&netlink.Bridge{LinkAttrs: netlink.LinkAttrs{Name: "hub"}}))
	var err error
	w.bridge, err = w.hub.raise("hub")
	l.check(err)
	w.nft("add table bridge faults", "add chain bridge faults cuts { type filter hook forward priority 0; }")
	return w
}

// plug puts a node that has not started yet on the network.
func (w *network) plug(n *node) {
	w.Helper()
	space, socket := w.newNamespace(), "to-"+n.name
	w.check(w.hub.LinkAdd(&netlink.Veth{
		LinkAttrs: netlink.LinkAttrs{Name: socket, MasterIndex: w.bridge.Attrs().Index, TxQLen: -1, Flags: net.FlagUp},
		PeerName:  "eth0", PeerNamespace: netlink.NsFd(space.file), PeerTxQLen: -1,
	}))
	_, loopbackErr := space.raise("lo")
	cable, cableErr := space.raise("eth0")
	address, addressErr := netlink.ParseAddr(n.host() + "/24")
	w.check(errors.Join(loopbackErr, cableErr, addressErr))
	w.check(space.AddrAdd(cable, address))
	n.prefix = space.enter()
}

func (n *node) host() string { return strings.TrimSuffix(n.address, ":"+port) }

// nft makes changes in one step.
func (w *network) nft(commands ...string) {
	w.Helper()
	argv := append(w.hub.enter(), "chroot", w.tree, "/usr/sbin/nft", strings.Join(commands, "; "))
	if output, err := exec.Command(argv[0], argv[1:]...).CombinedOutput(); err != nil {
		w.Fatalf("%q: %v\n%s", argv, err, output)
	}
}

func dropRule(from, to []*node, match string) string {
	set := func(nodes []*node) string {
		var hosts []string
		for _, n := range nodes {
			hosts = append(hosts, n.host())
		}
		return "{ " + strings.Join(hosts, ", ") + " }"
	}
	return fmt.Sprintf("add rule bridge faults cuts ip saddr %s ip daddr %s %s drop", set(from), set(to), match)
}

// sever drops all that passes between two groups.
func (w *network) sever(some, others []*node) {
	w.Helper()
	w.nft(dropRule(some, others, ""), dropRule(others, some, ""))
}

// mute drops the packets that go one way.
func (w *network) mute(from, to []*node) {
	w.Helper()
	w.nft(dropRule(from, to, ""))
}

// shutOut drops new connections that are made one way, as a firewall does. Open ones, and those made the other way, still work.
func (w *network) shutOut(from, to []*node, ports ...string) {
	w.Helper()
	w.nft(dropRule(from, to, "tcp dport { "+strings.Join(ports, ", ")+" } tcp flags & (syn | ack) == syn"))
}

func (w *network) heal() {
	w.Helper()
	w.nft("flush chain bridge faults cuts")
}
