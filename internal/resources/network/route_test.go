package network

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/vishvananda/netlink"

	"tend/internal/conformance"
	"tend/internal/host/netlink/netwatch"
	"tend/resource"
)

func withGateways(t *testing.T) {
	resetNetwork(t)
	addAddresses(t, "v0", "192.0.2.1/24", "2001:db8::1/64")
}

func TestRouteConforms(t *testing.T) {
	if !isolated(t) {
		return
	}
	const to4, to6 = "10.1.0.0/16", "2001:db8:1::/48"
	subject := func(t *testing.T, to string, f fields, want string, drifts ...conformance.Drift) conformance.Subject {
		return conformance.Subject{Name: to, Fields: f, Want: want, Drifts: drifts, Observe: func() string { return routesTo(t, to) }}
	}
	conformance.Run(t, kind(t, "route"),
		conformance.Case{Name: "IPv4", Setup: func(t *testing.T) conformance.Subject {
			withGateways(t)
			must(t, netlink.RouteAdd(route(t, to4, "192.0.2.9", 50)))
			const ours, other = "via 192.0.2.2 metric 0 table 254; ", "via 192.0.2.9 metric 50 table 254"
			return subject(t, to4, fields{"via": "192.0.2.2"}, ours+other,
				conformance.Drift{Name: "deleted", Do: func() { must(t, netlink.RouteDel(route(t, to4, "192.0.2.2", 0))) }},
				conformance.Drift{Name: "replaced", Do: func() { must(t, netlink.RouteReplace(route(t, to4, "192.0.2.3", 0))) }},
				conformance.Drift{Name: "shadowed", Do: func() { must(t, netlink.RouteAddEcmp(route(t, to4, "192.0.2.3", 0))) },
					Want: ours + "via 192.0.2.3 metric 0 table 254; " + other},
				conformance.Drift{Name: "link down and up", Do: func() { flap(t, "v0") }, Want: "via 192.0.2.2 metric 0 table 254"},
				conformance.Drift{Name: "address gone and back", Do: func() {
					must(t, netlink.AddrDel(link(t, "v0"), addr(t, "192.0.2.1/24")))
					addAddresses(t, "v0", "192.0.2.1/24")
				}})
		}},
		conformance.Case{Name: "IPv6 in place of another", Setup: func(t *testing.T) conformance.Subject {
			withGateways(t)
			must(t, netlink.RouteAdd(route(t, to6, "2001:db8::9", 0)))
			return subject(t, to6, fields{"via": "2001:db8::2", "interface": "v0"}, "via 2001:db8::2 metric 1024 table 254",
				conformance.Drift{Name: "deleted", Do: func() { must(t, netlink.RouteDel(route(t, to6, "2001:db8::2", 0))) }},
				conformance.Drift{Name: "a second gateway", Do: func() { must(t, netlink.RouteAppend(route(t, to6, "2001:db8::3", 0))) }})
		}},
		conformance.Case{Name: "direct, in a table", Setup: func(t *testing.T) conformance.Subject {
			withGateways(t)
			return subject(t, to4, fields{"interface": "v0", "table": 1000, "metric": 5, "source": "192.0.2.1"}, "via <nil> metric 5 table 1000",
				conformance.Drift{Name: "link made anew", Do: func() { withGateways(t) }})
		}},
		conformance.Case{Name: "absent", Setup: func(t *testing.T) conformance.Subject {
			withGateways(t)
			add := func() { must(t, netlink.RouteAppend(route(t, to4, "192.0.2.2", 0))) }
			must(t, netlink.RouteAdd(route(t, to4, "192.0.2.3", 0)))
			must(t, netlink.RouteAdd(route(t, to4, "192.0.2.2", 7)))
			add()
			return subject(t, to4, fields{"via": "192.0.2.2", "state": "absent"},
				"via 192.0.2.3 metric 0 table 254; via 192.0.2.2 metric 7 table 254", conformance.Drift{Name: "back", Do: add})
		}},
	)
}

func TestOtherShapesOfRouteComeAndGo(t *testing.T) {
	if !isolated(t) {
		return
	}
	withGateways(t)
	for name, f := range map[string]fields{
		"10.1.0.0/16":     {"type": "blackhole"},
		"2001:db8:1::/48": {"type": "unreachable"},
		"10.2.0.1":        {"via": "203.0.113.1", "interface": "v0", "onlink": true},
		"10.3.0.0/16":     {"via": "fe80::1", "interface": "v0"},
		"default":         {"via": "fe80::1", "interface": "v0"},
	} {
		r := declare(t, "route", name, f)
		r.MustConverge()
		f["state"] = "absent"
		r.Redeclare(f)
		expect(t, conformance.Summary(r.MustConverge()), "state: present -> absent")
	}
}

func TestABatchReadsTheTableOnceAndFailsOnlyWhatIsWrong(t *testing.T) {
	if !isolated(t) {
		return
	}
	withGateways(t)
	kernel := &netwatch.Mirror{}
	bad := conformance.Declare(t, conformance.Find(t, kindsOn(kernel), "route"), "172.16.0.0/12", fields{"via": "203.0.113.1"})
	batch := []*conformance.Resource{bad, bad.Sibling("default", fields{"via": "198.51.100.1"}), bad.Sibling("198.51.100.1", fields{"interface": "v0"})}
	for i := range 5000 {
		batch = append(batch, bad.Sibling(fmt.Sprintf("10.%d.%d.0/24", i/256, i%256), fields{"via": "192.0.2.2"}))
	}
	outcomes := conformance.ConvergeAll(batch...)
	if err := outcomes[0].Err; !errors.Is(err, resource.ErrMissing) || !errors.Is(err, resource.ErrUntouched) {
		t.Errorf("an unreachable gateway gave %v", err)
	}
	for _, outcome := range outcomes[1:] {
		must(t, outcome.Err)
	}
	must(t, netlink.RouteDel(route(t, "10.0.0.0/24", "192.0.2.2", 0)))
	if changes := batch[3].MustConverge(); len(changes) == 0 || kernel.Dumps() != 1 {
		t.Errorf("the repair made %v, and the table was read %d times", changes, kernel.Dumps())
	}
}

func TestANewRouteIsDescribedByWhatItsNameDoesNotSay(t *testing.T) {
	if !isolated(t) {
		return
	}
	r := declare(t, "route", "bogons", fields{"to": "203.0.113.0/24", "type": "blackhole", "metric": 5, "table": 7})
	expect(t, conformance.Summary(r.MustConverge()), "state: absent -> present; to: -> 203.0.113.0/24; type: -> blackhole; metric: -> 5; table: -> 7")
}

func TestAGatewayWaitsOnlyForANarrowDirectRoute(t *testing.T) {
	relations := func(name string, f fields) resource.Relations {
		return declare(t, "route", name, f).Spec().(resource.Related).Relations()
	}
	needs := relations("default", fields{"via": "10.0.0.1"}).Needs
	for to, want := range map[string]bool{"10.0.0.1": true, "10.0.0.0/28": true, "10.0.0.0/24": true, "10.0.0.16/28": false, "10.0.0.0/8": false} {
		made := relations(to, fields{"interface": "tun0"}).Makes
		if got := slices.ContainsFunc(needs, func(need resource.Claim) bool { return slices.Contains(made, need) }); got != want {
			t.Errorf("waiting for %s is %t", to, got)
		}
	}
}
