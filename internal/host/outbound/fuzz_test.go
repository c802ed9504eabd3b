package outbound

import (
	"cmp"
	"net"
	"net/http"
	"strings"
	"testing"
)

func FuzzAURLMakesARequestWithNoCredentials(f *testing.F) {
	f.Add("https://", "host:8088/a?b#c")
	f.Add("http://user:", "@[::1]")
	f.Add("https://host/", "")
	f.Add("https://host:65536/", "")
	f.Fuzz(func(t *testing.T, before, after string) {
		const token = "hunter2"
		address, err := ParseURL(before + token + after)
		if err != nil {
			if strings.Contains(err.Error(), token) {
				t.Fatal(err)
			}
			return
		}
		request, err := http.NewRequest(http.MethodGet, address.String(), nil)
		if err != nil || request.URL.User != nil || request.URL.Hostname() != address.Hostname() {
			t.Fatalf("%v gives %+v, %v", address, request, err)
		}
		if port, err := net.LookupPort("tcp", cmp.Or(address.Port(), "443")); err != nil || port == 0 {
			t.Fatalf("%v has the port %d, %v", address, port, err)
		}
	})
}
