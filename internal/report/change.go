package report

import (
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"tend/engine/resource"
)

const longestDiff = 64 << 10

// Describe gives a change as it is reported.
func Describe(change resource.Change) Change {
	described := Change{Field: change.Field, From: change.From, To: change.To}
	if change.Text == nil {
		return described
	}
	const headers = "--- a\n+++ b\n"
	diff := strings.TrimPrefix(udiff.Unified("a", "b", change.Text.Before, change.Text.After), headers)
	if len(diff) > longestDiff {
		diff = diff[:strings.LastIndexByte(diff[:longestDiff], '\n')+1] + "\\ The rest of this diff is left out\n"
	}
	described.Diff = diff
	return described
}

// String gives the change on one line, without its diff.
func (c Change) String() string {
	if c.From == "" {
		return c.Field + " " + c.To
	}
	if c.To == "" {
		return c.Field + " " + c.From + " -> (none)"
	}
	return c.Field + " " + c.From + " -> " + c.To
}
