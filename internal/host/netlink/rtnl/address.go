package rtnl

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"time"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"tend/internal/host/netlink/nlconn"
)

const (
	// ifaProto is IFA_PROTO, which says who added an address. Kernels before 5.18 ignore it.
	ifaProto = 11
	// floatingProto is the value that marks tend's floating addresses.
	floatingProto = 116
	forever       = math.MaxUint32
	// validOffset is where struct ifa_cacheinfo has the valid lifetime.
	validOffset = 4
)

// Address is an IP address on a link.
type Address struct {
	Link int
	// CIDR keeps its host bits.
	CIDR netip.Prefix
	// Peer is the other end of a point-to-point address.
	Peer  netip.Addr
	Scope uint8
	// Flags are the IFA_F_ bits.
	Flags uint32
	// Metric is that of the route to its subnet.
	Metric uint32
	// Lifetime is what is left of it, or 0 if it is permanent.
	Lifetime time.Duration
	// Floating marks an address that lives only while tend renews it.
	Floating bool
}

// Has reports whether any of the flags is set.
func (a Address) Has(flags uint32) bool { return a.Flags&flags != 0 }

// Addresses reads the addresses of a link, or of all if link is 0.
func Addresses(conn *nlconn.Conn, link int) ([]Address, error) {
	filter := nl.IfAddrmsg{IfAddrmsg: unix.IfAddrmsg{Index: uint32(link)}}
	request := nlconn.Request(unix.RTM_GETADDR, unix.NLM_F_DUMP, filter.Serialize())
	addresses, err := dump(conn, request, func(found []Address, m nlconn.Message) []Address {
		if address, ok := ParseAddress(m); ok && (link == 0 || address.Link == link) {
			return append(found, address)
		}
		return found
	})
	if err != nil && !errors.Is(err, unix.ENODEV) {
		return nil, fmt.Errorf("read the addresses: %w", err)
	}
	return addresses, nil
}

// ParseAddress reads an IPv4 or IPv6 address message.
func ParseAddress(m nlconn.Message) (a Address, ok bool) {
	if !isIP(m, unix.SizeofIfAddrmsg) {
		return a, false
	}
	header := nl.DeserializeIfAddrmsg(m.Data)
	a.Flags, a.Scope, a.Link = uint32(header.Flags), header.Scope, int(header.Index)
	var local netip.Addr
	for kind, value := range nlconn.Attributes(m.Data[unix.SizeofIfAddrmsg:]) {
		switch kind {
		case unix.IFA_LOCAL:
			local = addressIn(value)
		case unix.IFA_ADDRESS:
			a.Peer = addressIn(value)
		case unix.IFA_FLAGS:
			a.Flags = nlconn.Uint32(value)
		case unix.IFA_RT_PRIORITY:
			a.Metric = nlconn.Uint32(value)
		case unix.IFA_CACHEINFO:
			if valid := nlconn.Uint32(value[min(validOffset, len(value)):]); valid != forever {
				a.Lifetime = time.Duration(max(valid, 1)) * time.Second
			}
		case ifaProto:
			a.Floating = len(value) == 1 && value[0] == floatingProto
		}
	}
	if !local.IsValid() || local == a.Peer {
		local, a.Peer = a.Peer, netip.Addr{}
	}
	a.CIDR, a.Floating = netip.PrefixFrom(local, int(header.Prefixlen)), a.Floating && a.Lifetime > 0
	return a, a.CIDR.IsValid()
}

// request names the address as the kernel knows it, and adds the settings.
func (a Address) request(kind, flags uint16, settings ...nlconn.Attribute) nlconn.Message {
	ip := a.CIDR.Addr()
	header := nl.IfAddrmsg{IfAddrmsg: unix.IfAddrmsg{Family: familyOf(ip), Prefixlen: uint8(a.CIDR.Bits()), Scope: a.Scope, Index: uint32(a.Link)}}
	return nlconn.Request(kind, flags, header.Serialize(),
		append(settings, nlconn.Bytes(unix.IFA_LOCAL, ip.AsSlice()), nlconn.Bytes(unix.IFA_ADDRESS, cmp.Or(a.Peer, ip).AsSlice()))...)
}

// PutAddress adds an address, or sets the lifetime of one that is there.
func PutAddress(a Address) nlconn.Message {
	const settable = unix.IFA_F_NODAD | unix.IFA_F_NOPREFIXROUTE | unix.IFA_F_MANAGETEMPADDR | unix.IFA_F_HOMEADDRESS
	settings := []nlconn.Attribute{nlconn.Number(unix.IFA_FLAGS, a.Flags&settable)}
	if ip := a.CIDR.Addr(); ip.Is4() && a.CIDR.Bits() < 31 && !ip.IsLoopback() && !a.Peer.IsValid() {
		broadcast := binary.BigEndian.Uint32(ip.AsSlice()) | math.MaxUint32>>a.CIDR.Bits()
		settings = append(settings, nlconn.Bytes(unix.IFA_BROADCAST, nl.BEUint32Attr(broadcast)))
	}
	if a.Metric != 0 {
		settings = append(settings, nlconn.Number(unix.IFA_RT_PRIORITY, a.Metric))
	}
	if seconds := uint32(a.Lifetime / time.Second); seconds > 0 {
		lifetimes := nl.IfaCacheInfo{IfaCacheinfo: unix.IfaCacheinfo{Prefered: seconds, Valid: seconds}} //nolint:misspell // The kernel's spelling.
		settings = append(settings, nlconn.Bytes(unix.IFA_CACHEINFO, lifetimes.Serialize()))
	}
	if a.Floating {
		settings = append(settings, nlconn.Bytes(ifaProto, []byte{floatingProto}))
	}
	return a.request(unix.RTM_NEWADDR, Replace, settings...)
}

// DeleteAddress removes an address.
func DeleteAddress(a Address) nlconn.Message { return a.request(unix.RTM_DELADDR, 0) }
