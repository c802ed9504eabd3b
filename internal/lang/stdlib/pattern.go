package stdlib

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"

	"tend/internal/lang/builtin"
	"tend/internal/model/value"
)

// maxPattern is the length of the longest regular expression.
const maxPattern = 64 << 10

// pattern is a compiled regular expression.
type pattern struct {
	*regexp.Regexp
	// resumed skips one character, which ^ and \b need to see, and has the next match as its first group.
	resumed *regexp.Regexp
	// states bounds the work of matching one byte.
	states int64
}

func compilePattern(text string) (pattern, error) {
	if len(text) > maxPattern {
		return pattern{}, fmt.Errorf("the pattern is longer than %d KB; the text comes first and the pattern second", maxPattern>>10)
	}
	tree, err := syntax.Parse(text, syntax.Perl)
	if bad := new(syntax.Error); errors.As(err, &bad) {
		return pattern{}, fmt.Errorf("bad pattern: %s: %s", bad.Code, value.Str(bad.Expr))
	} else if err != nil {
		return pattern{}, err
	}
	program, err := syntax.Compile(tree.Simplify())
	if err != nil {
		return pattern{}, err
	}
	re, err := regexp.Compile(text)
	resumed, resumedErr := regexp.Compile(`\A(?s:.+?)(` + tree.String() + `)`)
	return pattern{re, resumed, int64(len(program.Inst))}, cmp.Or(err, resumedErr)
}

// matches gives what FindAllStringSubmatchIndex would. That cannot be bounded:
// for a pattern such as a*b|a, it scans to the end of the text for every match.
func (re pattern) matches(c builtin.Context, s string) (found [][]int, err error) {
	for from, lastEnd := 0, -1; from <= len(s); {
		match, scanned := re.matchFrom(s, from)
		groups := int64(len(match) / 2)
		if err := cmp.Or(c.Spend(groups+re.states*scanned/bytesPerStep), c.Reserve(int64(len(found))*(groups+1)*slotSize)); err != nil {
			return nil, err
		}
		if match == nil {
			break
		}
		if match[1] > lastEnd {
			found = append(found, match)
		}
		if from, lastEnd = match[1], match[1]; match[0] == match[1] {
			_, width := utf8.DecodeRuneInString(s[from:])
			from += max(width, 1)
		}
	}
	return found, nil
}

// matchFrom finds the first match that starts at from or later, and says how many bytes that took.
func (re pattern) matchFrom(s string, from int) (match []int, scanned int64) {
	if from == 0 {
		return re.FindStringSubmatchIndex(s), int64(len(s))
	}
	_, width := utf8.DecodeLastRuneInString(s[:from])
	reader := strings.NewReader(s[from-width:])
	if match = re.resumed.FindReaderSubmatchIndex(reader); match != nil {
		match = match[2:]
	}
	for i := range match {
		if match[i] >= 0 {
			match[i] += from - width
		}
	}
	return match, reader.Size() - int64(reader.Len())
}
