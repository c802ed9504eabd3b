// Package claim names what the network kinds provide and need, from which their order is inferred.
package claim

import (
	"net/netip"
	"strings"

	"tend/resource"
)

// Interface is a link.
func Interface(name string) resource.Claim {
	return resource.Claim{Class: "interface", Name: name}
}

// Peer is a link that comes about as the other end of a veth.
func Peer(name string) resource.Claim { return resource.Claim{Class: "veth peer", Name: name} }

// IP is an address that this host has, on any link.
func IP(ip netip.Addr) resource.Claim { return resource.Claim{Class: "ip", Name: ip.String()} }

// Addressed is a link's having an address of the family of ip.
func Addressed(link string, ip netip.Addr) resource.Claim {
	if ip.Is4() {
		return resource.Claim{Class: "IPv4 link", Name: link}
	}
	return resource.Claim{Class: "IPv6 link", Name: link}
}

func block(cidr string) resource.Claim {
	return resource.Claim{Class: "subnet", Name: cidr}
}

// Subnet cuts a directly reachable subnet into blocks whose lengths are
// whole bytes. Claims match only by name, so this lets a gateway find its
// subnet with one need for each byte, rather than one for each bit.
func Subnet(subnet netip.Prefix) []resource.Claim {
	bytes := max(1, (subnet.Bits()+7)/8)
	claims := make([]resource.Claim, 1<<(8*bytes-subnet.Bits()))
	next := subnet.Masked().Addr().AsSlice()
	for i := range claims {
		start, _ := netip.AddrFromSlice(next)
		claims[i] = block(netip.PrefixFrom(start, 8*bytes).String())
		next[bytes-1]++
	}
	return claims
}

// SubnetsOf gives the claims of the blocks that hold a gateway. Their names share one string, as every route asks.
func SubnetsOf(gateway netip.Addr) []resource.Claim {
	text := make([]byte, 0, 128)
	for bits := 8; bits <= gateway.BitLen(); bits += 8 {
		text = append(netip.PrefixFrom(gateway, bits).Masked().AppendTo(text), ' ')
	}
	claims := make([]resource.Claim, 0, gateway.BitLen()/8)
	for name := range strings.FieldsSeq(string(text)) {
		claims = append(claims, block(name))
	}
	return claims
}
