package feeds

import (
	"net"
	"strings"
	"testing"
)

func FuzzAnAgentsAddressCanBeDialled(f *testing.F) {
	for _, seed := range []string{"localhost:8125", "udp://[::1]:8125", "unix:///run/dsd.socket", "/a", "host:0", "host:65536"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		to, err := parseAgent(text)
		if err != nil {
			return
		}
		if again, err := parseAgent(map[string]string{"udp": "udp://", "unixgram": "unix://"}[to.network] + to.address); err != nil || again != to || !strings.HasSuffix(text, to.address) {
			t.Fatalf("%+v came back as %+v, %v", to, again, err)
		}
		if host, port, _ := net.SplitHostPort(to.address); to.network == "udp" {
			if number, err := net.LookupPort("udp", port); err != nil || number == 0 || host == "" {
				t.Fatalf("%q has the port %d, %v", text, number, err)
			}
		}
	})
}
