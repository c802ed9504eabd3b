package report

import (
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"tend/resource"
)

const longestDiff = 64 << 10

// Describe gives a change as it is reported.
func Describe(change resource.Change) Change {
	described := Change{Field: change.Field, From: change.From, To: change.To}
	if change.Text == nil {
		return described
	}
	diff := unified(change.Text)
	if len(diff) > longestDiff {
		diff = diff[:strings.LastIndexByte(diff[:longestDiff], '\n')+1] + "\\ The rest of this diff is left out\n"
	}
	described.Diff = diff
	return described
}

// edits spares a new file the search for common lines, which takes kilobytes however short the text is.
func edits(text *resource.Text) []udiff.Edit {
	if text.Before == "" && text.After != "" {
		return []udiff.Edit{{New: text.After}}
	}
	return udiff.Lines(text.Before, text.After)
}

func unified(text *resource.Text) string {
	const headers = "--- a\n+++ b\n"
	diff, _ := udiff.ToUnified("a", "b", text.Before, edits(text), udiff.DefaultContextLines) // The edits fit the text.
	diff = strings.TrimPrefix(diff, headers)
	if text.Skipped == 0 {
		return diff
	}
	var out strings.Builder
	for line := range strings.Lines(diff) {
		if ranges := strings.Fields(line); strings.HasPrefix(line, "@@ ") {
			line = "@@ " + shifted(ranges[1], text.Skipped) + " " + shifted(ranges[2], text.Skipped) + " @@\n"
		}
		out.WriteString(line)
	}
	return out.String()
}

// shifted moves a hunk's range, such as -3,2, down by some lines.
func shifted(span string, lines int) string {
	digits, _, _ := strings.Cut(span[1:], ",")
	start, _ := strconv.Atoi(digits)
	return span[:1] + strconv.Itoa(start+lines) + span[1+len(digits):]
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
