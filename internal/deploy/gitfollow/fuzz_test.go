package gitfollow

import (
	"strings"
	"testing"
)

func FuzzARepositorysURLHoldsNoOptionOrPassword(f *testing.F) {
	for _, seed := range []string{"git@host:org/repo.git", "ssh://git@host:22/r", "https://token@host/r", "file:///srv/r", "/srv/r", "ext::sh", "ssh://-o/r"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, address string) {
		protocol, err := protocolOf(address)
		if err != nil {
			return
		}
		// This is how git takes one apart.
		scheme, rest, isURL := strings.Cut(address, "://")
		if isURL = isURL && address[0] != '/'; !isURL {
			rest, _, _ = strings.Cut(address, ":")
		}
		authority := rest[:strings.IndexAny(rest+"/", "/?#")]
		at := strings.LastIndex(authority, "@")
		switch {
		case isURL && scheme != protocol, !isURL && address[0] != '/' && strings.HasPrefix(address[len(rest):], "::"):
			t.Errorf("%q is taken for %s", address, protocol)
		case strings.HasPrefix(authority, "-") || strings.HasPrefix(authority[at+1:], "-"):
			t.Errorf("%q passes for an option", address)
		case at >= 0 && (protocol != "ssh" || strings.Contains(authority[:at], ":")):
			t.Errorf("%q has credentials", address)
		}
	})
}
