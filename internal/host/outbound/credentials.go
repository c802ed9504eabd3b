package outbound

import (
	"fmt"
	"strings"
	"unicode"

	"tend/internal/base/style"
	"tend/internal/host/watch"
	"tend/internal/model/value"
)

const (
	longestToken   = 64 << 10
	longestExcerpt = 300
)

// ReadToken reads a file that holds one credential.
func ReadToken(path string) (string, error) {
	content, err := watch.ReadSettled(path, longestToken)
	if err != nil {
		return "", fmt.Errorf("cannot read a credential from %s: %w", path, err)
	}
	token := strings.TrimSpace(string(content))
	if token == "" || strings.ContainsFunc(token, unicode.IsControl) {
		return "", fmt.Errorf("%s must hold one line of text", path)
	}
	return token, nil
}

// Excerpt makes one short line of a server's words, which may repeat the credentials that it was sent.
func Excerpt(text string, credentials ...string) string {
	for _, credential := range credentials {
		if credential != "" {
			text = strings.ReplaceAll(text, credential, value.Redacted)
		}
	}
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) }), " ")
	return style.Clip(strings.ToValidUTF8(text, ""), longestExcerpt)
}
