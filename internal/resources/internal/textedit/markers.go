package textedit

import (
	"slices"
	"strings"
)

// What follows the comment sign in the markers of a block.
const (
	BeginWords = " BEGIN tend: "
	EndWords   = " END tend: "
)

// Enclosing gives the marked block that holds a line, or else the line alone.
// New text must stay out of a block, whose owner would remove it.
func Enclosing(lines []string, at int) Span {
	for start := at; start >= 0; start-- {
		if _, label, begins := strings.Cut(lines[start], BeginWords); begins {
			ends := func(text string) bool { return strings.HasSuffix(text, EndWords+label) }
			if rest := slices.IndexFunc(lines[at:], ends); rest >= 0 {
				return Span{start, at + rest + 1}
			}
			break
		}
	}
	return Span{at, at + 1}
}
