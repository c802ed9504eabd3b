// Package lazy keeps work out of the start of every command.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp compiles a constant pattern when it is first needed.
func Regexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
