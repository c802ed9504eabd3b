package claim

import (
	"net/netip"
	"slices"
	"testing"

	"tend/resource"
)

func TestAGatewayNeedsExactlyTheSubnetsThatHoldIt(t *testing.T) {
	gateways := []string{"10.1.2.3", "10.1.2.130", "10.1.3.1", "10.2.0.1", "200.0.0.1", "2001:db8::1", "2001:db8:0:1::1"}
	for _, own := range gateways {
		ip := netip.MustParseAddr(own)
		for bits := range ip.BitLen() + 1 {
			subnet := netip.PrefixFrom(ip, bits)
			made := Subnet(subnet)
			for _, text := range gateways {
				gateway := netip.MustParseAddr(text)
				linked := slices.ContainsFunc(SubnetsOf(gateway), func(need resource.Claim) bool { return slices.Contains(made, need) })
				if linked != subnet.Contains(gateway) {
					t.Errorf("%s and %s: linked is %t", subnet, gateway, linked)
				}
			}
		}
	}
}
