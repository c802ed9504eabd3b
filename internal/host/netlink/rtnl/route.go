package rtnl

import (
	"errors"
	"fmt"
	"net/netip"
	"strconv"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"tend/internal/host/netlink/nlconn"
)

// rtaNexthopID is RTA_NH_ID.
const rtaNexthopID = 30

// RouteKey is what the kernel tells routes apart by when it replaces one.
type RouteKey struct {
	To            netip.Prefix
	Table, Metric uint32
}

func (k RouteKey) String() string {
	text := k.To.AppendTo(make([]byte, 0, 80))
	text = strconv.AppendUint(append(text, " metric "...), uint64(k.Metric), 10)
	if k.Table != unix.RT_TABLE_MAIN {
		text = strconv.AppendUint(append(text, " table "...), uint64(k.Table), 10)
	}
	return string(text)
}

// Table names one family's half of a routing table.
type Table struct {
	ID   uint32
	IPv6 bool
}

// In gives the table that holds the key's routes.
func (k RouteKey) In() Table { return Table{k.Table, k.To.Addr().Is6()} }

// Route is a route, or one hop of a route that has several.
type Route struct {
	RouteKey
	Via, Source netip.Addr
	Link        int
	// Tuning is the encoded RTA_METRICS, such as the route's MTU.
	Tuning                string
	Type, Protocol, Scope uint8
	OnLink, Multipath     bool
	// Indirect is set when the hop belongs to a nexthop object, or has an encapsulation.
	Indirect bool
}

// Routes reads a table.
func Routes(conn *nlconn.Conn, table Table) ([]Route, error) {
	// The kernel tells of a link or an address that goes before it drops their routes, and dumps
	// routes without the lock that it holds meanwhile. Reading a link waits for that lock.
	const loopback = 1
	if _, err := LinkAt(conn, loopback); err != nil {
		return nil, err
	}
	var filter nl.RtMsg
	if filter.Family = unix.AF_INET; table.IPv6 {
		filter.Family = unix.AF_INET6
	}
	request := nlconn.Request(unix.RTM_GETROUTE, unix.NLM_F_DUMP, filter.Serialize(), nlconn.Number(unix.RTA_TABLE, table.ID))
	routes, err := dump(conn, request, func(found []Route, m nlconn.Message) []Route {
		if more := AppendRoute(found, m); len(more) > len(found) && more[len(found)].In() == table {
			return more
		}
		return found
	})
	// A table does not exist until it has had a route.
	if err != nil && !errors.Is(err, unix.ENOENT) {
		return nil, fmt.Errorf("read routing table %d: %w", table.ID, err)
	}
	return routes, nil
}

// AppendRoute adds the hops in a route message. It leaves out cached routes,
// and those that depend on a packet's source or type of service.
func AppendRoute(hops []Route, m nlconn.Message) []Route {
	if !isIP(m, unix.SizeofRtMsg) {
		return hops
	}
	header := nl.DeserializeRtMsg(m.Data)
	if header.Src_len != 0 || header.Tos != 0 || header.Flags&unix.RTM_F_CLONED != 0 {
		return hops
	}
	r := Route{
		RouteKey: RouteKey{Table: uint32(header.Table)},
		Protocol: header.Protocol, Scope: header.Scope, Type: header.Type, OnLink: header.Flags&unix.RTNH_F_ONLINK != 0,
	}
	to := netip.IPv4Unspecified()
	if header.Family == unix.AF_INET6 {
		to = netip.IPv6Unspecified()
	}
	var multipath []byte
	for kind, value := range nlconn.Attributes(m.Data[unix.SizeofRtMsg:]) {
		switch kind {
		case unix.RTA_DST:
			to = addressIn(value)
		case unix.RTA_MULTIPATH:
			multipath = value
		default:
			r.take(kind, value)
		}
	}
	switch r.To = netip.PrefixFrom(to, int(header.Dst_len)); {
	case !r.To.IsValid():
		return hops
	case multipath == nil:
		return append(hops, r)
	}
	return r.appendHops(hops, multipath)
}

func (r *Route) take(kind uint16, value []byte) {
	switch kind {
	case unix.RTA_TABLE:
		r.Table = nlconn.Uint32(value)
	case unix.RTA_PRIORITY:
		r.Metric = nlconn.Uint32(value)
	case unix.RTA_OIF:
		r.Link = int(nlconn.Uint32(value))
	case unix.RTA_GATEWAY:
		r.Via = addressIn(value)
	case unix.RTA_VIA:
		r.Via = addressIn(value[min(2, len(value)):])
	case unix.RTA_PREFSRC:
		r.Source = addressIn(value)
	case unix.RTA_METRICS:
		r.Tuning = string(value)
	case rtaNexthopID, unix.RTA_ENCAP:
		r.Indirect = true
	}
}

func (r Route) appendHops(hops []Route, b []byte) []Route {
	for len(b) >= unix.SizeofRtNexthop {
		header := nl.DeserializeRtNexthop(b).RtNexthop
		length := int(header.Len)
		if length < unix.SizeofRtNexthop || length > len(b) {
			break
		}
		hop := r
		hop.Multipath, hop.OnLink, hop.Link = true, header.Flags&unix.RTNH_F_ONLINK != 0, int(uint32(header.Ifindex))
		for kind, value := range nlconn.Attributes(b[unix.SizeofRtNexthop:length]) {
			hop.take(kind, value)
		}
		hops, b = append(hops, hop), b[length:]
	}
	return hops
}

func (r Route) request(kind, flags uint16) nlconn.Message {
	to := r.To.Addr()
	header := nl.RtMsg{RtMsg: unix.RtMsg{
		Family: familyOf(to), Dst_len: uint8(r.To.Bits()), Protocol: r.Protocol, Scope: r.Scope, Type: r.Type, Flags: bit(r.OnLink, unix.RTNH_F_ONLINK),
	}}
	attributes := append(make([]nlconn.Attribute, 0, 8),
		nlconn.Bytes(unix.RTA_DST, to.AsSlice()), nlconn.Number(unix.RTA_TABLE, r.Table), nlconn.Number(unix.RTA_PRIORITY, r.Metric))
	if r.Link != 0 {
		attributes = append(attributes, nlconn.Number(unix.RTA_OIF, uint32(r.Link)))
	}
	switch {
	case !r.Via.IsValid():
	case r.Via.Is4() == to.Is4():
		attributes = append(attributes, nlconn.Bytes(unix.RTA_GATEWAY, r.Via.AsSlice()))
	default:
		attributes = append(attributes, nlconn.Bytes(unix.RTA_VIA, append(nl.Uint16Attr(uint16(familyOf(r.Via))), r.Via.AsSlice()...)))
	}
	if r.Source.IsValid() {
		attributes = append(attributes, nlconn.Bytes(unix.RTA_PREFSRC, r.Source.AsSlice()))
	}
	if r.Tuning != "" {
		attributes = append(attributes, nlconn.Bytes(unix.RTA_METRICS, []byte(r.Tuning)))
	}
	return nlconn.Request(kind, flags, header.Serialize(), attributes...)
}

// AddRoute adds a route in one of the ways Create, Replace, Prepend and Append.
func AddRoute(r Route, way uint16) nlconn.Message { return r.request(unix.RTM_NEWROUTE, way) }

// DeleteRoute removes a route as it was read, and no other with its key.
func DeleteRoute(r Route) nlconn.Message {
	if r.Indirect {
		// The kernel does not match such a route by its hop.
		r.Via, r.Link = netip.Addr{}, 0
	}
	return r.request(unix.RTM_DELROUTE, 0)
}
