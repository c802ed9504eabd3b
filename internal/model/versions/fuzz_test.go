package versions

import "testing"

func FuzzCompareIsAnOrder(f *testing.F) {
	f.Add("1.0~rc1", "1.00", "1.0+b1")
	f.Add("1a", "1", "99999999999999999999")
	f.Fuzz(func(t *testing.T, a, b, c string) {
		if Compare(a, a) != 0 || Compare(a, b) != -Compare(b, a) || Compare(a+"~", a) >= 0 {
			t.Fatalf("%q and %q are not in one order", a, b)
		}
		if Compare(a, b) <= 0 && Compare(b, c) <= 0 && Compare(a, c) > 0 {
			t.Fatalf("%q <= %q <= %q, but the first is above the last", a, b, c)
		}
	})
}
