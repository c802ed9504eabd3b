package value

import (
	"strings"
	"testing"
)

func TestScrubLeavesNoPieceOfASecret(t *testing.T) {
	secrets := SecretTexts(Str("user\nmy-user-password\npassword-of-theirs\n").Conceal())
	for text, want := range map[string]string{
		"nothing … here":               "nothing … here",
		"a my-user-password-of-theirs": "a (secret)",
		"exit 1: … ssword is wrong":    "exit 1: … (secret) is wrong",
		"exit 1: … \ufffdtheirs.":      "exit 1: … \ufffd(secret).",
		"line 1: password-o…":          "line 1: (secret)…",
	} {
		if got := Scrub(text, secrets); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func FuzzScrub(f *testing.F) {
	f.Add("bad value ", "hunter2", "ter2 and", " and so on")
	f.Fuzz(func(t *testing.T, before, secret, other, after string) {
		// The stand-in's own letters may spell anything.
		for rest := range strings.SplitSeq(Scrub(before+secret+after, []string{other, secret}), Redacted) {
			if secret != "" && strings.Contains(rest, secret) {
				t.Errorf("%q is left", rest)
			}
		}
	})
}
