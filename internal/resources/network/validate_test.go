package network

import (
	"strings"
	"testing"
	"time"

	"tend/internal/conformance"
)

func TestFaultsAreFoundWithoutAHost(t *testing.T) {
	for _, c := range []struct {
		kind, name string
		fields     fields
		want       string
	}{
		{"interface", "a-name-that-is-too-long", nil, "1 to 15 bytes"},
		{"interface", "eth%d", nil, "percent"},
		{"interface", "v0", fields{"mac": "02:00:00:00:00:zz"}, "six bytes"},
		{"interface", "v0", fields{"mac": "01:00:00:00:00:01"}, "multicast"},
		{"interface", "v0", fields{"mtu": 0}, "mtu: must be"},
		{"interface", "v0", fields{"type": "veth"}, "peer: is required"},
		{"interface", "v0", fields{"type": "bridge", "id": 1}, "id: is only"},
		{"interface", "v0", fields{"type": "vlan", "parent": "v1", "id": 4095}, "4094"},
		{"interface", "v0", fields{"master": "v0"}, "itself"},
		{"address", "192.0.2.1", fields{"interface": "v0"}, "the name must be an address with a prefix length"},
		{"address", "vip", fields{"interface": "v0", "cidr": "192.0.2.1/33"}, "cidr: must be"},
		{"address", "192.0.2.1/24", fields{"interface": "v0", "lifetime": time.Second}, "from 2s"},
		{"address", "192.0.2.1/24", fields{"interface": "v0", "dad": true}, "only for IPv6"},
		{"route", "10.0.0.1/8", fields{"via": "192.0.2.1"}, "no bits set"},
		{"route", "default", nil, "needs via"},
		{"route", "default", fields{"via": "192.0.2.1/24"}, "via: must be an IP address"},
		{"route", "::/0", fields{"via": "192.0.2.1"}, "must be an IPv6"},
		{"route", "::/0", fields{"via": "fe80::1"}, "link-local"},
		{"route", "default", fields{"via": "192.0.2.1", "table": "mine"}, "table: must be"},
	} {
		if err := conformance.Faults(t, kind(t, c.kind), c.name, c.fields); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s %s %v should give %q, but gave %v", c.kind, c.name, c.fields, c.want, err)
		}
	}
}
