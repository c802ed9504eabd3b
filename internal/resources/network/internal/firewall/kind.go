// Package firewall provides the firewall kind, which owns one nftables table.
package firewall

import (
	"golang.org/x/sys/unix"

	"tend/internal/host/netlink/nlconn"
	"tend/resource"
)

// Kind gives the firewall kind.
func Kind() resource.Kind {
	kernel := &kernel{conn: nlconn.Conn{Protocol: unix.NETLINK_NETFILTER}}
	return resource.Kind{
		Name: "firewall", Doc: doc, Example: example,
		New: func() resource.Spec { return &spec{Family: "inet", State: present, kernel: kernel} },
	}
}

const doc = "Owns one nftables table: replaces it in one step, and restores it when anyone changes or flushes it.\n" +
	"\n" +
	"Other tables are never touched, and still apply: a packet must get past them all. " +
	"Rules that are refused leave the old table in force. The `nft` program loads and lists the table, " +
	"so a firewall comes after `pkg \"nftables\"`.\n" +
	"\n" +
	"`input`, `forward`, `output`, `prerouting` and `postrouting` are lists of **rules**, tried in order. A rule is a record:\n" +
	"\n" +
	"| Field | Meaning |\n" +
	"|---|---|\n" +
	"| `action` | `accept`, `drop` or `reject`; in `prerouting`, `dnat`; in `postrouting`, `snat` or `masquerade` |\n" +
	"| `from`, `to` | source and destination addresses or subnets; IPv4 and IPv6 may be mixed |\n" +
	"| `in_interface`, `out_interface` | interface names; a final `*` matches any ending |\n" +
	"| `protocol` | `tcp`, `udp`, `sctp`, `icmp` (of both IP versions), `gre`, `esp`, `ah`, `igmp`, `ospf`, `vrrp`, or a number |\n" +
	"| `port`, `source_port` | ports, or ranges such as `\"8000-8100\"`; they need a `protocol` |\n" +
	"| `state` | `new`, `established`, `related`, `invalid` or `untracked` |\n" +
	"| `limit` | match no more often than this, such as `\"10/second\"` |\n" +
	"| `translate_to` | for `dnat` and `snat`: the new address, with a port or without |\n" +
	"| `log`, `comment` | a prefix with which to log the packet; a note that `nft list` shows |\n" +
	"\n" +
	"The fields from `from` to `state` take one value or a list. A rule with an **empty list matches nothing**, " +
	"so an empty list of admins lets nobody in. Every value is checked, and none can become nft syntax. Each rule counts its packets.\n" +
	"\n" +
	"A chain whose `policy` is `drop` first accepts established and related traffic. " +
	"In `input` and `output` it also accepts loopback traffic and IPv6 neighbour discovery.\n" +
	"\n" +
	"`content` is what goes between the braces of `table … { }` in **nft's own syntax**, alone or beside the rules. " +
	"It cannot close those braces or `include` a file. Only nft can check it, so its faults show in `tend plan`, not in `tend check`. " +
	"Text that is interpolated into it is syntax too. " +
	"Unlike `iifname`, nft's `iif`, `oif` and `device` need their link to exist: the firewall then comes after that interface, " +
	"and is loaded again when the link is made anew.\n" +
	"\n" +
	"Counters, quotas and the elements of dynamic sets (those with the flag `dynamic` or `timeout`, or that a rule adds to) " +
	"are not drift, but start afresh when the table is replaced. " +
	"tend remembers in its state folder how the table looked when it was loaded; without that record it loads the table again."

const example = `let admins = ["192.0.2.0/28", "2001:db8:1::/48"]

firewall "host" {
  policy = {input = "drop"}
  input = [
    {action = "accept", protocol = "icmp"},
    {action = "accept", protocol = "tcp", port = 22, from = admins},
    {action = "accept", protocol = "tcp", port = [80, 443]},
  ]
}

firewall "marks" {
  content = '''
    chain out {
      type route hook output priority mangle;
      tcp dport 25 meta mark set 1
    }
    '''
}
`
