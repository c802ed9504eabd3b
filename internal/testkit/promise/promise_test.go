package promise

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOnlyAFreshStartTakesALineOut(t *testing.T) {
	for _, c := range []struct {
		title        string
		code         List
		add, afresh  bool
		fault, after string
	}{
		{"the same", List{"c", "a"}, false, false, "<nil>", "a\nc\n"},
		{"a new line", List{"a", "b", "c"}, false, false, "make promises`\nb\n", "a\nc\n"},
		{"a new line, added", List{"a", "b", "c"}, true, false, "<nil>", "a\nb\nc\n"},
		{"a removed line", List{"a"}, false, false, "this is a break", "a\nc\n"},
		{"a changed line, added", List{"a", "d"}, true, false, "this is a break", "a\nc\nd\n"},
		{"a changed line, afresh", List{"a", "d"}, false, true, "<nil>", "a\nd\n"},
	} {
		path := filepath.Join(t.TempDir(), "list.txt")
		if err := os.WriteFile(path, []byte("a\nc\n"), 0o644); err != nil {
			t.Fatal(err)
		}
		fault := fmt.Sprint(c.code.hold(path, c.add, c.afresh))
		if after, _ := os.ReadFile(path); !strings.Contains(fault, c.fault) || string(after) != c.after {
			t.Errorf("%s: got %q, and the list is then %q", c.title, fault, after)
		}
	}
}
