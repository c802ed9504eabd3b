package diag

import (
	"strings"
	"testing"

	"tend/internal/base/style"
)

func TestDidYouMeanOffersOnlyLikelySlips(t *testing.T) {
	candidates := []string{"content", "mode", "stopped", "absent", "owner", "ref"}
	for word, want := range map[string]string{
		"contnet": "content", "mdoe": "mode", "Mode": "mode", "onwer": "owner", "owners": "owner",
		// Each of these is a few edits from a word that means something else.
		"started": "", "present": "", "repo": "",
	} {
		if got := DidYouMean(word, candidates); (got == "") != (want == "") || !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", word, got, want)
		}
	}
}

func TestTheCaretStandsUnderItsText(t *testing.T) {
	file := &File{Name: "a.tend", Text: "first\n\té = \x1bwrong\nlast"}
	start := int32(strings.Index(file.Text, "wrong"))
	got := List{Errorf(Span{file, start, start + 5}, "no")}.Render(style.Style{})
	if want := "a.tend:2:7: error: no\n  2 |     é =  wrong\n    |          ^^^^^\n"; got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}
