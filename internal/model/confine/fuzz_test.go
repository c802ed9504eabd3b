package confine

import (
	"path"
	"slices"
	"strings"
	"testing"
)

func FuzzAPatternKeepsToItsFolder(f *testing.F) {
	f.Add("*/[a-z]*.conf", "/etc/lb/web/a.conf")
	f.Add(".*/?", "/etc/lb/../x")
	f.Add(`\[/*`, "/etc/lb/[/.ssh")
	f.Fuzz(func(t *testing.T, rest, name string) {
		pattern := "/etc/lb/" + rest
		if CheckPattern(pattern) != nil || !Matches(pattern, name) {
			return
		}
		hidden := strings.Contains(name, "/.") && !strings.Contains(pattern, "/.")
		if hidden || !strings.HasPrefix(path.Clean(name)+"/", "/etc/lb/") || slices.Contains(strings.Split(name, "/"), "..") {
			t.Fatalf("%q admits %q", pattern, name)
		}
	})
}
