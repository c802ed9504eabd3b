package network

import (
	"testing"

	"tend/internal/model/core"
	"tend/internal/model/schema"
)

func TestPoliciesSeeOneFormOfADestination(t *testing.T) {
	for spec, want := range map[core.Effective]string{
		&routeSpec{Label: "default", Via: "192.0.2.1"}:          `{to = "0.0.0.0/0"}`,
		&routeSpec{Label: "out", To: "default", Via: "fe80::1"}: `{to = "::/0"}`,
		&routeSpec{Label: "192.0.2.7"}:                          `{to = "192.0.2.7/32"}`,
		&addressSpec{Label: "2001:DB8:0::1/64"}:                 `{cidr = "2001:db8::1/64"}`,
	} {
		if got := schema.Encode(spec.Effective(nil)).String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
