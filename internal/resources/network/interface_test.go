package network

import (
	"fmt"
	"net"
	"testing"

	"github.com/vishvananda/netlink"

	"tend/internal/conformance"
)

func describeLink(name string) string {
	l, err := netlink.LinkByName(name)
	if err != nil {
		return "none"
	}
	a := l.Attrs()
	text := fmt.Sprintf("%s up=%t mtu=%d port=%t", l.Type(), a.Flags&net.FlagUp != 0, a.MTU, a.MasterIndex != 0)
	if vxlan, ok := l.(*netlink.Vxlan); ok {
		text += fmt.Sprintf(" id=%d remote=%v:%d", vxlan.VxlanId, vxlan.Group, vxlan.Port)
	}
	return text
}

func TestInterfaceConforms(t *testing.T) {
	if !isolated(t) {
		return
	}
	created := func(name string, f fields, want string) conformance.Case {
		return conformance.Case{Name: name, Setup: func(t *testing.T) conformance.Subject {
			resetNetwork(t)
			return conformance.Subject{Name: "new0", Fields: f, Want: want, Observe: func() string { return describeLink("new0") },
				Drifts: []conformance.Drift{{Name: "deleted", Do: func() { must(t, netlink.LinkDel(link(t, "new0"))) }}}}
		}}
	}
	conformance.Run(t, kind(t, "interface"),
		created("bridge", fields{"type": "bridge", "mtu": 1400}, "bridge up=true mtu=1400 port=false"),
		created("veth", fields{"type": "veth", "peer": "new1", "up": false}, "veth up=false mtu=1500 port=false"),
		created("vxlan", fields{"type": "vxlan", "id": 7, "remote": "192.0.2.7", "parent": "v0"}, "vxlan up=true mtu=1450 port=false id=7 remote=192.0.2.7:4789"),
		conformance.Case{Name: "settings", Setup: func(t *testing.T) conformance.Subject {
			resetNetwork(t)
			must(t, netlink.LinkAdd(&netlink.Bridge{LinkAttrs: netlink.LinkAttrs{Name: "br0"}}))
			v0 := link(t, "v0")
			return conformance.Subject{
				Name: "v0", Fields: fields{"up": true, "mtu": 1400, "mac": "02-00-00-00-00-0A", "master": "br0"},
				Observe: func() string { return describeLink("v0") + " " + link(t, "v0").Attrs().HardwareAddr.String() },
				Want:    "veth up=true mtu=1400 port=true 02:00:00:00:00:0a",
				Drifts: []conformance.Drift{
					{Name: "down", Do: func() { must(t, netlink.LinkSetDown(v0)) }},
					{Name: "mtu", Do: func() { must(t, netlink.LinkSetMTU(v0, 1300)) }},
					{Name: "mac", Do: func() { must(t, netlink.LinkSetHardwareAddr(v0, net.HardwareAddr{2, 0, 0, 0, 0, 1})) }},
					{Name: "detached", Do: func() { must(t, netlink.LinkSetNoMaster(v0)) }},
				},
			}
		}},
		conformance.Case{Name: "absent", Setup: func(t *testing.T) conformance.Subject {
			resetNetwork(t)
			return conformance.Subject{Name: "v0", Fields: fields{"state": "absent"}, Want: "none",
				Observe: func() string { return describeLink("v0") }, Drifts: []conformance.Drift{{Name: "back", Do: func() { resetNetwork(t) }}}}
		}},
	)
}

func TestARefusedInterfaceLeavesAllAsItWas(t *testing.T) {
	if !isolated(t) {
		return
	}
	before := describeLink("v0")
	expectFailure(t, declare(t, "interface", "v0", fields{"type": "bridge"}), "is a veth link, not a bridge")
	expectFailure(t, declare(t, "interface", "v0", fields{"mtu": 1300, "master": "v1"}), "cannot set master")
	expectFailure(t, declare(t, "interface", "lo", fields{"state": "absent"}), "cannot be removed")
	expectFailure(t, declare(t, "interface", "v2", fields{"type": "veth", "peer": "v1"}), "v1, is taken")
	expectFailure(t, declare(t, "interface", "br0", fields{"type": "bridge", "mtu": 100000}), "cannot set mtu")
	expect(t, describeLink("v0")+describeLink("br0"), before+"none")

	declare(t, "interface", "vx2", fields{"type": "vxlan", "id": 2}).MustConverge()
	r := declare(t, "interface", "vx1", fields{"type": "vxlan", "id": 1, "remote": "192.0.2.7"})
	r.MustConverge()
	r.Redeclare(fields{"type": "vxlan", "id": 2})
	expectFailure(t, r, "VNI")
	expect(t, describeLink("vx1"), "vxlan up=true mtu=1500 port=false id=1 remote=192.0.2.7:4789")
	r.Redeclare(fields{"type": "vxlan", "id": 3})
	expect(t, conformance.Summary(r.MustConverge()), "id: 1 -> 3")
	expect(t, describeLink("vx1"), "vxlan up=true mtu=1500 port=false id=3 remote=192.0.2.7:4789")
}

func TestALinkTypeIsCreatedOrItsLackIsNamed(t *testing.T) {
	if !isolated(t) {
		return
	}
	for name, f := range map[string]fields{"dummy": {"type": "dummy"}, "vlan": {"type": "vlan", "parent": "v0", "id": 5}} {
		if r := declare(t, "interface", name, f); func() error { _, err := r.Converge(); return err }() != nil {
			expectFailure(t, r, "this kernel has no "+name+" links")
		} else {
			expect(t, link(t, name).Type(), name)
		}
	}
}

func TestAVlanWaitsForAParentThatIsDown(t *testing.T) {
	if !isolated(t) {
		return
	}
	parent, r := link(t, "v0"), declare(t, "interface", "v0.5", fields{"type": "vlan", "parent": "v0", "id": 5, "up": true})
	must(t, netlink.LinkSetDown(parent))
	expectFailure(t, r, "its parent v0 is down")
	expect(t, describeLink("v0.5"), "none")

	must(t, netlink.LinkSetUp(parent))
	if _, err := r.Converge(); err != nil {
		expectFailure(t, r, "this kernel has no vlan links")
		return
	}
	expect(t, describeLink("v0.5"), "vlan up=true mtu=1500 port=false")
	must(t, netlink.LinkSetDown(parent))
	expectFailure(t, r, "its parent v0 is down")
}

func TestANewBridgeKeepsItsMTUWhenASmallerPortJoins(t *testing.T) {
	if !isolated(t) {
		return
	}
	declare(t, "interface", "br0", fields{"type": "bridge", "mtu": 1500}).MustConverge()
	declare(t, "interface", "v0", fields{"master": "br0", "mtu": 1400}).MustConverge()
	expect(t, describeLink("br0"), "bridge up=true mtu=1500 port=false")
}
