package inventory

import (
	"strings"
	"testing"
)

func FuzzCondition(f *testing.F) {
	f.Add("memory >= 8GiB", "9e9")
	f.Add("labels.a=w?b*", "web1")
	f.Add("os.version<3.10", "3.9")
	f.Add("facts.x~^a", "ab")
	f.Fuzz(func(t *testing.T, text, fact string) {
		c, err := ParseCondition(text)
		if err != nil {
			return
		}
		facts := Facts{c.Text: {fact}}
		if c.Holds(Facts{}) != c.negated {
			t.Fatalf("%q holds for a node with no facts", text)
		}
		if at := strings.IndexAny(text, "=!~<>"); at > 0 && text[at] == '~' {
			if opposite, err := ParseCondition(text[:at] + "!" + text[at:]); err == nil && opposite.Holds(facts) == c.Holds(facts) {
				t.Fatalf("%q and its opposite agree on %q", text, fact)
			}
		}
	})
}
