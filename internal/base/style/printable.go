package style

import (
	"strconv"
	"strings"
	"unicode"
)

// Printable spells out control characters other than tabs, so that text from
// a host can neither steer a terminal nor forge a line of a log.
func Printable(text string) string {
	isUnsafe := func(r rune) bool { return r != '\t' && unicode.IsControl(r) }
	if !strings.ContainsFunc(text, isUnsafe) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if isUnsafe(r) {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// Harmless is for text of several lines. It makes a space of each control character but tabs and line ends.
func Harmless(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return ' '
		}
		return r
	}, text)
}
