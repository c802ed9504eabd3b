package data

import (
	"fmt"
	"strings"

	"tend/internal/model/value"
)

// The limits on what is decoded and encoded.
const (
	MaxText  = 32 << 20
	MaxDepth = 200
	// maxValues bounds memory, since two bytes of text can make a value of some hundreds.
	maxValues = 2_000_000
	// maxSeparators is lower, since the YAML library takes a kilobyte for each value.
	maxSeparators = 1_000_000
	// maxAliased is how much data the aliases of one YAML text may stand for, as value.Size counts it.
	maxAliased = 64 << 20
	// maxTOMLKeys bounds time, since the library compares each key with all before it.
	maxTOMLKeys = 50_000
)

var (
	errTooLarge = fmt.Errorf("the data is larger than %d MB", MaxText>>20)
	errTooDeep  = fmt.Errorf("the data is nested more than %d levels deep", MaxDepth)
	errTooMany  = fmt.Errorf("the data has more than %d values", maxValues)
)

// checkSeparators stands in for a count of values, where a library builds them all before we see any.
// A value needs one of always before it, or one of spaced with white space after that.
func (d document) checkSeparators(always, spaced string) error {
	count := 0
	for i := range len(d.Text) {
		c := d.Text[i]
		if strings.IndexByte(always, c) < 0 && (strings.IndexByte(spaced, c) < 0 || i+1 < len(d.Text) && isWordStart(d.Text[i+1])) {
			continue
		}
		if count++; count > maxSeparators {
			return d.errorAt(i, "the data has more than %d separators, such as commas; for so much, use JSON", maxSeparators)
		}
	}
	return nil
}

// isWordStart is false for what may begin white space, which in YAML includes some beyond ASCII.
func isWordStart(c byte) bool { return c > ' ' && c != 0xc2 && c != 0xe2 }

// height counts the levels beneath v.
func height(v value.Value) (levels int) {
	for _, part := range v.All() {
		levels = max(levels, 1+height(part))
	}
	return levels
}
