package firewall

import (
	"slices"
	"strings"
	"testing"

	"tend/internal/host/command"
)

func FuzzContent(f *testing.F) {
	f.Add("set s {\n\tflags dynamic\n\telements = { 1.2.3.4 }\n}\nchain c {\n\ttype filter hook ingress device \"eth0\" priority 0;\n\tiif { a, b } add @s { ip saddr } # }\n}\n")
	f.Add("\nflags dynamic\telements={ }elements={ }\n")
	f.Add("\nflags dynamic\telements={")
	f.Fuzz(func(t *testing.T, text string) {
		if confined(text) == nil && confined(text+"\n}") == nil {
			t.Errorf("%q hides a brace that follows it", text)
		}
		if slices.Contains(boundLinks(text), "") {
			t.Errorf("%q is bound to a link with no name", text)
		}
		if listing := steady(text); len(listing) > len(text) {
			t.Errorf("%q grew to %q", text, listing)
		}
	})
}

// No value can become syntax: a rule stays one statement, in its chain.
func FuzzRule(f *testing.F) {
	f.Add("eth*", "10.0.0.0/8", "tcp", "80-90", "10/second", "a; } #", "10.0.0.5:80")
	f.Fuzz(func(t *testing.T, link, from, protocol, port, limit, comment, target string) {
		r := rule{Action: "dnat", InInterface: []string{link}, From: []string{from}, Protocol: []string{protocol}, Port: []string{port}, Limit: limit, Log: comment, TranslateTo: target}
		lines, _ := r.lines(chain{actions: []string{"dnat"}, hasIn: true})
		for _, line := range lines {
			words := slices.Collect(tokens(line + " end"))
			ends := func(word token) bool { return word.text == ";" || word.text == "\n" || word.text == "$" }
			if confined(line) != nil || slices.ContainsFunc(words, ends) || words[len(words)-1].text != "end" {
				t.Fatalf("the rule is %q", line)
			}
		}
	})
}

func FuzzARefusalIsBrief(f *testing.F) {
	f.Add("3:1-4: Error: syntax error\nfoo bar\n^^^\n/dev/stdin:4:1: Error: x")
	f.Fuzz(func(t *testing.T, complaint string) {
		said := (&refusal{command.Result{Code: 1, Stderr: "/dev/stdin:" + complaint}}).Error()
		for line := range strings.Lines(said) {
			if len(line) > longestQuote+len("nft: …\n") || strings.HasPrefix(line, "/dev/stdin:") {
				t.Errorf("got %q", said)
			}
		}
	})
}
