//go:build system

package system

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"

	"tend/internal/testhost"
)

const benchLink = vethPair + " && ip address add 192.0.2.1/24 dev v0"

func routesProgram(count int) string {
	return fmt.Sprintf(`for i in range(%d) {
  route "10.${i / 256}.${i %% 256}.0/24" { via = "192.0.2.2" }
}
`, count)
}

func medianMillis(times []time.Duration) float64 {
	slices.Sort(times)
	return times[len(times)/2].Seconds() * 1000
}

// BenchmarkNetworkRepair times a deletion until the kernel tells of the repair, with 1,000 routes managed.
func BenchmarkNetworkRepair(b *testing.B) {
	// Each resource takes its turn seldom enough not to count as flapping.
	const addresses = 100
	h := testhost.Boot(b)
	h.Run(benchLink)
	d := h.Daemon(routesProgram(1000) + fmt.Sprintf(`address "192.0.2.1/24" { interface = "v0" }
for i in range(%d) {
  address "192.0.2.${100 + i}/24" { interface = "v0" }
}`, addresses))
	handle, events := enterNetwork(b, h)
	link, err := handle.LinkByName("v0")
	if err != nil {
		b.Fatal(err)
	}
	measure := func(name string, repair uint16, pause time.Duration, remove func(i int) error) {
		b.Run(name, func(b *testing.B) {
			var times []time.Duration
			for i := 0; b.Loop(); i++ {
				time.Sleep(pause) // The daemon is idle when a repair is called for.
				began := time.Now()
				if err := remove(i); err != nil {
					b.Fatal(err)
				}
				awaitEvent(b, events, repair)
				times = append(times, time.Since(began))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(medianMillis(times), "median-ms")
		})
		d.Await(converged)
	}
	deleteAddress := func(last int) error {
		return handle.AddrDel(link, &netlink.Addr{IPNet: &net.IPNet{IP: net.IPv4(192, 0, 2, byte(last)), Mask: net.CIDRMask(24, 32)}})
	}
	measure("route", unix.RTM_NEWROUTE, 20*time.Millisecond, func(i int) error {
		return handle.RouteDel(&netlink.Route{Dst: &net.IPNet{IP: net.IPv4(10, byte(i%1000/256), byte(i%1000), 0), Mask: net.CIDRMask(24, 32)}})
	})
	measure("address", unix.RTM_NEWADDR, 30*time.Millisecond, func(i int) error { return deleteAddress(100 + i%addresses) })
}

// enterNetwork opens sockets in the host's network namespace.
func enterNetwork(b *testing.B, h *testhost.Host) (*netlink.Handle, *nl.NetlinkSocket) {
	namespace, err := netns.GetFromPid(h.PID())
	if err != nil {
		b.Fatal(err)
	}
	defer namespace.Close()
	handle, err := netlink.NewHandleAt(namespace, unix.NETLINK_ROUTE)
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(handle.Close)
	events, err := nl.SubscribeAt(namespace, netns.None(), unix.NETLINK_ROUTE, unix.RTNLGRP_IPV4_IFADDR, unix.RTNLGRP_IPV4_ROUTE)
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(events.Close)
	if err := events.SetReceiveTimeout(&unix.Timeval{Sec: 30}); err != nil {
		b.Fatal(err)
	}
	return handle, events
}

func awaitEvent(b *testing.B, events *nl.NetlinkSocket, kind uint16) {
	for {
		messages, _, err := events.Receive()
		if err != nil {
			b.Fatal(err)
		}
		if messages[0].Header.Type == kind {
			return
		}
	}
}

// BenchmarkTenThousandRoutes times the whole of tend apply, and ip -batch, each on an empty table.
func BenchmarkTenThousandRoutes(b *testing.B) {
	const count = 10000
	h := testhost.Boot(b)
	h.Run(benchLink)
	var batch strings.Builder
	for i := range count {
		fmt.Fprintf(&batch, "route add 10.%d.%d.0/24 via 192.0.2.2\n", i/256, i%256)
	}
	h.WriteFile("/run/routes.batch", batch.String())
	h.WriteFile("/run/routes.tend", routesProgram(count))
	timed := func(command string) time.Duration {
		output := h.Run(fmt.Sprintf(`set -e; rm -rf /run/state; ip address flush dev v0; ip address add 192.0.2.1/24 dev v0
			began=$(date +%%s%%N); %s >/dev/null; ended=$(date +%%s%%N)
			[ $(ip route | grep -c via) = %d ]; echo $((ended - began))`, command, count))
		nanoseconds, err := strconv.Atoi(strings.TrimSpace(output))
		if err != nil {
			b.Fatal(err)
		}
		return time.Duration(nanoseconds)
	}
	var ours, theirs []time.Duration
	for b.Loop() {
		theirs = append(theirs, timed("ip -batch /run/routes.batch"))
		ours = append(ours, timed("tend apply --state-dir /run/state /run/routes.tend 2>/dev/null"))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(medianMillis(ours), "tend-ms")
	b.ReportMetric(medianMillis(theirs), "ip-ms")
	b.ReportMetric(medianMillis(ours)/medianMillis(theirs), "ratio")
}
