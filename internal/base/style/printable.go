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
