package facts

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"tend/internal/host/netlink/netwatch"
	"tend/internal/host/netlink/rtnl"
	"tend/internal/model/types"
	"tend/internal/model/value"
	"tend/resource"
)

// floatingLifetime tells a floating address that lacks tend's mark: one that
// must be renewed this often follows a leader, not a DHCP lease.
const floatingLifetime = 30 * time.Second

func addressFacts() []Fact {
	watches := []resource.Watch{netwatch.Watch(netwatch.DefaultRoutes)}
	return []Fact{
		{
			Name: "address", Doc: "The host's own IPv4 address: that of the default route's interface, or else of the first that is up. It is never a secondary or floating address, and is absent if there is no other.",
			Type: types.Str, Read: ownAddress(4), Watches: watches,
		},
		{
			Name: "address6", Doc: "The host's own global IPv6 address, chosen as `host.address` is. It is never a temporary one.",
			Type: types.Str, Read: ownAddress(6), Watches: watches,
		},
		{
			Name: "addresses", Doc: "The global addresses of the interfaces that are up, less secondary and floating ones. For all, see `net.addresses`.",
			Type: types.List(types.Str), Watches: []resource.Watch{netwatch.Watch(netwatch.Addresses)},
			Read: fromNetwork(func(n network) (value.Value, error) {
				var own []string
				for _, address := range n.own() {
					own = append(own, address.CIDR.Addr().String())
				}
				return value.Strs(own), nil
			}),
		},
	}
}

func ownAddress(version int) func() (value.Value, error) {
	return fromNetwork(func(n network) (value.Value, error) {
		routes, err := n.routes(version)
		if err != nil {
			return value.Value{}, err
		}
		defaults := slices.DeleteFunc(routes, func(r rtnl.Route) bool { return r.To.Bits() > 0 || r.Type != unix.RTN_UNICAST })
		var way rtnl.Route
		if len(defaults) > 0 {
			way = slices.MinFunc(defaults, func(a, b rtnl.Route) int { return cmp.Compare(a.Metric, b.Metric) })
		}
		candidates := slices.DeleteFunc(n.own(), func(a rtnl.Address) bool { return ipVersion(a.CIDR) != version })
		if len(candidates) == 0 {
			return value.Value{}, fmt.Errorf("%w IPv%d address of its own", ErrNone, version)
		}
		best := slices.MaxFunc(candidates, func(a, b rtnl.Address) int { return cmp.Compare(merit(a, way), merit(b, way)) })
		return value.Str(best.CIDR.Addr().String()), nil
	})
}

// own leaves out the addresses that are not the host's for good.
func (n network) own() []rtnl.Address {
	// These mean nothing to IPv4, which goes on using a lease that has outlived its preferred lifetime.
	const unsteady6 = unix.IFA_F_TENTATIVE | unix.IFA_F_DADFAILED | unix.IFA_F_DEPRECATED
	var own []rtnl.Address
	for _, a := range n.addresses {
		floating := a.Floating || a.Lifetime > 0 && a.Lifetime <= floatingLifetime
		// An IPv4 address that came after a floating one is the first that counts in its subnet.
		secondary := a.Has(unix.IFA_F_SECONDARY) && (a.CIDR.Addr().Is6() || slices.ContainsFunc(own, func(first rtnl.Address) bool {
			return first.Link == a.Link && first.CIDR.Masked() == a.CIDR.Masked()
		}))
		unsteady := a.CIDR.Addr().Is6() && a.Has(unsteady6)
		if !floating && !secondary && !unsteady && a.Scope == unix.RT_SCOPE_UNIVERSE && n.byIndex[a.Link].Up() {
			own = append(own, a)
		}
	}
	return own
}

// merit ranks an address as the source for the default route; each point outweighs all that follow it.
func merit(a rtnl.Address, way rtnl.Route) (rank int) {
	for _, point := range []bool{
		a.CIDR.Addr() == way.Source,
		a.Link == way.Link,
		a.CIDR.Contains(way.Via),
		!a.Has(unix.IFA_F_DEPRECATED),
		!a.CIDR.IsSingleIP(), // other tools add their floating addresses as networks of one
	} {
		if rank *= 2; point {
			rank++
		}
	}
	return rank
}
