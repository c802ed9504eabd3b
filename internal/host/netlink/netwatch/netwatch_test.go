package netwatch_test

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"tend/internal/host/netlink/netwatch"
	"tend/internal/host/netlink/rtnl"
	"tend/internal/host/watch"
	"tend/internal/testkit/testns"
	"tend/resource"
)

func TestALinkEventWakesTheWatchersOfRoutes(t *testing.T) {
	if !testns.Enter(t, unix.CLONE_NEWNET) {
		return
	}
	hub := watch.New(slog.New(slog.DiscardHandler))
	defer hub.Close() // returns only once the feed has stopped
	woken := make(chan struct{}, 100)
	hub.Subscribe([]resource.Watch{netwatch.Watch(netwatch.Routes)}, func() { woken <- struct{}{} })
	for len(woken) > 0 {
		<-woken
	}
	loopback, err := netlink.LinkByName("lo")
	if err == nil {
		err = netlink.LinkSetUp(loopback)
	}
	if err != nil {
		t.Fatal(err)
	}
	select {
	case <-woken:
	case <-time.After(time.Minute):
		t.Fatal("no event")
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// bridge makes a link that is up, with the address 192.168.n.1/24.
func bridge(t *testing.T, n byte) netlink.Link {
	link := &netlink.Bridge{LinkAttrs: netlink.LinkAttrs{Name: fmt.Sprint("br", n), Flags: net.FlagUp, TxQLen: -1}}
	must(t, netlink.LinkAdd(link))
	must(t, netlink.AddrAdd(link, ownAddress(n)))
	return link
}

func ownAddress(n byte) *netlink.Addr {
	return &netlink.Addr{IPNet: &net.IPNet{IP: net.IP{192, 168, n, 1}, Mask: net.CIDRMask(24, 32)}}
}

func key(n int) rtnl.RouteKey {
	return rtnl.RouteKey{To: netip.PrefixFrom(netip.AddrFrom4([4]byte{10, byte(n >> 8), byte(n), 0}), 24), Table: unix.RT_TABLE_MAIN}
}

func route(n int, link, gateway byte) *netlink.Route {
	return &netlink.Route{Dst: &net.IPNet{IP: key(n).To.Addr().AsSlice(), Mask: net.CIDRMask(24, 32)}, Gw: net.IP{192, 168, link, gateway}}
}

func TestAnEventWakesOnlyThoseItConcerns(t *testing.T) {
	if !testns.Enter(t, unix.CLONE_NEWNET) {
		return
	}
	bridge(t, 0)
	second := bridge(t, 1)
	const sentinel = 4
	for n := range sentinel {
		must(t, netlink.RouteAdd(route(n, byte(n%2), 2)))
	}
	mirror, hub := &netwatch.Mirror{}, watch.New(nil)
	defer hub.Close()
	hub.Prefer(netwatch.Routing{Mirror: mirror})
	hub.Subscribe([]resource.Watch{netwatch.Watch(netwatch.Routes)}, func() {})
	woken := make(chan int, 100)
	for n := range sentinel + 1 {
		hub.Subscribe([]resource.Watch{mirror.Watch(netwatch.RouteTopic(key(n)))}, func() { woken <- n })
	}
	_, err := mirror.Routes(key(0))
	must(t, err)

	// Events keep their order, so once the sentinel is woken all the others have been.
	gateway := byte(2)
	expectWoken := func(change error, want ...int) {
		t.Helper()
		must(t, change)
		gateway++
		must(t, netlink.RouteReplace(route(sentinel, 0, gateway)))
		var got []int
		for n := <-woken; n != sentinel; n = <-woken {
			got = append(got, n)
		}
		if slices.Sort(got); !slices.Equal(slices.Compact(got), want) {
			t.Errorf("routes %v were woken, not %v", got, want)
		}
	}
	expectWoken(netlink.RouteDel(route(2, 0, 2)), 2)
	expectWoken(netlink.LinkSetMTU(second, 1400))
	expectWoken(netlink.LinkDel(bridge(t, 2)))
	expectWoken(netlink.LinkSetDown(second), 1, 3)
	if hub.Stats().Feeds != 1 {
		t.Errorf("there are %d subscriptions", hub.Stats().Feeds)
	}
}

func TestTheMirrorAgreesWithTheKernel(t *testing.T) {
	if !testns.Enter(t, unix.CLONE_NEWNET) {
		return
	}
	const keys = 4
	links := []netlink.Link{bridge(t, 0), bridge(t, 1)}
	mirror, random := &netwatch.Mirror{}, rand.New(rand.NewPCG(1, 2))
	defer mirror.Close()
	for step := range 1100 {
		on := byte(random.IntN(2))
		r := route(random.IntN(keys), on, byte(2+random.IntN(2)))
		// The kernel refuses many of these, which is as good a test.
		switch pick := random.IntN(42); {
		case step == 1000:
			for n := range 5000 {
				_ = netlink.RouteAdd(&netlink.Route{Dst: route(keys+n, 0, 0).Dst, Type: unix.RTN_BLACKHOLE, Table: 7})
			}
			_ = netlink.RouteReplace(route(0, 0, 9))
		case pick == 40:
			_, _ = netlink.LinkSetDown(links[on]), netlink.LinkSetUp(links[on])
		case pick == 41:
			_, _ = netlink.AddrDel(links[on], ownAddress(on)), netlink.AddrAdd(links[on], ownAddress(on))
		default:
			_ = []func(*netlink.Route) error{netlink.RouteAddEcmp, netlink.RouteAppend, netlink.RouteReplace, netlink.RouteDel, netlink.RouteDel}[pick%5](r)
		}
		if random.IntN(3) == 0 {
			for n := range keys {
				compare(t, mirror, n)
			}
		}
	}
}

func compare(t *testing.T, mirror *netwatch.Mirror, n int) {
	t.Helper()
	mirrored, err := mirror.Routes(key(n))
	must(t, err)
	actual, err := netlink.RouteListFiltered(netlink.FAMILY_V4, route(n, 0, 0), netlink.RT_FILTER_DST)
	must(t, err)
	if !slices.EqualFunc(mirrored, actual, func(a rtnl.Route, b netlink.Route) bool { return a.Via.String() == b.Gw.String() }) {
		t.Fatalf("the mirror has %v, and the kernel %v", mirrored, actual)
	}
}
