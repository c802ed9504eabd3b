package rtnl

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"strconv"

	"golang.org/x/sys/unix"

	"tend/internal/netlinkio"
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
func Routes(conn *netlinkio.Conn, table Table) ([]Route, error) {
	// The kernel tells of a link or an address that goes before it drops their routes, and dumps
	// routes without the lock that it holds meanwhile. Reading a link waits for that lock.
	const loopback = 1
	if _, err := LinkAt(conn, loopback); err != nil {
		return nil, err
	}
	filter := make(netlinkio.Body, unix.SizeofRtMsg)
	if filter[0] = unix.AF_INET; table.IPv6 {
		filter[0] = unix.AF_INET6
	}
	routes, err := dump(conn, unix.RTM_GETROUTE, filter.Uint32(unix.RTA_TABLE, table.ID), func(found []Route, m netlinkio.Message) []Route {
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
func AppendRoute(hops []Route, m netlinkio.Message) []Route {
	b := m.Body
	if len(b) < unix.SizeofRtMsg || b[0] != unix.AF_INET && b[0] != unix.AF_INET6 {
		return hops
	}
	flags := netlinkio.Uint32(b[8:])
	if b[2] != 0 || b[3] != 0 || flags&unix.RTM_F_CLONED != 0 {
		return hops
	}
	r := Route{RouteKey: RouteKey{Table: uint32(b[4])}, Protocol: b[5], Scope: b[6], Type: b[7], OnLink: flags&unix.RTNH_F_ONLINK != 0}
	to := netip.IPv4Unspecified()
	if b[0] == unix.AF_INET6 {
		to = netip.IPv6Unspecified()
	}
	var multipath []byte
	for kind, value := range netlinkio.Attributes(b[unix.SizeofRtMsg:]) {
		switch kind {
		case unix.RTA_DST:
			to = addressIn(value)
		case unix.RTA_MULTIPATH:
			multipath = value
		default:
			r.take(kind, value)
		}
	}
	if r.To = netip.PrefixFrom(to, int(b[1])); multipath == nil {
		return append(hops, r)
	}
	return r.appendHops(hops, multipath)
}

func (r *Route) take(kind uint16, value []byte) {
	switch kind {
	case unix.RTA_TABLE:
		r.Table = netlinkio.Uint32(value)
	case unix.RTA_PRIORITY:
		r.Metric = netlinkio.Uint32(value)
	case unix.RTA_OIF:
		r.Link = int(netlinkio.Uint32(value))
	case unix.RTA_GATEWAY:
		r.Via = addressIn(value)
	case unix.RTA_VIA:
		r.Via = addressIn(value[2:])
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
		length := int(binary.NativeEndian.Uint16(b))
		if length < unix.SizeofRtNexthop || length > len(b) {
			break
		}
		hop := r
		hop.Multipath, hop.OnLink, hop.Link = true, b[2]&unix.RTNH_F_ONLINK != 0, int(netlinkio.Uint32(b[4:]))
		for kind, value := range netlinkio.Attributes(b[unix.SizeofRtNexthop:length]) {
			hop.take(kind, value)
		}
		hops, b = append(hops, hop), b[length:]
	}
	return hops
}

func (r Route) body() netlinkio.Body {
	to := r.To.Addr()
	header := append(make([]byte, 0, 96), familyOf(to), byte(r.To.Bits()), 0, 0, unix.RT_TABLE_UNSPEC, r.Protocol, r.Scope, r.Type)
	body := netlinkio.Body(binary.NativeEndian.AppendUint32(header, bit(r.OnLink, unix.RTNH_F_ONLINK))).
		Bytes(unix.RTA_DST, to.AsSlice()).Uint32(unix.RTA_TABLE, r.Table).Uint32(unix.RTA_PRIORITY, r.Metric)
	if r.Link != 0 {
		body = body.Uint32(unix.RTA_OIF, uint32(r.Link))
	}
	switch {
	case !r.Via.IsValid():
	case r.Via.Is4() == to.Is4():
		body = body.Bytes(unix.RTA_GATEWAY, r.Via.AsSlice())
	default:
		body = body.Bytes(unix.RTA_VIA, append(binary.NativeEndian.AppendUint16(nil, uint16(familyOf(r.Via))), r.Via.AsSlice()...))
	}
	if r.Source.IsValid() {
		body = body.Bytes(unix.RTA_PREFSRC, r.Source.AsSlice())
	}
	if r.Tuning != "" {
		body = body.Bytes(unix.RTA_METRICS, []byte(r.Tuning))
	}
	return body
}

// AddRoute adds a route in one of the ways Create, Replace, Prepend and Append.
func AddRoute(r Route, way uint16) netlinkio.Message {
	return netlinkio.Message{Type: unix.RTM_NEWROUTE, Flags: way, Body: r.body()}
}

// DeleteRoute removes a route as it was read, and no other with its key.
func DeleteRoute(r Route) netlinkio.Message {
	if r.Indirect {
		// The kernel does not match such a route by its hop.
		r.Via, r.Link = netip.Addr{}, 0
	}
	return netlinkio.Message{Type: unix.RTM_DELROUTE, Body: r.body()}
}
