package child

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"tend/internal/model/value"
)

// shortestPiece keeps a secret such as "1" from garbling every message, and so giving itself away.
const shortestPiece = 4

// secrets has all that one process has been sent, since it may let any of them slip at any time.
type secrets struct {
	texts map[string]struct{}
	// unfindable is set once there has been one of which a part cannot be picked out of a text.
	unfindable bool
}

// add also notes the pieces between the characters that JSON, a shell or Python may escape, each in its own way.
func (s *secrets) add(all []string) {
	if s.texts == nil && len(all) > 0 {
		s.texts = map[string]struct{}{}
	}
	mayBeEscaped := func(r rune) bool { return r < ' ' || r > '~' || strings.ContainsRune(`"'\<>&$`+"`", r) }
	for _, secret := range all {
		if secret = strings.TrimSpace(secret); len(secret) >= shortestPiece {
			quoted := strconv.Quote(secret)
			s.texts[secret], s.texts[quoted[1:len(quoted)-1]] = struct{}{}, struct{}{}
		}
		found := secret == ""
		for piece := range strings.FieldsFuncSeq(secret, mayBeEscaped) {
			if piece = strings.TrimSpace(piece); len(piece) >= shortestPiece {
				s.texts[piece], found = struct{}{}, true
			} else if strings.ContainsFunc(piece, isAlphanumeric) {
				s.unfindable = true
			}
		}
		s.unfindable = s.unfindable || !found
	}
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func (s *secrets) scrub(text string) string {
	if text == "" {
		return ""
	}
	for _, secret := range slices.SortedFunc(maps.Keys(s.texts), func(a, b string) int { return len(b) - len(a) }) {
		text = strings.ReplaceAll(text, secret, value.Redacted)
	}
	return text
}
