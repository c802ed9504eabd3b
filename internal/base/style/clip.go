package style

import "strings"

// Clip cuts text that has more than most bytes, between two characters, and marks the cut.
func Clip(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}
