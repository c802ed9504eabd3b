package firewall

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"tend/internal/host/netlink/rtnl"
)

// The functions here spell one value of a rule. Each builds its words from what
// it has parsed, so no value can become syntax, and none quotes one in an error.

func familyOf(address netip.Addr) string {
	if address.Is4() {
		return "ip"
	}
	return "ip6"
}

func spellInterface(name string) (string, error) {
	stem := strings.TrimSuffix(name, "*")
	if strings.ContainsAny(stem, `"\*$`) {
		return "", errors.New(`must hold no quote, backslash or $, and * only at its end`)
	}
	return `"` + name + `"`, rtnl.CheckLinkName(stem)
}

func spellProtocol(name string) (string, error) {
	// Numbers need no /etc/protocols. nft knows the first few names by itself.
	known := map[string]string{
		"tcp": "tcp", "udp": "udp", "sctp": "sctp", "icmp": "1, 58",
		"igmp": "2", "gre": "47", "esp": "50", "ah": "51", "ospf": "89", "vrrp": "112",
	}
	if words, ok := known[name]; ok {
		return words, nil
	}
	number, err := strconv.ParseUint(name, 10, 8)
	if err != nil {
		return "", errors.New("must be tcp, udp, sctp, icmp, igmp, gre, esp, ah, ospf, vrrp, or a number up to 255")
	}
	return fmt.Sprint(number), nil
}

func spellPorts(text string) (string, error) {
	from, to, isRange := strings.Cut(text, "-")
	if !isRange {
		to = from
	}
	first, firstErr := strconv.ParseUint(from, 10, 16)
	last, lastErr := strconv.ParseUint(to, 10, 16)
	switch {
	case firstErr != nil || lastErr != nil || first > last:
		return "", errors.New(`must be a port up to 65535, or a range such as "8000-8100"`)
	case first == last:
		return fmt.Sprint(first), nil
	}
	return fmt.Sprint(first, "-", last), nil
}

func spellRate(text string) (string, error) {
	count, unit, _ := strings.Cut(text, "/")
	number, err := strconv.ParseUint(count, 10, 32)
	if err != nil || number == 0 || !slices.Contains([]string{"second", "minute", "hour", "day"}, unit) {
		return "", errors.New(`must be a number for each second, minute, hour or day, such as "10/second"`)
	}
	return fmt.Sprint(number, "/", unit), nil
}

// spellText quotes a comment or a log prefix. nft's strings have no escapes, and it expands $ in some.
func spellText(text string) (string, error) {
	const longest = 127
	if len(text) > longest || strings.ContainsAny(text, `"$`) || strings.ContainsFunc(text, unicode.IsControl) {
		return "", fmt.Errorf("must be one line of up to %d bytes, with no double quote or $", longest)
	}
	return `"` + text + `"`, nil
}

func spellTarget(text string) (string, netip.Addr, error) {
	if address, err := netip.ParseAddr(text); err == nil && address.Zone() == "" {
		return address.String(), address, nil
	}
	if target, err := netip.ParseAddrPort(text); err == nil && target.Addr().Zone() == "" {
		return target.String(), target.Addr(), nil
	}
	return "", netip.Addr{}, errors.New("must be an address, with a port or without, such as 10.0.0.5:8080 or [2001:db8::5]:8080")
}
