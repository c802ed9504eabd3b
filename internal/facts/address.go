package facts

import (
	"cmp"
	"fmt"
	"net"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"tend/engine/resource"
	"tend/internal/netwatch"
	"tend/internal/types"
	"tend/internal/value"
)

// floatingLifetime is in seconds. An address that must be renewed this often follows a leader, not a DHCP lease.
const floatingLifetime = 30

func addressFacts() []Fact {
	watches := []resource.Watch{netwatch.Watch(netwatch.Routes)}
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
					own = append(own, address.IP.String())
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
		candidates := slices.DeleteFunc(n.own(), func(a netlink.Addr) bool { return familyOf(a.IP) != family })
		if len(candidates) == 0 {
			return value.Value{}, fmt.Errorf("%w IPv%d address of its own", ErrNone, ipVersion(family))
		}
		best := slices.MaxFunc(candidates, func(a, b netlink.Addr) int { return cmp.Compare(merit(a, way), merit(b, way)) })
		return value.Str(best.IP.String()), nil
	})
}

// own leaves out the addresses that are not the host's for good.
func (n network) own() []netlink.Addr {
	const unsteady = unix.IFA_F_SECONDARY | unix.IFA_F_TENTATIVE | unix.IFA_F_DADFAILED | unix.IFA_F_DEPRECATED
	return slices.DeleteFunc(slices.Clone(n.addresses), func(a netlink.Addr) bool {
		floating := a.Flags&unix.IFA_F_PERMANENT == 0 && uint32(a.ValidLft) <= floatingLifetime
		return floating || a.Flags&unsteady != 0 || a.Scope != unix.RT_SCOPE_UNIVERSE || n.byIndex[a.LinkIndex].Flags&net.FlagUp == 0
	})
}

// merit ranks an address as the source for the default route; each point outweighs all that follow it.
func merit(a netlink.Addr, way netlink.Route) (rank int) {
	length, bits := a.Mask.Size()
	for _, point := range []bool{
		a.IP.Equal(way.Src),
		a.LinkIndex == way.LinkIndex,
		a.Contains(way.Gw),
		length < bits, // other tools add their floating addresses as networks of one
	} {
		if rank *= 2; point {
			rank++
		}
	}
	return rank
}
