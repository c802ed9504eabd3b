// Package versions orders version numbers.
package versions

import (
	"cmp"
	"strings"
	"unicode"
)

// Compare orders runs of digits as numbers, and what is between them as dpkg does.
func Compare(a, b string) int {
	isDigit := func(r rune) bool { return r >= '0' && r <= '9' }
	for a != "" || b != "" {
		for rank(a) != 0 || rank(b) != 0 {
			if order := cmp.Compare(rank(a), rank(b)); order != 0 {
				return order
			}
			a, b = a[1:], b[1:]
		}
		a, b = strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0")
		restA, restB := strings.TrimLeftFunc(a, isDigit), strings.TrimLeftFunc(b, isDigit)
		digitsA, digitsB := a[:len(a)-len(restA)], b[:len(b)-len(restB)]
		if order := cmp.Or(cmp.Compare(len(digitsA), len(digitsB)), cmp.Compare(digitsA, digitsB)); order != 0 {
			return order
		}
		a, b = restA, restB
	}
	return 0
}

// rank orders first characters: ~, then a digit or the end (0), then letters, then the rest.
func rank(s string) int {
	switch {
	case s == "" || s[0] >= '0' && s[0] <= '9':
		return 0
	case s[0] == '~':
		return -1
	case unicode.IsLetter(rune(s[0])):
		return int(s[0])
	}
	return int(s[0]) + 256
}
