package rtnl

import (
	"net/netip"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"tend/internal/host/netlink/nlconn"
)

func FuzzAddress(f *testing.F) {
	f.Add(PutAddress(Address{Link: 2, CIDR: netip.MustParsePrefix("192.0.2.1/24"), Lifetime: time.Minute, Floating: true, Metric: 5}).Data)
	f.Add(PutAddress(Address{Link: 3, CIDR: netip.MustParsePrefix("2001:db8::1/128"), Peer: netip.MustParseAddr("2001:db8::2")}).Data)
	f.Add(append(PutAddress(Address{CIDR: netip.MustParsePrefix("::1/128")}).Data, nlconn.Encode(nlconn.Bytes(unix.IFA_CACHEINFO, nil))...))
	f.Fuzz(func(t *testing.T, data []byte) {
		a, ok := ParseAddress(nlconn.Message{Data: slices.Clip(data)})
		if !ok {
			return
		}
		again, _ := ParseAddress(PutAddress(a))
		if again.Flags = a.Flags; again != a {
			t.Fatalf("%+v came back as %+v", a, again)
		}
	})
}

func FuzzRoute(f *testing.F) {
	r := Route{RouteKey: RouteKey{To: netip.MustParsePrefix("10.0.0.0/8"), Table: 300, Metric: 1}, Via: netip.MustParseAddr("fe80::1"), Link: 2, Tuning: "abcd"}
	f.Add(AddRoute(r, Create).Data)
	f.Add(append(AddRoute(r, Create).Data, nlconn.Encode(nlconn.Bytes(unix.RTA_VIA, nil))...))
	f.Add(append(AddRoute(r, Create).Data, nlconn.Encode(nlconn.Bytes(unix.RTA_MULTIPATH, []byte{16, 0, 0, 0, 3, 0, 0, 0, 8, 0, 5, 0, 10, 0, 0, 1}))...))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, hop := range AppendRoute(nil, nlconn.Message{Data: slices.Clip(data)}) {
			hop.Multipath, hop.Indirect = false, false
			if again := AppendRoute(nil, AddRoute(hop, Create)); len(again) != 1 || again[0] != hop {
				t.Fatalf("%#v came back as %#v", hop, again)
			}
		}
	})
}

func FuzzLink(f *testing.F) {
	f.Add(AddLink("v0", "v1", Definition{Type: "veth"}).Data)
	f.Add(AddLink("v0", "", Definition{Type: "vlan", Parent: 2, ID: 7}).Data)
	f.Add(AddLink("v0", "", Definition{Type: "vxlan", ID: 7, Port: 4789, Remote: netip.MustParseAddr("192.0.2.1")}).Data)
	f.Add(append(linkHeader(1), nlconn.Encode(nlconn.Bytes(unix.IFLA_MTU, nil))...))
	f.Fuzz(func(t *testing.T, data []byte) {
		link, ok := ParseLink(nlconn.Message{Data: slices.Clip(slices.Clone(data))})
		if !ok || link.Type != "vlan" && link.Type != "vxlan" {
			return
		}
		if again, _ := ParseLink(AddLink("v0", "", link.Definition)); again.Type != link.Type || again.ID != link.ID || again.Parent != link.Parent {
			t.Fatalf("%+v came back as %+v", link.Definition, again.Definition)
		}
	})
}
