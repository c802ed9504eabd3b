//go:build system

package system

import (
	"strings"
	"testing"

	"tend/internal/model/report"
	"tend/internal/testkit/testhost"
)

const vethPair = "ip link add v0 type veth peer name v1 && ip link set v0 up && ip link set v1 up"

func TestNetworkIsPlannedAppliedAndUndone(t *testing.T) {
	h := testhost.Boot(t)
	const program = `
component net() {
  route "10.9.0.0/16" { via = "192.0.2.130", source = "192.0.2.129" }
  route "default" { via = "2001:db8::2", table = 100 }
  address "192.0.2.129/25" { interface = "br0" }
  address "2001:db8::1/64" { interface = "br0", dad = false }
  interface "v1" { mtu = 1400 }
  interface "v0" { type = "veth", peer = "v1", master = "br0" }
  interface "br0" { type = "bridge" }
  firewall "mine" { policy = {input = "drop"} }
}
net "all" { on_remove = "undo" }`
	const state = "ip -brief link; ip route show table all; nft list ruleset"
	before := h.Run(state)
	if plan := h.Plan(program); plan.Summary.Failed+plan.Summary.Blocked+plan.Summary.Kept > 0 || h.Run(state) != before {
		t.Fatalf("a plan should foresee changes, and make none: %+v", plan)
	}
	expectEvery(t, h.Apply(program), report.Repaired)
	expectEvery(t, h.Apply(program), report.Kept)
	h.WriteFile(testhost.ProgramPath, "let nothing = 0")
	expectEvery(t, h.Tend("apply", "--confirm", testhost.ProgramPath), report.Undone)
	if after := h.Run(state); after != before {
		t.Errorf("undo should give\n%s\nbut gave\n%s", before, after)
	}
}

func TestNetworkFaultsStayWithTheirResource(t *testing.T) {
	h := testhost.Boot(t)
	h.Run(vethPair)
	r := h.Apply(`
address "192.0.2.1/24" { interface = "v0" }
route "10.1.0.0/16" { via = "192.0.2.2" }
route "10.2.0.0/16" { via = "203.0.113.1" }
interface "eth9" { up = true }
address "198.51.100.1/24" { interface = "eth9" }
firewall "bad" { content = "chain c {\n  no such rule\n}" }`)
	expectOutcome(t, r, "route", "10.1.0.0/16", report.Repaired)
	expectOutcome(t, r, "route", "10.2.0.0/16", report.Failed, "gateway 203.0.113.1 is unreachable")
	expectOutcome(t, r, "interface", "eth9", report.Failed, "does not exist yet")
	expectOutcome(t, r, "address", "198.51.100.1/24", report.Blocked)
	expectOutcome(t, r, "firewall", "bad", report.Failed, "line 2", "no such rule")

	h.WriteFile("/run/p.tend", `address "192.0.2.9/24" { interface = "v0" }
firewall "f" {}
file "/run/made" { content = "" }`)
	output, _ := h.Try("setpriv --bounding-set -net_admin tend apply --state-dir /run/s /run/p.tend 2>/dev/null; test -e /run/made && echo made it")
	if strings.Count(output, "CAP_NET_ADMIN") != 2 || !strings.Contains(output, "made it") {
		t.Errorf("the lack of a capability should fail two resources, and name it:\n%s", output)
	}

	for program, want := range map[string]string{
		`address "192.0.2.300/24" { interface = "v0" }`:                                                          "prefix length",
		`interface "v0" { mac = "02:00:00:00:00" }`:                                                              "six bytes",
		"route \"default\" { via = \"192.0.2.2\" }\nroute \"0.0.0.0/0\" { via = \"192.0.2.3\", table = 254 }":    "both manage route",
		"address \"2001:db8::1/64\" { interface = \"v0\" }\naddress \"2001:DB8:0::1/48\" { interface = \"v0\" }": "both manage address",
	} {
		h.WriteFile("/run/p.tend", program)
		if output, code := h.Try("tend check /run/p.tend"); code != 1 || !strings.Contains(output, want) {
			t.Errorf("check should say %q of %s, but said\n%s", want, program, output)
		}
	}
}

func TestNetworkWaitsForALinkAndAGateway(t *testing.T) {
	h := testhost.Boot(t)
	// With no retries, only an event can lead to another attempt.
	d := h.StartDaemon(`
interface "v0" { up = true, mtu = 1400, retry = 0 }
address "192.0.2.1/24" { interface = "v0", retry = 0 }
route "10.1.0.0/16" { via = "192.0.2.2", retry = 0 }
route "10.2.0.0/16" { via = "198.51.100.2", retry = 0 }
route "10.3.0.0/16" { interface = "v1", retry = 0 }`)
	d.Await(func(r report.Report) bool { return r.Summary.Failed == 3 && r.Summary.Blocked == 2 })
	h.Run("ip link add late type veth peer name v1 && ip link set late name v0")
	h.Eventually("ip route | grep -q 10.1.0.0/16 && ip link show v0 | grep -q 'mtu 1400'")
	h.Run("ip link set v1 up")
	h.Eventually("ip route | grep -q 10.3.0.0/16")
	h.Run("ip address add 198.51.100.1/24 dev v1")
	d.Await(converged)
}

