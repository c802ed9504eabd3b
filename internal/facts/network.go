package facts

import (
	"errors"
	"fmt"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"tend/engine/resource"
	"tend/internal/netlinkio"
	"tend/internal/netwatch"
	"tend/internal/rtnl"
	"tend/internal/types"
	"tend/internal/value"
)

// Network lists the facts that programs read by calling functions of `net`.
func Network() []Fact {
	listOf := func(groups ...[]types.Field) *types.Type {
		return types.List(types.Record(slices.Concat(groups...)...))
	}
	addressWatch := []resource.Watch{netwatch.Watch(netwatch.Addresses)}
	return []Fact{
		{
			Name: "interfaces", Doc: "Lists the network interfaces. `up` is the setting, `running` says that there is a carrier too, and `addresses` are in CIDR form.",
			Type: listOf(fields(types.Str, "name", "type", "mac"), fields(types.Int, "mtu"),
				fields(types.Bool, "up", "running", "loopback"), fields(types.List(types.Str), "addresses")),
			Read: fromNetwork(network.interfaceList), Watches: addressWatch,
		},
		{
			Name: "addresses", Doc: "Lists the addresses of all interfaces, floating ones included. `version` is 4 or 6, and `scope` is \"global\", \"site\", \"link\" or \"host\".",
			Type: listOf(fields(types.Str, "address", "cidr", "interface", "scope"), fields(types.Int, "version"), fields(types.Bool, "secondary")),
			Read: fromNetwork(network.addressList), Watches: addressWatch,
		},
		{
			Name: "routes", Doc: "Lists the routes of the main table. `to` is a CIDR or \"default\", and `via` is null for a direct route.",
			Type: listOf(fields(types.Str, "to", "interface"), fields(types.Optional(types.Str), "via"), fields(types.Int, "version", "metric")),
			Read: fromNetwork(network.routeList), Watches: []resource.Watch{netwatch.Watch(netwatch.Routes)},
		},
	}
}

// network is the kernel's links and addresses at one moment.
type network struct {
	links     []netlink.Link
	byIndex   map[int]netlink.LinkAttrs
	addresses []rtnl.Address
}

func fromNetwork(describe func(network) (value.Value, error)) func() (value.Value, error) {
	return func() (value.Value, error) {
		links, linkErr := dump(netlink.LinkList)
		var conn netlinkio.Conn
		defer conn.Close()
		addresses, addressErr := rtnl.Addresses(&conn, 0)
		if err := errors.Join(linkErr, addressErr); err != nil {
			return value.Value{}, err
		}
		n := network{links: links, addresses: addresses, byIndex: map[int]netlink.LinkAttrs{}}
		for _, link := range links {
			n.byIndex[link.Attrs().Index] = *link.Attrs()
		}
		return describe(n)
	}
}

// dump asks again when a change has cut into the kernel's answer.
func dump[T any](list func() ([]T, error)) ([]T, error) {
	const attempts = 10
	items, err := list()
	for i := 1; i < attempts && errors.Is(err, netlink.ErrDumpInterrupted); i++ {
		items, err = list()
	}
	if err != nil {
		return nil, fmt.Errorf("read the network's state: %w", err)
	}
	return items, nil
}

// routes lists the main table's routes that keep accepts. One with several hops is listed for each.
func routes(family int, keep func(netlink.Route) bool) ([]netlink.Route, error) {
	return dump(func() (kept []netlink.Route, err error) {
		err = netlink.RouteListFilteredIter(family, &netlink.Route{}, 0, func(route netlink.Route) bool {
			if !keep(route) {
				return true
			}
			if len(route.MultiPath) == 0 {
				kept = append(kept, route)
			}
			for _, hop := range route.MultiPath {
				route.LinkIndex, route.Gw = hop.LinkIndex, hop.Gw
				kept = append(kept, route)
			}
			return true
		})
		return kept, err
	})
}

func (n network) interfaceList() (value.Value, error) {
	cidrs := map[int][]string{}
	for _, address := range n.addresses {
		cidrs[address.Link] = append(cidrs[address.Link], address.CIDR.String())
	}
	items := make([]value.Value, len(n.links))
	for i, link := range n.links {
		attrs := link.Attrs()
		flag := func(name string, bit uint32) value.Entry {
			return value.Field(name, value.Bool(attrs.RawFlags&bit != 0))
		}
		items[i] = value.Record(strField("name", attrs.Name), strField("type", link.Type()),
			strField("mac", attrs.HardwareAddr.String()), intField("mtu", attrs.MTU),
			flag("up", unix.IFF_UP), flag("running", unix.IFF_RUNNING), flag("loopback", unix.IFF_LOOPBACK),
			value.Field("addresses", value.Strs(cidrs[attrs.Index])))
	}
	return value.List(items...), nil
}

func (n network) addressList() (value.Value, error) {
	items := make([]value.Value, len(n.addresses))
	for i, address := range n.addresses {
		scope := "global"
		if address.Scope != unix.RT_SCOPE_UNIVERSE {
			scope = netlink.Scope(address.Scope).String()
		}
		items[i] = value.Record(strField("address", address.CIDR.Addr().String()), strField("cidr", address.CIDR.String()),
			strField("interface", n.byIndex[address.Link].Name), strField("scope", scope),
			intField("version", ipVersion(familyOf(address))),
			value.Field("secondary", value.Bool(address.Has(unix.IFA_F_SECONDARY))))
	}
	return value.List(items...), nil
}

func (n network) routeList() (value.Value, error) {
	all, err := routes(netlink.FAMILY_ALL, func(route netlink.Route) bool {
		return route.Family == netlink.FAMILY_V4 || route.Family == netlink.FAMILY_V6
	})
	items := make([]value.Value, len(all))
	for i, route := range all {
		to, via := "default", value.Null()
		if !isDefault(route) {
			to = route.Dst.String()
		}
		if route.Gw != nil {
			via = value.Str(route.Gw.String())
		}
		items[i] = value.Record(strField("to", to), value.Field("via", via), strField("interface", n.byIndex[route.LinkIndex].Name),
			intField("version", ipVersion(route.Family)), intField("metric", route.Priority))
	}
	return value.List(items...), err
}

func isDefault(route netlink.Route) bool {
	if route.Dst == nil {
		return true
	}
	length, _ := route.Dst.Mask.Size()
	return length == 0
}

func familyOf(address rtnl.Address) int {
	if address.CIDR.Addr().Is4() {
		return netlink.FAMILY_V4
	}
	return netlink.FAMILY_V6
}

func ipVersion(family int) int {
	if family == netlink.FAMILY_V4 {
		return 4
	}
	return 6
}
