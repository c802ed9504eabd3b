package network

import (
	"cmp"
	"math"
	"net/netip"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"tend/internal/host/netlink/netwatch"
	"tend/internal/host/netlink/rtnl"
	"tend/internal/resources/network/internal/claim"
	"tend/resource"
)

// defaultMetric6 is what the kernel makes of an IPv6 route's metric 0.
const defaultMetric6 = 1024

type routeSpec struct {
	Label     string `tend:"label,name" doc:"Any name, and the default for to."`
	To        string `tend:"to" doc:"The destination: a CIDR, a single address, or default. The default route is for IPv6 if via or source is; ::/0 always is."`
	Via       string `tend:"via" doc:"The gateway's address. Without it, the destination is reached directly on the interface."`
	Interface string `tend:"interface" doc:"The link to send on. Without it, the kernel finds the gateway's."`
	Metric    int    `tend:"metric" doc:"Of several routes to one destination, that with the lowest metric is used. Without it the metric is 0, or 1024 for IPv6."`
	Table     string `tend:"table,orint" doc:"The routing table: a number, or main, local or default."`
	Source    string `tend:"source" doc:"This host's address to send from."`
	Type      string `tend:"type" enum:"unicast,blackhole,unreachable,prohibit" doc:"What becomes of a packet: it is sent on, dropped silently, or refused with one of two errors."`
	OnLink    bool   `tend:"onlink" doc:"Take the gateway to be on the interface, though it is in none of its subnets."`
	State     string `tend:"state" enum:"present,absent" doc:"Whether the route exists."`

	kernel *netwatch.Mirror
	// parsed saves parsing the fields again for each of the engine's questions.
	parsed *rtnl.Route
}

// routeTypes is indexed by the kernel's number for each type.
func routeTypes() [12]string {
	return [...]string{
		"unspec", "unicast", "local", "broadcast", "anycast", "multicast", "blackhole", "unreachable", "prohibit", "throw", "nat", "xresolve",
	}
}

// route gives the route without its link. Its destination is not valid while only a label is known.
func (s *routeSpec) route() rtnl.Route {
	if s.parsed == nil {
		s.parsed = new(s.parse(new(faults)))
	}
	return *s.parsed
}

func (s *routeSpec) parse(f *faults) rtnl.Route {
	r := rtnl.Route{Via: f.address("via", s.Via), Source: f.address("source", s.Source), OnLink: s.OnLink, Protocol: unix.RTPROT_STATIC}
	r.To, r.Table, r.Metric = s.destination(f, cmp.Or(r.Source, r.Via)), parseTable(f, s.Table), uint32(s.Metric)
	types := routeTypes()
	r.Type = uint8(slices.Index(types[:], s.Type))
	if r.To.Addr().Is6() {
		r.Metric = cmp.Or(r.Metric, defaultMetric6)
	} else if r.Type == unix.RTN_UNICAST && !r.Via.IsValid() {
		r.Scope = unix.RT_SCOPE_LINK
	}
	return r
}

func (s *routeSpec) destination(f *faults, family netip.Addr) netip.Prefix {
	text := cmp.Or(s.To, s.Label)
	switch {
	case text == "default" && family.Is6():
		return netip.PrefixFrom(netip.IPv6Unspecified(), 0)
	case text == "default":
		return netip.PrefixFrom(netip.IPv4Unspecified(), 0)
	}
	to, err := rtnl.ParseSubnet(text)
	if err != nil {
		*f = append(*f, labelFault("to", s.To, err.Error()))
	}
	return to
}

func parseTable(f *faults, text string) uint32 {
	switch text {
	case "main":
		return unix.RT_TABLE_MAIN
	case "local":
		return unix.RT_TABLE_LOCAL
	case "default":
		return unix.RT_TABLE_DEFAULT
	}
	number, err := strconv.ParseUint(text, 10, 32)
	f.refuse(err != nil || number == 0, "table", "must be a number from 1 to 4294967295, or main, local or default")
	return uint32(number)
}

func (s *routeSpec) Validate() error {
	var f faults
	r := s.parse(&f)
	s.parsed = &r
	f.linkName("interface", s.Interface)
	f.refuse(s.Metric < 0 || int64(s.Metric) > math.MaxUint32, "metric", "must be from 0 to 4294967295")
	f.refuse(r.Via.Is4() && r.To.Addr().Is6(), "via", "must be an IPv6 address, as the destination is")
	f.refuse(r.Via.IsMulticast(), "via", "must be a unicast address")
	f.refuse(r.Source.IsValid() && r.To.IsValid() && r.Source.Is4() != r.To.Addr().Is4(), "source", "must be of the same IP version as the destination")
	f.refuse(s.OnLink && (s.Via == "" || s.Interface == ""), "onlink", "needs both via and interface")
	hasHop := s.Via != "" || s.Interface != ""
	switch {
	case r.Type != unix.RTN_UNICAST:
		f.refuse(hasHop, "type", "a route that discards packets takes neither via nor interface")
	case s.State == present:
		f.refuse(!hasHop, "", "a route needs via, interface or both")
		f.refuse(r.Via.Is6() && r.Via.IsLinkLocalUnicast() && s.Interface == "", "interface", "is required with a link-local gateway")
	}
	return f.err()
}

func (s *routeSpec) Watches() []resource.Watch {
	return []resource.Watch{s.kernel.Watch(netwatch.RouteTopic(s.route().RouteKey))}
}

func (s *routeSpec) Relations() resource.Relations {
	r := s.route()
	// A spec with nothing but a name may yet get another metric or table.
	if !r.To.IsValid() || s.Via == "" && s.Interface == "" && s.State == present && r.Type == unix.RTN_UNICAST {
		return resource.Relations{}
	}
	relations := resource.Relations{Owns: []resource.Claim{{Class: "route", Name: r.String()}}, Needs: s.needs(r), Absent: s.State == absent}
	if s.Via == "" && s.Interface != "" && isLAN(r.To) {
		relations.Makes = claim.Subnet(r.To)
	}
	return relations
}

// isLAN tells a direct route that may be what makes a gateway reachable from a wide
// one, as into a VPN, whose failure must not hold up the routes whose gateways it happens to cover.
func isLAN(to netip.Prefix) bool { return to.Addr().Is4() && to.Bits() >= 24 || to.Bits() >= 64 }

func (s *routeSpec) needs(r rtnl.Route) (needs []resource.Claim) {
	if r.Via.IsValid() && !s.OnLink && (r.Via.Is4() || !r.Via.IsLinkLocalUnicast()) {
		needs = claim.SubnetsOf(r.Via)
	} else if s.Interface != "" {
		needs = []resource.Claim{claim.Addressed(s.Interface, r.To.Addr())}
	}
	if s.Interface != "" {
		needs = append(needs, claim.Interface(s.Interface), claim.Peer(s.Interface))
	}
	if r.Source.IsValid() {
		needs = append(needs, claim.IP(r.Source))
	}
	return needs
}

func (s *routeSpec) Scheduling() resource.Scheduling {
	const limit = 512 // A lone repair does not wait for a whole table to be loaded.
	return resource.Scheduling{Batch: resource.Batch{Key: "route", Limit: limit}}
}
