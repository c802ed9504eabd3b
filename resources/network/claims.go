package network

import (
	"net/netip"
	"strings"

	"tend/engine/resource"
)

func interfaceClaim(name string) resource.Claim {
	return resource.Claim{Class: "interface", Name: name}
}

// peerClaim is a link that comes about as the other end of a veth.
func peerClaim(name string) resource.Claim { return resource.Claim{Class: "veth peer", Name: name} }

// ipClaim is an address that this host has, on any link.
func ipClaim(ip netip.Addr) resource.Claim { return resource.Claim{Class: "ip", Name: ip.String()} }

// addressedClaim is a link's having an address of the family of ip.
func addressedClaim(link string, ip netip.Addr) resource.Claim {
	if ip.Is4() {
		return resource.Claim{Class: "IPv4 link", Name: link}
	}
	return resource.Claim{Class: "IPv6 link", Name: link}
}

func subnetClaim(cidr string) resource.Claim {
	return resource.Claim{Class: "subnet", Name: cidr}
}

// subnetClaims cuts a directly reachable subnet into blocks whose lengths are
// whole bytes. Claims match only by name, so this lets a gateway find its
// subnet with one need for each byte, rather than one for each bit.
func subnetClaims(subnet netip.Prefix) []resource.Claim {
	bytes := max(1, (subnet.Bits()+7)/8)
	claims := make([]resource.Claim, 1<<(8*bytes-subnet.Bits()))
	block := subnet.Masked().Addr().AsSlice()
	for i := range claims {
		start, _ := netip.AddrFromSlice(block)
		claims[i] = subnetClaim(netip.PrefixFrom(start, 8*bytes).String())
		block[bytes-1]++
	}
	return claims
}

// subnetsOf gives the claims of the blocks that hold a gateway. Their names share one string, as every route asks.
func subnetsOf(gateway netip.Addr) []resource.Claim {
	text := make([]byte, 0, 128)
	for bits := 8; bits <= gateway.BitLen(); bits += 8 {
		text = append(netip.PrefixFrom(gateway, bits).Masked().AppendTo(text), ' ')
	}
	claims := make([]resource.Claim, 0, gateway.BitLen()/8)
	for name := range strings.FieldsSeq(string(text)) {
		claims = append(claims, subnetClaim(name))
	}
	return claims
}
