package agentless

import (
	"slices"
	"strings"
	"testing"
)

func FuzzHosts(f *testing.F) {
	f.Add("a, root@b:22 # c\r\nssh://u@[::1]:2 a")
	f.Fuzz(func(t *testing.T, list string) {
		hosts, err := Hosts(list)
		if err != nil {
			return
		}
		for _, host := range hosts {
			if destination(host)[0] == '-' || strings.Contains(host, "@-") || strings.ContainsAny(host, " \t\n'\"`$;&|<>()\\") {
				t.Errorf("ssh or a shell could misread %q", host)
			}
		}
		if again, err := Hosts(hosts...); err != nil || !slices.Equal(again, hosts) {
			t.Errorf("%q came back as %q: %v", hosts, again, err)
		}
	})
}

func FuzzAMessageFollowsAnyNoise(f *testing.F) {
	f.Add("Welcome\r\ntend-ssh\nprompt> ", `{"a": 1}`)
	f.Fuzz(func(t *testing.T, noise, text string) {
		var stream strings.Builder
		stream.WriteString(noise)
		want := message{saysAnswer, strings.Join(strings.Fields(text), " ")}
		inbox := make(chan message, len(noise)+1)
		if say(&stream, want.verb, want.text) != nil || readMessages(strings.NewReader(stream.String()), inbox) != nil {
			t.Fatal("the stream failed")
		}
		var last message
		for len(inbox) > 0 {
			last = <-inbox
		}
		if last != want {
			t.Fatalf("got %q, want %q", last, want)
		}
	})
}
