package diag

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"tend/internal/base/style"
)

const (
	maxRendered = 25
	// excerptReach is how many bytes of a long line are shown on each side of the caret.
	excerptReach = 80
)

// Render gives each diagnostic with its source line, a caret and its hint.
func (l List) Render(s style.Style) string {
	var out strings.Builder
	for i, d := range l {
		if i == maxRendered {
			fmt.Fprintf(&out, "and %d more errors\n", len(l)-i)
			break
		}
		writePlace(&out, s, d.Span, s.Bad("error:"), d.Message)
		for _, note := range d.Notes {
			writePlace(&out, s, note.Span, s.Accent("note:"), note.Message)
		}
		if d.Hint != "" {
			fmt.Fprintf(&out, "  %s %s\n", s.Good("hint:"), d.Hint)
		}
	}
	return out.String()
}

func writePlace(out *strings.Builder, s style.Style, span Span, label, message string) {
	if span.IsZero() {
		fmt.Fprintf(out, "%s %s\n", label, message)
		return
	}
	position := span.Position()
	fmt.Fprintf(out, "%s %s %s\n", s.Bold(position.String()+":"), label, message)
	if span.File.Text == "" {
		return
	}
	before, marked, after := excerpt(span)
	number := strconv.Itoa(position.Line)
	indent := strings.Repeat(" ", utf8.RuneCountInString(before))
	carets := strings.Repeat("^", max(utf8.RuneCountInString(marked), 1))
	fmt.Fprintf(out, "  %s %s%s%s\n", s.Faint(number+" |"), before, marked, after)
	fmt.Fprintf(out, "  %s %s%s\n", s.Faint(strings.Repeat(" ", len(number))+" |"), indent, s.Bad(carets))
}

// excerpt splits the span's first line into the parts before, in and after it.
func excerpt(span Span) (before, marked, after string) {
	file := span.File
	_, lineStart := file.lineAt(span.Start)
	start := file.clamp(span.Start)
	lineEnd := len(file.Text)
	if n := strings.IndexByte(file.Text[start:], '\n'); n >= 0 {
		lineEnd = start + n
	}
	end := min(max(file.clamp(span.End), start), lineEnd, start+excerptReach)
	before, marked, after = file.Text[lineStart:start], file.Text[start:end], file.Text[end:lineEnd]
	if len(before) > excerptReach {
		before = "…" + before[len(before)-excerptReach:]
	}
	if len(after) > excerptReach {
		after = after[:excerptReach] + "…"
	}
	return printable(before), printable(marked), printable(after)
}

// printable keeps source text from steering the terminal or shifting the caret.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\r' || r == '\uFEFF':
			return -1
		case unicode.IsControl(r):
			return ' '
		}
		return r
	}, strings.ReplaceAll(strings.ToValidUTF8(text, "?"), "\t", "    "))
}
