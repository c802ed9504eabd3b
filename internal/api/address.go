package api

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

func peer(hostPort string) netip.Addr {
	address, _ := netip.ParseAddrPort(hostPort)
	return address.Addr().Unmap().WithZone("")
}

func (c SignInConfig) isProxy(address netip.Addr) bool {
	return slices.ContainsFunc(c.Proxies, func(proxies netip.Prefix) bool { return proxies.Contains(address) })
}

// addressOf reads X-Forwarded-For from its end, and only as far as known proxies have written it.
func (s *Server) addressOf(r *http.Request) netip.Addr {
	address := peer(r.RemoteAddr)
	for _, hop := range slices.Backward(strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")) {
		hop = strings.TrimSpace(hop)
		before, err := netip.ParseAddr(hop)
		if err != nil {
			before = peer(hop)
		}
		if !s.SignIn.isProxy(address) || !before.IsValid() {
			break
		}
		address = before.Unmap().WithZone("")
	}
	return address
}
