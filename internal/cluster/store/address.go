package store

import (
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
)

// CheckAddress makes sure that other nodes could dial an address, and the two ports after it.
func CheckAddress(address string) error {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return fmt.Errorf("%q is not HOST:PORT", address)
	}
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 || number > 65533 {
		return fmt.Errorf("the port of %q must be from 1 to 65533, since the next two are used too", address)
	}
	ip, err := netip.ParseAddr(host)
	isName := err != nil && host != "" && len(host) <= 253 && !strings.ContainsFunc(strings.ToLower(host), func(r rune) bool {
		return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyz0123456789.-_", r)
	})
	if !isName && (err != nil || ip.IsUnspecified() || ip.Zone() != "") {
		return fmt.Errorf("%q names no host that other nodes could reach", address)
	}
	return nil
}

// RaftAddress gives the address with the next port, where voters talk among themselves.
func RaftAddress(address string) string {
	host, port, _ := net.SplitHostPort(address)
	number, _ := strconv.Atoi(port)
	return net.JoinHostPort(host, strconv.Itoa(number+1))
}

// RaftURL is RaftAddress as etcd records it.
func RaftURL(address string) url.URL { return url.URL{Scheme: "https", Host: RaftAddress(address)} }
