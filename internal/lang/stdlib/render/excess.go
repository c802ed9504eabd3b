package render

import (
	"fmt"
	"strings"
	"unicode"
)

// The standard parser has no limits of its own. It recurses for each block, takes some hundred
// bytes for each word of an action, and compares each variable with all that are in scope.
const (
	maxActionBytes = 4 << 20
	maxVariables   = 1000
)

// level is what the parser holds while it is in a block.
type level struct{ depth, variables int }

// firstExcess finds the action that passes a limit, and says which. It is empty if none does.
func firstExcess(text string) (at int, excess string) {
	var now level
	var outer []level
	for total, end := 0, 0; ; {
		next := strings.Index(text[end:], "{{")
		if next < 0 {
			return 0, ""
		}
		at = end + next
		word, length, assignments := scanAction(text[at:])
		switch end, total = at+length, total+length; word {
		case "if", "range", "with", "block", "define":
			outer = append(outer, now)
			now.depth++
		case "else":
			now.depth++ // An "else if" is a block within the block.
		case "end":
			if last := len(outer) - 1; last >= 0 {
				now, outer = outer[last], outer[:last]
			}
		}
		switch now.variables += assignments; {
		case now.depth > maxDepth:
			return at, fmt.Sprintf("blocks are nested more than %d deep", maxDepth)
		case now.variables > maxVariables:
			return at, fmt.Sprintf("variables are set more than %d times in one scope", maxVariables)
		case total > maxActionBytes:
			return at, fmt.Sprintf("a template may have %d MB between its {{ and }}", maxActionBytes>>20)
		}
	}
}

// scanAction reads the action that text starts with, past any braces in its comment or its strings.
func scanAction(text string) (word string, length, assignments int) {
	inner := strings.TrimLeft(text[len("{{"):], "- \t\r\n")
	rest := strings.TrimLeftFunc(inner, func(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) })
	word = inner[:len(inner)-len(rest)]
	if comment, opened := strings.CutPrefix(inner, "/*"); opened {
		_, rest, _ = strings.Cut(comment, "*/")
	}
	var quote byte
	for i := len(text) - len(rest); i < len(text); i++ {
		switch c := text[i]; {
		case c == quote && quote != 0:
			quote = 0
		case c == '\\' && (quote == '"' || quote == '\''):
			i++
		case quote != 0:
		case c == '"' || c == '\'' || c == '`':
			quote = c
		case c == '=':
			assignments++
		case strings.HasPrefix(text[i:], "}}"):
			return word, i + len("}}"), assignments
		}
	}
	return word, len(text), assignments
}
