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

	"tend/internal/testkit/testhost"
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

// BenchmarkNetworkRepair times from the request to delete until the kernel tells of the repair, with 1,000 routes managed.
func BenchmarkNetworkRepair(b *testing.B) {
	subnet := func(a, b, c, d int) *net.IPNet {
		return &net.IPNet{IP: net.IPv4(byte(a), byte(b), byte(c), byte(d)), Mask: net.CIDRMask(24, 32)}
	}
	b.Run("route", func(b *testing.B) {
		timeRepairs(b, 200, unix.RTNLGRP_IPV4_ROUTE, unix.RTM_NEWROUTE, func(h *netlink.Handle, _ netlink.Link, i int) error {
			return h.RouteDel(&netlink.Route{Dst: subnet(10, 0, i, 0)})
		})
	})
	// The address takes all the routes with it. More rounds would count as flapping.
	b.Run("address", func(b *testing.B) {
		timeRepairs(b, 9, unix.RTNLGRP_IPV4_IFADDR, unix.RTM_NEWADDR, func(h *netlink.Handle, link netlink.Link, _ int) error {
			return h.AddrDel(link, &netlink.Addr{IPNet: subnet(192, 0, 2, 1)})
		})
	})
}

func timeRepairs(b *testing.B, rounds int, group uint, repair uint16, remove func(*netlink.Handle, netlink.Link, int) error) {
	check := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	h := testhost.Boot(b)
	h.Run(benchLink)
	namespace, err := netns.GetFromPid(h.PID())
	check(err)
	defer namespace.Close()
	handle, err := netlink.NewHandleAt(namespace, unix.NETLINK_ROUTE)
	check(err)
	defer handle.Close()
	link, err := handle.LinkByName("v0")
	check(err)

	var times []time.Duration
	for b.Loop() {
		d := h.Daemon(routesProgram(1000) + `address "192.0.2.1/24" { interface = "v0" }`)
		events, err := nl.SubscribeAt(namespace, netns.None(), unix.NETLINK_ROUTE, group)
		check(err)
		check(events.SetReceiveTimeout(&unix.Timeval{Sec: 30}))
		for i := range rounds {
			time.Sleep(time.Second / time.Duration(rounds)) // The daemon is idle when a repair is called for.
			began := time.Now()
			check(remove(handle, link, i))
			for seen := uint16(0); seen != repair; {
				messages, _, err := events.Receive()
				check(err)
				seen = messages[0].Header.Type
			}
			times = append(times, time.Since(began))
		}
		events.Close()
		d.Await(converged)
		d.Stop()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(medianMillis(times), "median-ms")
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
