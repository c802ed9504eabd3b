//go:build system

package system

import (
	"strings"
	"testing"

	"tend/internal/model/report"
	"tend/internal/testkit/testhost"
)

const (
	routerDir = "/etc/tend/router"
	inLab     = "set -e; . " + routerDir + "/lab.sh; "
	// daemonSockets lists the daemon's netlink sockets that are in multicast groups, with each one's family and dropped events.
	daemonSockets = `ls -l /proc/$(pgrep -xo tend)/fd | sed -n 's/.*socket:\[\(.*\)\]/\1/p' >/run/inodes
		awk 'NR == FNR { mine[$1] = 1; next } mine[$10] && $4 != "00000000" { print $2, $9 }' /run/inodes /proc/net/netlink | sort -n`
)

func converged(r report.Report) bool { return r.Converged }

func TestRouterKeepsTrafficFlowing(t *testing.T) {
	h := testhost.Boot(t)
	h.CopyDir("../../examples/router", routerDir)
	h.Run(inLab + "build_lab; ! traffic_flows")
	h.Run("nft add table inet other && nft add chain inet other mine")
	d := h.StartDaemonOn(routerDir)
	d.Await(converged)
	h.Eventually(inLab + "traffic_flows")
	h.Run(inLab + "serve inside 9090; ip -n outside route add 10.0.1.0/24 via 192.0.2.1; ! ask outside 10.0.1.2 9090")

	for _, breakage := range []struct{ script, kind, name string }{
		{"ip address del 192.0.2.1/24 dev wan0", "route", "default"},
		{"ip address del 10.0.1.1/24 dev br0", "address", "10.0.1.1/24"},
		{"ip route del default", "route", "default"},
		{"ip route replace default via 192.0.2.99", "route", "default"},
		{"ip link del br0", "address", "10.0.1.1/24"},
		{"ip link set lan0 nomaster", "interface", "lan0"},
		{"nft delete table inet router", "firewall", "router"},
		{"nft insert rule inet router forward drop", "firewall", "router"},
		{"ip link set wan0 mtu 1280", "interface", "wan0"},
		{"ip link set wan0 down && ip link set wan0 up", "route", "default"},
	} {
		before := entryOf(d.Status(), breakage.kind, breakage.name).Repairs
		t.Log(breakage.script)
		h.Run(breakage.script)
		d.Await(func(r report.Report) bool {
			return r.Converged && entryOf(r, breakage.kind, breakage.name).Repairs > before
		})
		h.Eventually(inLab + "traffic_flows")
	}
	h.Run("ip link show wan0 | grep -q 'mtu 1500' && nft list chain inet other mine")

	// While the daemon is frozen, the flood fills its socket, so the breakages after it are never told.
	thaw := d.Freeze()
	h.Run(`awk 'BEGIN { for (i = 0; i < 25000; i++) printf "route add blackhole 172.16.%d.%d\nroute del blackhole 172.16.%d.%d\n", i/256, i%256, i/256, i%256 }' | ip -batch - &&
		ip route del default && ip address del 10.0.1.1/24 dev br0 && ip link set wan0 mtu 1280`)
	if sockets := h.Run(daemonSockets); !strings.HasPrefix(sockets, "0 ") || strings.HasPrefix(sockets, "0 0\n") {
		t.Fatalf("the routing socket should have dropped events, but the families and drops are\n%s", sockets)
	}
	thaw()
	h.Eventually(inLab + "traffic_flows")
	h.Eventually("ip link show wan0 | grep -q 'mtu 1500'")
	d.Await(converged)

	// Events work as before.
	h.Run("ip route del default")
	h.Eventually(inLab + "traffic_flows")
	d.Stop()
}

func TestRouterScriptRunsInNamespacesOfItsOwn(t *testing.T) {
	h := testhost.Boot(t)
	h.CopyDir("../../examples/router", routerDir)
	const network = "ip address; ip route; ip netns; nft list ruleset; cat /proc/sys/net/ipv4/ip_forward"
	before := h.Run(network)
	if output := h.Run(routerDir + "/try.sh"); strings.Count(output, "traffic flows") != 7 {
		t.Errorf("traffic should flow at the start and after six breakages:\n%s", output)
	}
	if after := h.Run(network); after != before {
		t.Errorf("the script changed the host's network from\n%s\nto\n%s", before, after)
	}
}
