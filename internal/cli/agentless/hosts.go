package agentless

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
)

// Hosts gives the hosts that some lists name, each once. In a list, commas and white space part them, and # starts a comment.
func Hosts(lists ...string) (hosts []string, err error) {
	seen := map[string]bool{}
	for line := range strings.Lines(strings.Join(lists, "\n")) {
		line, _, _ = strings.Cut(strings.TrimPrefix(line, "\uFEFF"), "#")
		for host := range strings.FieldsFuncSeq(line, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
			if !isHost(host) {
				return nil, fmt.Errorf("%q is not a host: expected [USER@]HOST[:PORT], or an alias of ssh's config", host)
			}
			if !seen[host] {
				seen[host] = true
				hosts = append(hosts, host)
			}
		}
	}
	if len(hosts) == 0 {
		return nil, errors.New("no host is named; use --ssh HOST or --ssh-hosts FILE")
	}
	return hosts, nil
}

// isHost is strict, since ssh puts the user and the host into a ProxyCommand as they are.
func isHost(host string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-+:%[]/"
	for part := range strings.SplitSeq(strings.TrimPrefix(host, "ssh://"), "@") {
		if part == "" || strings.Trim(part, allowed) != "" || strings.HasPrefix(strings.TrimLeft(part, "["), "-") {
			return false
		}
	}
	return true
}

// destination spells a host for ssh, which takes a port only in a URL.
func destination(host string) string {
	if !strings.HasPrefix(host, "ssh://") && (strings.Count(host, ":") == 1 || strings.Contains(host, "]")) {
		return "ssh://" + host
	}
	return host
}
