package facts

import (
	"cmp"
	"errors"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"tend/internal/host/netlink/netwatch"
	"tend/internal/host/netlink/nlconn"
	"tend/internal/host/netlink/rtnl"
	"tend/internal/model/types"
	"tend/internal/model/value"
	"tend/resource"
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
	conn      *nlconn.Conn
	links     []rtnl.Link
	byIndex   map[int]rtnl.Link
	addresses []rtnl.Address
}

func fromNetwork(describe func(network) (value.Value, error)) func() (value.Value, error) {
	return func() (value.Value, error) {
		var conn nlconn.Conn
		defer conn.Close()
		links, linkErr := rtnl.Links(&conn)
		addresses, addressErr := rtnl.Addresses(&conn, 0)
		if err := errors.Join(linkErr, addressErr); err != nil {
			return value.Value{}, err
		}
		n := network{conn: &conn, links: links, addresses: addresses, byIndex: map[int]rtnl.Link{}}
		for _, link := range links {
			n.byIndex[link.Index] = link
		}
		return describe(n)
	}
}

// routes lists the main table's routes for an IP version. One with several hops is listed for each.
func (n network) routes(version int) ([]rtnl.Route, error) {
	return rtnl.Routes(n.conn, rtnl.Table{ID: unix.RT_TABLE_MAIN, IPv6: version == 6})
}

func (n network) interfaceList() (value.Value, error) {
	cidrs := map[int][]string{}
	for _, address := range n.addresses {
		cidrs[address.Link] = append(cidrs[address.Link], address.CIDR.String())
	}
	items := make([]value.Value, len(n.links))
	for i, link := range n.links {
		flag := func(name string, bit uint32) value.Entry {
			return value.Field(name, value.Bool(link.Flags&bit != 0))
		}
		items[i] = value.Record(strField("name", link.Name), strField("type", cmp.Or(link.Type, "device")),
			strField("mac", link.MAC.String()), intField("mtu", link.MTU),
			flag("up", unix.IFF_UP), flag("running", unix.IFF_RUNNING), flag("loopback", unix.IFF_LOOPBACK),
			value.Field("addresses", value.Strs(cidrs[link.Index])))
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
			intField("version", ipVersion(address.CIDR)),
			value.Field("secondary", value.Bool(address.Has(unix.IFA_F_SECONDARY))))
	}
	return value.List(items...), nil
}

func (n network) routeList() (value.Value, error) {
	routes4, err4 := n.routes(4)
	routes6, err6 := n.routes(6)
	var items []value.Value
	for _, route := range slices.Concat(routes4, routes6) {
		to, via := "default", value.Null()
		if route.To.Bits() > 0 {
			to = route.To.String()
		}
		if route.Via.IsValid() {
			via = value.Str(route.Via.String())
		}
		items = append(items, value.Record(strField("to", to), value.Field("via", via), strField("interface", n.byIndex[route.Link].Name),
			intField("version", ipVersion(route.To)), intField("metric", int(route.Metric))))
	}
	return value.List(items...), errors.Join(err4, err6)
}

func ipVersion(cidr netip.Prefix) int {
	if cidr.Addr().Is4() {
		return 4
	}
	return 6
}