func TestNetworkSourcesFollowAndFloatingAddressesLapse(t *testing.T) {
	h := testhost.Boot(t)
	h.Run(vethPair + " && ip address add 192.0.2.5/24 dev v0 valid_lft 3600 preferred_lft 3600")
	d := h.Daemon(`
address "vip" { cidr = "192.0.2.100/24", interface = "v0", lifetime = 2s, notify = @exec["count"] }
address "long" { cidr = "198.51.100.1/24", interface = "v0", lifetime = 1h }
exec "count" { run = "echo >>/run/count", refresh_only = true }
firewall "empty" {}
file "/run/address" { content = host.address ?? "none" }
file "/run/counts" { content = "${len(net.interfaces())} ${len([r for r in net.routes() if r.to == "default"])}" }`)
	const hasVIP = "ip address show v0 | grep -q 192.0.2.100"
	if families := h.Run(daemonSockets); families != "0 0\n12 0\n" {
		t.Errorf("there should be one subscription to routing and one to netfilter, not\n%s", families)
	}
	h.Run("grep -qx 192.0.2.5 /run/address && ip address del 192.0.2.5/24 dev v0")
	h.Eventually("grep -qx none /run/address")
	h.Run("ip address add 192.0.2.6/24 dev v0 && ip route add default via 192.0.2.1 && ip link add br0 type bridge")
	h.Eventually("grep -qx 192.0.2.6 /run/address && grep -qx \"$(ip -o link | wc -l) 1\" /run/counts")

	// Five renewals outlast the lifetime.
	h.Run("(ip -o monitor address | { grep -m 5 192.0.2.100 >/run/seen; touch /run/renewed; }) >/dev/null 2>&1 &")
	h.Eventually("test -e /run/renewed")
	if vip := entryOf(d.Status(), "address", "vip"); vip.Repairs != 1 || vip.Flapping || h.Run("wc -l </run/count") != "1\n" {
		t.Errorf("renewals should not count as repairs: %+v", vip)
	}

	thaw := d.Freeze()
	h.Eventually("! " + hasVIP)
	h.Run("ip address show v0 | grep -q 192.0.2.6/")
	thaw()
	h.Eventually(hasVIP)
	d.Kill()
	h.Eventually("! " + hasVIP)
}

func TestNetworkFirewallShowsADiff(t *testing.T) {
	h := testhost.Boot(t)
	program := func(ports string) string {
		return `firewall "f" { input = [{action = "drop", protocol = "tcp", port = ` + ports + `}] }`
	}
	expectEvery(t, h.Apply(program("23")), report.Repaired)
	h.Plan(program(`[23, "6000-6010"]`))
	if output := h.Run("tend plan " + testhost.ProgramPath); !strings.Contains(output, "th dport { 23 }") || !strings.Contains(output, "{ 23, 6000-6010 }") {
		t.Errorf("the plan should show both rules:\n%s", output)
	}
}

func TestNetworkFirewallFollowsTheLinksThatItIsBoundTo(t *testing.T) {
	h := testhost.Boot(t)
	const program = `
firewall "f" { content = "chain c { iif { br0, v1 } drop; }", retry = 0 }
interface "br0" { type = "bridge" }
interface "v0" { type = "veth", peer = "v1" }`
	expectOutcome(t, h.Plan(program), "firewall", "f", report.Pending)
	h.Daemon(program)
	// Until it is loaded again, the rule shows the number of the link that is gone.
	h.Run("ip link del br0")
	h.Eventually("nft list table inet f | grep -q br0")
}

func TestNetworkTakesARouteOffANexthopAndFindsALinkByAnotherName(t *testing.T) {
	h := testhost.Boot(t)
	h.Run(vethPair + " && ip address add 192.0.2.1/24 dev v0 && ip nexthop add id 1 via 192.0.2.2 dev v0 && ip route add default nhid 1")
	d := h.StartDaemon(`
route "10.1.0.0/16" { via = "192.0.2.2" }
interface "enp9s0" { mtu = 1400, retry = 0 }
file "/run/defaults" { content = "${len([r for r in net.routes() if r.to == "default"])}" }`)
	d.Await(func(r report.Report) bool { return r.Summary.Failed == 1 && r.Summary.Repaired == 2 })
	expectOutcome(t, d.Status(), "interface", "enp9s0", report.Failed, "waiting")
	h.Run("ip link property add dev v1 altname enp9s0")
	h.Eventually("ip link show v1 | grep -q 'mtu 1400'")

	h.Run("ip route replace 10.1.0.0/16 nhid 1")
	h.Eventually("ip route show 10.1.0.0/16 | grep -qv nhid")
	h.Run("grep -qx 1 /run/defaults && ip nexthop del id 1")
	h.Eventually("grep -qx 0 /run/defaults")
}
