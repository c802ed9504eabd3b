//go:build system

package firewall

import (
	"net"
	"os/exec"
	"strings"
	"testing"

	"tend/internal/conformance"
	"tend/internal/testkit/testhost"
)

func runNft(t *testing.T, script string) string {
	t.Helper()
	output, err := exec.Command("nft", "--stateless", script).CombinedOutput()
	if err != nil {
		t.Fatalf("nft %s: %v\n%s", script, err, output)
	}
	return strings.Join(strings.Fields(string(output)), " ")
}

func TestFirewallConforms(t *testing.T) {
	if !testhost.Inside(t) {
		return
	}
	const other = "table inet other { }"
	const ours = other + " table inet f { set s { type ipv4_addr elements = { 192.0.2.1 } } chain c { ip saddr @s drop } }"
	content := fields{"content": "set s { type ipv4_addr; elements = { 192.0.2.1 } }\nchain c { ip saddr @s drop; }"}
	situation := func(name, before string, f fields, want string, drifts ...string) conformance.Case {
		return conformance.Case{Name: name, Setup: func(t *testing.T) conformance.Subject {
			runNft(t, "flush ruleset; add table inet other; "+before)
			subject := conformance.Subject{Name: "f", Fields: f, Want: want, Observe: func() string { return runNft(t, "list ruleset") }}
			for _, script := range drifts {
				subject.Drifts = append(subject.Drifts, conformance.Drift{Name: script, Do: func() { runNft(t, script) }})
			}
			return subject
		}}
	}
	conformance.Run(t, Kind(),
		situation("new", "", content, ours, "delete table inet f", "flush table inet f", "flush ruleset; add table inet other",
			"add element inet f s { 192.0.2.2 }", "insert rule inet f c accept", "add table inet f { flags dormant; }"),
		situation("taken over", "add table inet f; add chain inet f old", content, ours, "add chain inet f more"),
		situation("absent", "add table inet f; add chain inet f old", fields{"state": "absent"}, other, "add table inet f"),
	)
}

func TestUseIsNotDriftAndBadRulesChangeNothing(t *testing.T) {
	if !testhost.Inside(t) {
		return
	}
	r := conformance.Declare(t, Kind(), "f", fields{"content": `
		counter named {}
		quota budget { over 1 mbytes }
		set banned { type ipv4_addr; flags timeout; }
		set seen { type inet_service; size 100; }
		chain out {
			type filter hook output priority 0;
			counter counter name "named" quota name "budget" quota 1 mbytes
			add @seen { udp dport }
			meter rates { udp dport limit rate 10/second } accept
		}`})
	r.MustConverge()
	socket, err := net.Dial("udp", "127.0.0.1:5353")
	if err == nil {
		defer socket.Close()
		_, err = socket.Write([]byte("x"))
	}
	runNft(t, "add element inet f banned { 192.0.2.1 timeout 1h, 192.0.2.2, 192.0.2.3, 192.0.2.4 }")
	before := runNft(t, "list ruleset")
	if err != nil || !strings.Contains(before, "5353") {
		t.Fatalf("the packet was not seen: %v\n%s", err, before)
	}
	if plan, err := r.Plan(); err != nil || len(plan.Changes) > 0 {
		t.Fatalf("use counted as drift: %v, %+v", err, plan.Changes[0].Text)
	}

	r.Redeclare(fields{"content": conformance.Secret("chain c { jump hunter2; }")})
	if _, err := r.Plan(); err == nil {
		t.Error("a plan should find the fault")
	}
	if _, err := r.Converge(); err == nil || runNft(t, "list ruleset") != before {
		t.Errorf("bad rules gave %v, and left %s", err, runNft(t, "list ruleset"))
	}
}

func TestNftAcceptsEveryFormOfRule(t *testing.T) {
	if !testhost.Inside(t) {
		return
	}
	conformance.Declare(t, Kind(), "f", fields{
		"policy": fields{"input": "drop", "forward": "drop", "output": "drop"},
		"forward": rules(
			words{"action": {"reject"}, "in_interface": {"veth*", "eth0"}, "out_interface": {"br*"}, "state": {"new", "invalid"}, "comment": {"a } # b"}},
			words{"action": {"accept"}, "protocol": {"tcp", "udp", "sctp"}, "port": {"80", "70-90"}, "source_port": {"1024-65535"}, "limit": {"10/second"}},
			words{"action": {"drop"}, "protocol": {"icmp", "vrrp", "47"}, "from": {"10.0.0.0/8", "10.1.0.0/16", "::/0"}, "to": {"0.0.0.0/0", "2001:db8::1"}},
			words{"action": {"drop"}, "log": {"dropped: "}},
		),
		"prerouting":  rules(words{"action": {"dnat"}, "protocol": {"tcp", "udp"}, "port": {"80"}, "translate_to": {"[2001:db8::5]:8080"}}),
		"postrouting": rules(words{"action": {"snat"}, "from": {"10.0.0.0/8", "fd00::/8"}, "translate_to": {"192.0.2.1"}}, words{"action": {"masquerade"}}),
	}).MustConverge()
	if listing := runNft(t, "list ruleset"); !strings.Contains(listing, "dnat ip6 to [2001:db8::5]:8080") || strings.Contains(listing, "fd00") {
		t.Errorf("each translation should apply to its own IP version:\n%s", listing)
	}
}

func TestARefusalNamesItsCause(t *testing.T) {
	if !testhost.Inside(t) {
		return
	}
	for name, c := range map[string]struct{ content, want string }{
		"log":   {"chain c {}", "nft takes the table's name for one of its keywords"},
		"typos": {"chain c { no such rule; }\nchain d { nor this; }", "nft: line 1: Error: syntax error"},
		"early": {"chain c {\n iif eth9 drop\n}", "the rules need interface eth9, which does not exist yet: nft: line 2: "},
	} {
		_, err := conformance.Declare(t, Kind(), name, fields{"content": c.content}).Converge()
		if err == nil || !strings.HasPrefix(err.Error(), c.want) || strings.Count(err.Error(), "Error") > 1 {
			t.Errorf("%s should give %q, but gave %v", name, c.want, err)
		}
	}
}
