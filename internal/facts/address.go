package facts

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"tend/engine/resource"
	"tend/internal/netwatch"
	"tend/internal/rtnl"
	"tend/internal/types"
	"tend/internal/value"
)

// floatingLifetime tells a floating address that lacks tend's mark: one that
// must be renewed this often follows a leader, not a DHCP lease.
const floatingLifetime = 30 * time.Second

func addressFacts() []Fact {
	watches := []resource.Watch{netwatch.Watch(netwatch.DefaultRoutes)}
	return []Fact{
		{
			Name: "address", Doc: "The host's own IPv4 address: that of the default route's interface, or else of the first that is up. It is never a secondary or floating address, and is absent if there is no other.",
			Type: types.Str, Read: ownAddress(netlink.FAMILY_V4), Watches: watches,
		},
		{
			Name: "address6", Doc: "The host's own global IPv6 address, chosen as `host.address` is. It is never a temporary one.",
			Type: types.Str, Read: ownAddress(netlink.FAMILY_V6), Watches: watches,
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

func ownAddress(family int) func() (value.Value, error) {
	return fromNetwork(func(n network) (value.Value, error) {
		defaults, err := routes(family, func(r netlink.Route) bool { return isDefault(r) && r.Type == unix.RTN_UNICAST })
		if err != nil {
			return value.Value{}, err
		}
		var way netlink.Route
		if len(defaults) > 0 {
			way = slices.MinFunc(defaults, func(a, b netlink.Route) int { return cmp.Compare(a.Priority, b.Priority) })
		}
		candidates := slices.DeleteFunc(n.own(), func(a rtnl.Address) bool { return familyOf(a) != family })
		if len(candidates) == 0 {
			return value.Value{}, fmt.Errorf("%w IPv%d address of its own", ErrNone, ipVersion(family))
		}
		best := slices.MaxFunc(candidates, func(a, b rtnl.Address) int { return cmp.Compare(merit(a, way), merit(b, way)) })
		return value.Str(best.CIDR.Addr().String()), nil
	})
}

// own leaves out the addresses that are not the host's for good.
func (n network) own() []rtnl.Address {
	const unsteady = unix.IFA_F_TENTATIVE | unix.IFA_F_DADFAILED | unix.IFA_F_DEPRECATED
	var own []rtnl.Address
	for _, a := range n.addresses {
		floating := a.Floating || a.Lifetime > 0 && a.Lifetime <= floatingLifetime
		// An IPv4 address that came after a floating one is the first that counts in its subnet.
		secondary := a.Has(unix.IFA_F_SECONDARY) && (a.CIDR.Addr().Is6() || slices.ContainsFunc(own, func(first rtnl.Address) bool {
			return first.Link == a.Link && first.CIDR.Masked() == a.CIDR.Masked()
		}))
		if !floating && !secondary && !a.Has(unsteady) && a.Scope == unix.RT_SCOPE_UNIVERSE && n.byIndex[a.Link].Flags&net.FlagUp != 0 {
			own = append(own, a)
		}
	}
	return own
}

// merit ranks an address as the source for the default route; each point outweighs all that follow it.
func merit(a rtnl.Address, way netlink.Route) (rank int) {
	source, _ := netip.AddrFromSlice(way.Src)
	gateway, _ := netip.AddrFromSlice(way.Gw)
	for _, point := range []bool{
		a.CIDR.Addr() == source.Unmap(),
		a.Link == way.LinkIndex,
		a.CIDR.Contains(gateway.Unmap()),
		!a.CIDR.IsSingleIP(), // other tools add their floating addresses as networks of one
	} {
		if rank *= 2; point {
			rank++
		}
	}
	return rank
}
