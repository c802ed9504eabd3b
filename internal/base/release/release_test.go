package release

import (
	"runtime/debug"
	"testing"
)

func TestTheVersionIsTendsOwn(t *testing.T) {
	site := debug.Module{Path: "example.test/site", Version: "v7.0.0"}
	for title, c := range map[string]struct {
		info *debug.BuildInfo
		want string
	}{
		"a tag":                    {&debug.BuildInfo{Main: debug.Module{Path: "tend", Version: "v1.2.0"}}, "1.2.0"},
		"no checkout":              {&debug.BuildInfo{Main: debug.Module{Path: "tend", Version: "(devel)"}}, ""},
		"embedded":                 {&debug.BuildInfo{Main: site, Deps: []*debug.Module{{Path: "tend", Version: "v1.2.0"}}}, "1.2.0"},
		"embedded from a checkout": {&debug.BuildInfo{Main: site, Deps: []*debug.Module{{Path: "tend", Version: "v0.0.0", Replace: &debug.Module{}}}}, ""},
	} {
		if got := versionIn(c.info); got != c.want {
			t.Errorf("%s: got %q, want %q", title, got, c.want)
		}
	}
}
