package value

import (
	"strings"
	"unicode/utf8"
)

// ellipsis stands where tend has shortened what it quotes.
const ellipsis = "…"

// Scrub takes some of SecretTexts out of a text, and what is left of one where the text was shortened.
// It finds all before it replaces any, since to replace one would leave pieces of another that overlaps it.
func Scrub(text string, secrets []string) string {
	var hidden []bool
	hide := func(from, to int) {
		if hidden == nil {
			hidden = make([]bool, len(text))
		}
		for i := from; i < to; i++ {
			hidden[i] = true
		}
	}
	var cuts []int
	eachIndex(text, ellipsis, func(at int) { cuts = append(cuts, at) })
	for _, secret := range secrets {
		eachIndex(text, secret, func(at int) { hide(at, at+len(secret)) })
		for _, cut := range cuts {
			// A character that was cut in two has been replaced.
			after := strings.TrimLeft(text[cut+len(ellipsis):], " "+string(utf8.RuneError))
			hide(cut-overlap(text[:cut], secret), cut)
			hide(len(text)-len(after), len(text)-len(after)+overlap(secret, after))
		}
	}
	if hidden == nil {
		return text
	}
	var out strings.Builder
	for i := range len(text) {
		if !hidden[i] {
			out.WriteByte(text[i])
		} else if i == 0 || !hidden[i-1] {
			out.WriteString(Redacted)
		}
	}
	return out.String()
}

func eachIndex(text, part string, found func(at int)) {
	for from := 0; part != ""; from += len(part) {
		i := strings.Index(text[from:], part)
		if i < 0 {
			return
		}
		from += i
		found(from)
	}
}

// overlap gives the length of the longest end of a that b begins with, or zero if that is too short to hide.
func overlap(a, b string) int {
	for n := min(len(a), len(b)); n >= shortestScrubbed; n-- {
		if a[len(a)-n:] == b[:n] {
			return n
		}
	}
	return 0
}
