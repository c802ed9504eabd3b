package mounts

import (
	"strings"
	"testing"

	"tend/internal/base/pathname"
)

func FuzzMountinfo(f *testing.F) {
	f.Add("1 1 8:1 / / rw - ext4 /dev/a rw\n2 1 8:1 /x /m\\040n ro,nosuid shared:1 - ext4 /dev/a rw,size=4k\n", "/m n/o", `size=4096,context="a,b",bind`)
	f.Add("1 1 0:1 / / rw - tmpfs x rw,size=4k\n", "/", "size=\xb4")
	f.Fuzz(func(t *testing.T, text, at, options string) {
		if escaped := Escape(at); Unescape(escaped) != at || strings.ContainsAny(escaped, " \t\n") {
			t.Errorf("%q is escaped as %q", at, escaped)
		}
		if split := SplitOptions(options); strings.Join(split, ",") != options {
			t.Errorf("%q is split into %q", options, split)
		}
		table := Parse(text)
		found := table.holding(at)
		if found == nil {
			return
		}
		if !pathname.Within(at, found.Point) {
			t.Errorf("%q is not in %q", at, found.Point)
		}
		table.Origin(found)
		for _, s := range found.Settings(SplitOptions(options), nil) {
			if s.Agrees() && s.Contradicts() {
				t.Errorf("%+v both agrees and contradicts", s)
			}
		}
	})
}
