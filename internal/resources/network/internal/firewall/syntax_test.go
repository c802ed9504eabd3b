package firewall

import (
	"strings"
	"testing"

	"tend/internal/conformance"
	"tend/internal/model/value"
)

type fields = conformance.Fields

// rules makes a list of rules, whose values are strings or lists of them.
func rules(all ...map[string][]string) value.Value {
	var items []value.Value
	for _, r := range all {
		var entries []value.Entry
		for name, values := range r {
			if len(values) == 1 {
				entries = append(entries, value.Field(name, value.Str(values[0])))
			} else {
				entries = append(entries, value.Field(name, value.Strs(values)))
			}
		}
		items = append(items, value.Record(entries...))
	}
	return value.List(items...)
}

type words = map[string][]string

func TestContentStaysInItsTable(t *testing.T) {
	for content, want := range map[string]string{
		"chain c { comment \"}\"; } # }":       "",
		"chain c { add @seen { ip saddr }; }":  "",
		"}\nflush ruleset\ntable inet x {":     "line 1: this } would close",
		"chain c { comment \"#\" } }":          "would close",
		"chain c { # \"\n} } # \"":             "line 2: this } would close",
		"chain c { comment \"\\\" } } \" \" {": "would close",
		"chain c { comment \"":                 "not closed",
		"chain c {":                            "not closed",
		"include \"/etc/nftables.conf\"":       "include",
		"table inet f { }":                     "only what goes between",
	} {
		err := conformance.Faults(t, Kind(), "f", fields{"content": content})
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q should give %q, but gave %v", content, want, err)
		}
	}
}

func TestNoValueOfARuleBecomesSyntax(t *testing.T) {
	for _, field := range []string{"from", "to", "in_interface", "out_interface", "protocol", "port", "source_port", "state", "limit", "log", "comment"} {
		r := words{"action": {"accept"}, "protocol": {"tcp"}, field: {"1\" }\n}"}}
		if err := conformance.Faults(t, Kind(), "f", fields{"forward": rules(r)}); err == nil || !strings.Contains(err.Error(), field+":") {
			t.Errorf("%s gave %v", field, err)
		}
	}
	for _, name := range []string{"a b", "-f", "a;b", "a{"} {
		if conformance.Faults(t, Kind(), name, nil) == nil {
			t.Errorf("%q passed for a table's name", name)
		}
	}
}

func TestRulesAreSpeltForEachIPVersion(t *testing.T) {
	s := &spec{Input: []rule{
		{Action: "accept", From: []string{}},
		{Action: "accept", Protocol: []string{"tcp"}, Port: []string{}},
		{Action: "accept", From: []string{"2001:db8::/32", "192.0.2.1"}},
		{Action: "drop", From: []string{"2001:db8::/32", "192.0.2.1"}, To: []string{"10.0.0.0/8"}},
	}}
	const want = `chain input {
	type filter hook input priority filter; policy accept;
	ip saddr { 192.0.2.1 } counter accept
	ip6 saddr { 2001:db8::/32 } counter accept
	ip saddr { 192.0.2.1 } ip daddr { 10.0.0.0/8 } counter drop
}
`
	if got := s.body(); got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestTheLinksThatRulesAreBoundTo(t *testing.T) {
	for content, want := range map[string]string{
		`iif br0 accept; meta oif != "eth0.5" drop; iif lo accept; iif 3 drop`:     "br0 eth0.5",
		"iif { a0,\n b0 } oif vmap { c0 : jump other, d0 : drop }":                 "a0 b0 c0 d0",
		`type filter hook ingress device "a0" priority 0; devices = { b0, a0 }`:    "a0 b0",
		"define wan = a0\ndefine all = { $wan, b0 }\ndefine no = c0\niif $all":     "a0 b0",
		"set s { type iface_index; elements = { a0 } }\nchain c { oif @s drop }":   "a0",
		"define loop = $loop; iif $loop":                                           "",
		`iifname a0 oifname "b0" fib saddr . iif oif missing drop # iif c0`:        "",
		`fib daddr . iif type local accept; fib saddr oif exists comment "iif a0"`: "",
	} {
		if got := strings.Join(boundLinks(content), " "); got != want {
			t.Errorf("%s gave %q, not %q", content, got, want)
		}
	}
}
