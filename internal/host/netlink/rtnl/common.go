// Package rtnl reads the kernel's links, addresses and routes, and words the requests that change them.
//
// vishvananda/netlink parses the links and provides the headers. Its functions
// for changes send each request as they word it, so they cannot be batched, and
// its parsers for addresses and routes are private, so they cannot be given an
// event. They also leave out who added an address, and nexthop objects.
package rtnl

import (
	"errors"
	"net/netip"
	"strings"

	"golang.org/x/sys/unix"

	"tend/internal/host/netlink/nlconn"
)

// The ways to add something whose place may be taken.
const (
	// Create fails if it is.
	Create = unix.NLM_F_CREATE | unix.NLM_F_EXCL
	// Replace takes the place.
	Replace = unix.NLM_F_CREATE | unix.NLM_F_REPLACE
	// Prepend and Append put a route before or after the others with its key.
	Prepend = unix.NLM_F_CREATE
	Append  = unix.NLM_F_CREATE | unix.NLM_F_APPEND
)

func bit(set bool, value uint32) uint32 {
	if set {
		return value
	}
	return 0
}

func addressIn(value []byte) netip.Addr {
	address, _ := netip.AddrFromSlice(value)
	return address
}

func familyOf(address netip.Addr) byte {
	if address.Is4() {
		return unix.AF_INET
	}
	return unix.AF_INET6
}

// isIP reports whether a message has a whole header, which begins with the family of IPv4 or IPv6.
func isIP(m nlconn.Message, headerSize int) bool {
	return len(m.Data) >= headerSize && (m.Data[0] == unix.AF_INET || m.Data[0] == unix.AF_INET6)
}

// dump asks again when a change has cut into the answer. On a host that never
// holds still it settles for the last one: the change also sends an event.
func dump[T any](conn *nlconn.Conn, request nlconn.Message, collect func([]T, nlconn.Message) []T) (items []T, err error) {
	const attempts = 10
	for range attempts {
		items = items[:0]
		err = conn.Ask(request, func(m nlconn.Message) {
			items = collect(items, m)
		})
		if !errors.Is(err, nlconn.ErrInterrupted) {
			return items, err
		}
	}
	return items, nil
}

// ParseSubnet reads a subnet in CIDR form, or a single address. Its errors never quote the text.
func ParseSubnet(text string) (netip.Prefix, error) {
	subnet, err := netip.ParsePrefix(text)
	if !strings.Contains(text, "/") {
		var single netip.Addr
		if single, err = netip.ParseAddr(text); single.Zone() == "" {
			subnet = netip.PrefixFrom(single, single.BitLen())
		}
	}
	switch {
	case err != nil || !subnet.IsValid() || subnet.Addr().Is4In6():
		return netip.Prefix{}, errors.New("must be a subnet, such as 192.0.2.0/24 or 2001:db8::/32, or a single address")
	case subnet != subnet.Masked():
		return netip.Prefix{}, errors.New("must have no bits set beyond its prefix length: 192.0.2.0/24, not 192.0.2.1/24")
	}
	return subnet, nil
}
