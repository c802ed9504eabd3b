package rtnl

import "testing"

func FuzzSubnet(f *testing.F) {
	for _, text := range []string{"192.0.2.0/24", "2001:db8::1", "fe80::1%eth0", "::ffff:1.2.3.4/128", "10.0.0.1/8"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		subnet, err := ParseSubnet(text)
		if err != nil {
			return
		}
		if again, err := ParseSubnet(subnet.String()); err != nil || again != subnet || subnet != subnet.Masked() {
			t.Fatalf("%q is %s, which reads as %s: %v", text, subnet, again, err)
		}
	})
}
