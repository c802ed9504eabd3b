package fetch

import (
	"net/url"
	"strings"
	"testing"
)

func FuzzAURLsPasswordIsNeitherShownNorStored(f *testing.F) {
	f.Add("https", "user", "p@ss/", "host:8443/a.git")
	f.Add("http", "", "", "[::1]/a?b=c#d")
	f.Add("https", "user", "", "host/%zz")
	f.Fuzz(func(t *testing.T, scheme, user, password, rest string) {
		const token = "hunter2"
		if strings.Contains(strings.ToLower(scheme+rest), token) || !isURL(scheme+"://host", strings.ToLower(scheme)) {
			return
		}
		address := scheme + "://" + url.UserPassword(user, password+token).String() + "@" + rest
		if shown := shownURL(address); strings.Contains(shown, token) {
			t.Errorf("%q is shown as %q", address, shown)
		}
		if stored, credentials := splitCredentials(address); isURL(address, "http", "https") && (strings.Contains(stored, token) || credentials == nil) {
			t.Errorf("%q is stored as %q", address, stored)
		}
	})
}
