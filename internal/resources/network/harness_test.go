package network

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"tend/internal/conformance"
	"tend/internal/testkit/testns"
	"tend/resource"
)

type fields = conformance.Fields

// isolated reports whether the test has a network namespace of its own, with the pair v0 and v1 in it.
func isolated(t *testing.T) bool {
	t.Helper()
	if !testns.Enter(t, unix.CLONE_NEWNET) {
		return false
	}
	resetNetwork(t)
	return true
}

func resetNetwork(t *testing.T) {
	t.Helper()
	links, err := netlink.LinkList()
	must(t, err)
	for _, l := range links {
		_ = netlink.LinkDel(l) // Loopback stays, and a peer has gone already.
	}
	must(t, netlink.LinkAdd(&netlink.Veth{LinkAttrs: netlink.LinkAttrs{Name: "v0"}, PeerName: "v1"}))
	for _, name := range []string{"lo", "v0", "v1"} {
		must(t, netlink.LinkSetUp(link(t, name)))
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func kind(t *testing.T, name string) resource.Kind { return conformance.Find(t, Kinds(), name) }

func declare(t *testing.T, kindName, name string, f fields) *conformance.Resource {
	t.Helper()
	return conformance.Declare(t, kind(t, kindName), name, f)
}

func expectFailure(t *testing.T, r *conformance.Resource, words string) {
	t.Helper()
	if _, err := r.Converge(); err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("%s should fail with %q, but gave %v", r.Env.ID, words, err)
	}
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Fatalf("got\n%s\nwant\n%s", got, want)
	}
}

func link(t *testing.T, name string) netlink.Link {
	t.Helper()
	l, err := netlink.LinkByName(name)
	must(t, err)
	return l
}

func addr(t *testing.T, cidr string) *netlink.Addr {
	t.Helper()
	a, err := netlink.ParseAddr(cidr)
	must(t, err)
	if a.IP.To4() == nil {
		a.Flags = unix.IFA_F_NODAD
	}
	return a
}

func addAddresses(t *testing.T, name string, cidrs ...string) {
	t.Helper()
	for _, cidr := range cidrs {
		must(t, netlink.AddrAdd(link(t, name), addr(t, cidr)))
	}
}

func flap(t *testing.T, name string) {
	must(t, netlink.LinkSetDown(link(t, name)))
	must(t, netlink.LinkSetUp(link(t, name)))
}

// addressesOf lists a link's global addresses.
func addressesOf(t *testing.T, name string) string {
	t.Helper()
	all, err := netlink.AddrList(link(t, name), netlink.FAMILY_ALL)
	for errors.Is(err, netlink.ErrDumpInterrupted) {
		all, err = netlink.AddrList(link(t, name), netlink.FAMILY_ALL)
	}
	must(t, err)
	var cidrs []string
	for _, a := range all {
		if a.Scope == unix.RT_SCOPE_UNIVERSE {
			cidrs = append(cidrs, a.IPNet.String())
		}
	}
	slices.Sort(cidrs)
	return strings.Join(cidrs, " ")
}

func route(t *testing.T, to, via string, metric int) *netlink.Route {
	t.Helper()
	_, subnet, err := net.ParseCIDR(to)
	must(t, err)
	return &netlink.Route{Dst: subnet, Gw: net.ParseIP(via), Priority: metric}
}

// routesTo lists the routes to a subnet, in all tables.
func routesTo(t *testing.T, to string) string {
	t.Helper()
	all, err := netlink.RouteListFiltered(netlink.FAMILY_ALL, &netlink.Route{}, netlink.RT_FILTER_TABLE)
	must(t, err)
	var lines []string
	for _, r := range all {
		if r.Dst.String() == to {
			lines = append(lines, fmt.Sprintf("via %v metric %d table %d", r.Gw, r.Priority, r.Table))
		}
	}
	return strings.Join(lines, "; ")
}
