package network

import (
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"tend/internal/conformance"
)

func TestAddressConforms(t *testing.T) {
	if !isolated(t) {
		return
	}
	added := func(name, cidr string, f fields) conformance.Case {
		return conformance.Case{Name: name, Setup: func(t *testing.T) conformance.Subject {
			resetNetwork(t)
			return conformance.Subject{Name: cidr, Fields: f, Want: cidr, Observe: func() string { return addressesOf(t, "v0") },
				Drifts: []conformance.Drift{
					{Name: "deleted", Do: func() { must(t, netlink.AddrDel(link(t, "v0"), addr(t, cidr))) }},
					{Name: "link made anew", Do: func() { resetNetwork(t) }},
				}}
		}}
	}
	conformance.Run(t, kind(t, "address"),
		added("IPv4", "192.0.2.1/24", fields{"interface": "v0"}),
		added("IPv6", "2001:db8::1/64", fields{"interface": "v0", "dad": false}),
		added("floating", "192.0.2.1/24", fields{"interface": "v0", "lifetime": time.Hour}),
		conformance.Case{Name: "absent", Setup: func(t *testing.T) conformance.Subject {
			resetNetwork(t)
			addAddresses(t, "v0", "192.0.2.1/24", "192.0.2.2/24")
			return conformance.Subject{Name: "192.0.2.1/24", Fields: fields{"interface": "v0", "state": "absent"},
				Want: "192.0.2.2/24", Observe: func() string { return addressesOf(t, "v0") },
				Drifts: []conformance.Drift{{Name: "back", Do: func() { addAddresses(t, "v0", "192.0.2.1/24") }}}}
		}},
	)
}

func TestRemovingAPrimaryAddressKeepsTheRestAndTheSetting(t *testing.T) {
	if !isolated(t) {
		return
	}
	const setting = "/proc/sys/net/ipv4/conf/v0/promote_secondaries"
	for _, path := range []string{setting, strings.Replace(setting, "v0", "all", 1)} {
		if err := os.WriteFile(path, []byte("0"), 0); err != nil {
			t.Skip(err)
		}
	}
	addAddresses(t, "v0", "192.0.2.1/24", "192.0.2.2/24")
	declare(t, "address", "192.0.2.1/24", fields{"interface": "v0", "state": "absent"}).MustConverge()
	value, err := os.ReadFile(setting)
	must(t, err)
	expect(t, addressesOf(t, "v0")+" "+string(value), "192.0.2.2/24 0\n")
}

func TestAddressChangesInPlace(t *testing.T) {
	if !isolated(t) {
		return
	}
	addAddresses(t, "v0", "2001:db8::1/48")
	r := declare(t, "address", "2001:db8::1/64", fields{"interface": "v0", "dad": false})
	expect(t, conformance.Summary(r.MustConverge()), "cidr: 2001:db8::1/48 -> 2001:db8::1/64")
	r.Redeclare(fields{"interface": "v0", "lifetime": time.Hour})
	expect(t, conformance.Summary(r.MustConverge()), "lifetime: forever -> 3600s")
	r.Redeclare(fields{"interface": "v0"})
	r.MustConverge()
	all, err := netlink.AddrList(link(t, "v0"), netlink.FAMILY_V6)
	if must(t, err); all[0].Flags&unix.IFA_F_PERMANENT == 0 {
		t.Errorf("%v should be permanent again", all[0])
	}
}

func TestDuplicateAddressDetection(t *testing.T) {
	if !isolated(t) {
		return
	}
	declare(t, "address", "2001:db8::1/64", fields{"interface": "v1", "dad": false}).MustConverge()
	taken := declare(t, "address", "2001:db8::1/64", fields{"interface": "v0"})
	outcomes := conformance.ConvergeAll(taken, taken.Sibling("2001:db8::2/64", fields{"interface": "v0"}))
	if err := outcomes[0].Err; err == nil || !strings.Contains(err.Error(), "in use by another host") {
		t.Errorf("a duplicate gave %v", err)
	}
	must(t, outcomes[1].Err)
	// Only an address that is no longer tentative can be bound.
	socket, err := net.ListenUDP("udp6", &net.UDPAddr{IP: net.ParseIP("2001:db8::2")})
	must(t, err)
	socket.Close()
}

func TestNeighboursLearnOfANewAddress(t *testing.T) {
	if !isolated(t) {
		return
	}
	// Both ends are in one namespace, and ARP from an address of one's own is otherwise ignored.
	for setting, value := range map[string]string{"v1/accept_local": "1", "v1/rp_filter": "0", "all/rp_filter": "0"} {
		if err := os.WriteFile("/proc/sys/net/ipv4/conf/"+setting, []byte(value), 0); err != nil {
			t.Skip(err)
		}
	}
	addAddresses(t, "v1", "192.0.2.2/24")
	neighbour, mac := link(t, "v1").Attrs().Index, link(t, "v0").Attrs().HardwareAddr.String()
	updates := make(chan netlink.NeighUpdate, 100)
	must(t, netlink.NeighSubscribe(updates, t.Context().Done()))
	expectLearnt := func(cidr string, announce func()) {
		ip := addr(t, cidr).IP
		must(t, netlink.NeighAdd(&netlink.Neigh{LinkIndex: neighbour, IP: ip, HardwareAddr: net.HardwareAddr{2, 0, 0, 0, 0, 9}, State: netlink.NUD_STALE}))
		announce()
		for learnt := false; !learnt; {
			select {
			case update := <-updates:
				learnt = update.IP.Equal(ip) && update.HardwareAddr.String() == mac
			case <-time.After(10 * time.Second):
				t.Fatalf("the neighbour has not learnt of %s", ip)
			}
		}
	}
	for _, cidr := range []string{"192.0.2.1/24", "2001:db8::1/64"} {
		expectLearnt(cidr, func() { declare(t, "address", cidr, fields{"interface": "v0", "lifetime": time.Hour}).MustConverge() })
	}

	// What is taken with no carrier is announced by the check that the carrier's event leads to.
	must(t, netlink.LinkSetDown(link(t, "v1")))
	early := declare(t, "address", "192.0.2.3/24", fields{"interface": "v0"})
	early.MustConverge()
	links := make(chan netlink.LinkUpdate, 100)
	must(t, netlink.LinkSubscribe(links, t.Context().Done()))
	must(t, netlink.LinkSetUp(link(t, "v1")))
	for running := map[string]bool{}; !running["v0"] || !running["v1"]; {
		attrs := (<-links).Attrs()
		running[attrs.Name] = attrs.OperState == netlink.OperUp
	}
	expectLearnt("192.0.2.3/24", func() { early.MustConverge() })
}

func TestTooSmallAnMTUForIPv6IsNamed(t *testing.T) {
	if !isolated(t) {
		return
	}
	must(t, netlink.LinkSetMTU(link(t, "v0"), 1000))
	expectFailure(t, declare(t, "address", "2001:db8::1/64", fields{"interface": "v0"}), "MTU of at least 1280, and that interface has 1000")
}

func TestAFloatingIPv6AddressGetsItsSubnetOnALinkThatWasDown(t *testing.T) {
	if !isolated(t) {
		return
	}
	must(t, netlink.LinkSetDown(link(t, "v0")))
	r := declare(t, "address", "2001:db8::1/64", fields{"interface": "v0", "lifetime": time.Hour})
	expectFailure(t, r, "v0 is down")
	must(t, netlink.LinkSetUp(link(t, "v0")))
	r.MustConverge()
	expect(t, routesTo(t, "2001:db8::/64"), "via <nil> metric 256 table 254")
}
