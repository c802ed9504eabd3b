package rtnl

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"time"

	"golang.org/x/sys/unix"

	"tend/internal/netlinkio"
)

const (
	// ifaProto is IFA_PROTO, which says who added an address. Kernels before 5.18 ignore it.
	ifaProto = 11
	// floatingProto is the value that marks tend's floating addresses.
	floatingProto = 116
	forever       = math.MaxUint32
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
func Addresses(conn *netlinkio.Conn, link int) ([]Address, error) {
	filter := binary.NativeEndian.AppendUint32(make([]byte, 4), uint32(link))
	addresses, err := dump(conn, unix.RTM_GETADDR, filter, func(found []Address, m netlinkio.Message) []Address {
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
func ParseAddress(m netlinkio.Message) (a Address, ok bool) {
	if len(m.Body) < unix.SizeofIfAddrmsg || m.Body[0] != unix.AF_INET && m.Body[0] != unix.AF_INET6 {
		return a, false
	}
	a.Flags, a.Scope, a.Link = uint32(m.Body[2]), m.Body[3], int(netlinkio.Uint32(m.Body[4:]))
	var local netip.Addr
	for kind, value := range netlinkio.Attributes(m.Body[unix.SizeofIfAddrmsg:]) {
		switch kind {
		case unix.IFA_LOCAL:
			local = addressIn(value)
		case unix.IFA_ADDRESS:
			a.Peer = addressIn(value)
		case unix.IFA_FLAGS:
			a.Flags = netlinkio.Uint32(value)
		case unix.IFA_RT_PRIORITY:
			a.Metric = netlinkio.Uint32(value)
		case unix.IFA_CACHEINFO:
			if valid := netlinkio.Uint32(value[4:]); valid != forever {
				a.Lifetime = time.Duration(max(valid, 1)) * time.Second
			}
		case ifaProto:
			a.Floating = len(value) == 1 && value[0] == floatingProto
		}
	}
	if !local.IsValid() || local == a.Peer {
		local, a.Peer = a.Peer, netip.Addr{}
	}
	a.CIDR, a.Floating = netip.PrefixFrom(local, int(m.Body[1])), a.Floating && a.Lifetime > 0
	return a, a.CIDR.IsValid()
}

func (a Address) identity() netlinkio.Body {
	ip, peer := a.CIDR.Addr(), a.Peer
	if !peer.IsValid() {
		peer = ip
	}
	header := binary.NativeEndian.AppendUint32([]byte{familyOf(ip), byte(a.CIDR.Bits()), 0, a.Scope}, uint32(a.Link))
	return netlinkio.Body(header).Bytes(unix.IFA_LOCAL, ip.AsSlice()).Bytes(unix.IFA_ADDRESS, peer.AsSlice())
}

// PutAddress adds an address, or sets the lifetime of one that is there.
func PutAddress(a Address) netlinkio.Message {
	const settable = unix.IFA_F_NODAD | unix.IFA_F_NOPREFIXROUTE | unix.IFA_F_MANAGETEMPADDR | unix.IFA_F_HOMEADDRESS
	body := a.identity().Uint32(unix.IFA_FLAGS, a.Flags&settable)
	if ip := a.CIDR.Addr(); ip.Is4() && a.CIDR.Bits() < 31 && !ip.IsLoopback() && !a.Peer.IsValid() {
		broadcast := binary.BigEndian.Uint32(ip.AsSlice()) | math.MaxUint32>>a.CIDR.Bits()
		body = body.Bytes(unix.IFA_BROADCAST, binary.BigEndian.AppendUint32(nil, broadcast))
	}
	if a.Metric != 0 {
		body = body.Uint32(unix.IFA_RT_PRIORITY, a.Metric)
	}
	if a.Lifetime > 0 {
		lifetimes := make([]byte, unix.SizeofIfaCacheinfo)
		binary.NativeEndian.PutUint32(lifetimes, uint32(a.Lifetime/time.Second))
		copy(lifetimes[4:], lifetimes[:4])
		body = body.Bytes(unix.IFA_CACHEINFO, lifetimes)
	}
	if a.Floating {
		body = body.Bytes(ifaProto, []byte{floatingProto})
	}
	return netlinkio.Message{Type: unix.RTM_NEWADDR, Flags: Replace, Body: body}
}

// DeleteAddress removes an address.
func DeleteAddress(a Address) netlinkio.Message {
	return netlinkio.Message{Type: unix.RTM_DELADDR, Body: a.identity()}
}
