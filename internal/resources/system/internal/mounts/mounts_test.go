package mounts

import (
	"strings"
	"testing"
)

const table = `20 1 8:1 / / rw,relatime - ext4 /dev/sda1 ro,errors=remount-ro
21 20 0:40 / /srv/hidden rw - tmpfs tmpfs rw
22 20 0:41 / /srv rw shared:1 - tmpfs under rw
23 22 0:42 / /srv rw - tmpfs over rw
24 23 0:43 / /srv/a\040b rw,noexec,relatime - nfs4 files:/x rw,vers=4.0,rsize=65536,hard,proto=tcp,addr=192.0.2.1
`

func TestOnlyWhatIsSeenCounts(t *testing.T) {
	for at, want := range map[string]string{"/": "/dev/sda1", "/srv": "over", "/srv/hidden": "over", "/srv/a b": "files:/x", "/srvx": "/dev/sda1"} {
		if got := Parse(table).holding(at).Source; got != want {
			t.Errorf("%s is in %s, not %s", at, want, got)
		}
	}
}

func TestKernelSpellings(t *testing.T) {
	for _, c := range []struct{ at, options, contradicted string }{
		{"/srv/a b", "noexec,vers=4,rsize=64k,hard,_netdev,timeo=5", ""},
		{"/srv/a b", "user,suid,dev,nfsvers=4.0", ""},
		{"/srv/a b", "defaults,vers=3,soft,proto=udp", "exec vers=3 soft proto=udp"},
		{"/srv/a b", "exec,noexec,vers=3,vers=4", ""},
		{"/", "errors=remount-ro", ""},
	} {
		var contradicted []string
		for _, s := range Parse(table).At(c.at).Settings(SplitOptions(c.options), nil) {
			if s.Contradicts() {
				contradicted = append(contradicted, s.Want)
			}
		}
		if got := strings.Join(contradicted, " "); got != c.contradicted {
			t.Errorf("of %s, the table contradicts %q, not %q", c.options, c.contradicted, got)
		}
	}
}

func TestRemoteSources(t *testing.T) {
	for device, want := range map[string]bool{"files:/x/": true, "files:/y": false} {
		if got, err := (Source{Device: device, Type: "nfs"}).Is(t.Context(), Parse(table).At("/srv/a b")); got != want || err != nil {
			t.Errorf("%s gave %v, %v", device, got, err)
		}
	}
}

func TestEscapes(t *testing.T) {
	for _, field := range []string{"a b", "a\tb ", `a\040`, "#a", `\`} {
		if escaped := Escape(field); Unescape(escaped) != field || len(strings.Fields(escaped)) != 1 || escaped[0] == '#' {
			t.Errorf("%q is written as %q", field, escaped)
		}
	}
}
