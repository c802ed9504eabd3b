package schema

import (
	"errors"
	"slices"
	"strings"
)

// ErrNotWord says what IsWord asks for.
var ErrNotWord = errors.New("a name is a lower-case letter, and then up to 63 such letters, digits and underscores")

// IsWord reports whether a kind or a field may have that name.
func IsWord(name string) bool {
	const longest = 64
	return name != "" && len(name) <= longest && name[0] >= 'a' && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_") == ""
}

// CheckKindName refuses a name with which no program could declare a resource. The word export is taken by a built-in kind.
func CheckKindName(name string) error {
	if !IsWord(name) {
		return ErrNotWord
	}
	if slices.Contains(strings.Fields("let output if else for assert fn component type import plugin collect test std common"), name) {
		return errors.New("that word has a meaning in the language")
	}
	return nil
}
