package lsp

import (
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

const byteOrderMark = "\uFEFF"

// encoding is the unit in which a position counts along its line.
type encoding string

const (
	inUTF8  encoding = "utf-8"
	inUTF16 encoding = "utf-16"
)

func (e encoding) width(r rune) uint32 {
	if e == inUTF8 {
		return uint32(utf8.RuneLen(r))
	}
	return uint32(utf16.RuneLen(r))
}

// text converts between the editor's positions, and offsets in a source as the parser has it: with no mark, and no CRLF.
type text struct {
	content string
	unit    encoding
	// marked is the width of the byte-order mark that the editor has at the start of the first line.
	marked uint32
	crlf   bool
	starts []int
}

func newText(raw string, unit encoding) *text {
	content, marked := strings.CutPrefix(raw, byteOrderMark)
	t := &text{content: strings.ReplaceAll(content, "\r\n", "\n"), unit: unit, starts: []int{0}}
	if t.crlf = len(t.content) < len(content); marked {
		t.marked = unit.width('\uFEFF')
	}
	for i := range len(t.content) {
		if c := t.content[i]; c == '\n' || c == '\r' {
			t.starts = append(t.starts, i+1)
		}
	}
	return t
}

// offset takes a position beyond a line, or beyond the text, for its end.
func (t *text) offset(p position) int {
	if int(p.Line) >= len(t.starts) {
		return len(t.content)
	}
	start, column := t.starts[p.Line], uint32(0)
	if p.Line == 0 {
		column = t.marked
	}
	for i, r := range t.content[start:] {
		if column += t.unit.width(r); column > p.Character || r == '\n' || r == '\r' {
			return start + i
		}
	}
	return len(t.content)
}

func (t *text) position(offset int) position {
	offset = min(max(offset, 0), len(t.content))
	for offset > 0 && offset < len(t.content) && !utf8.RuneStart(t.content[offset]) {
		offset--
	}
	line, exact := slices.BinarySearch(t.starts, offset)
	if !exact {
		line--
	}
	p := position{Line: uint32(line)}
	if line == 0 {
		p.Character = t.marked
	}
	for _, r := range t.content[t.starts[line]:offset] {
		p.Character += t.unit.width(r)
	}
	return p
}

func (t *text) between(start, end int) textRange {
	return textRange{t.position(start), t.position(end)}
}

// edit keeps to the editor's line ends.
func (t *text) edit(start, end int, replacement string) textEdit {
	if t.crlf {
		replacement = strings.ReplaceAll(replacement, "\n", "\r\n")
	}
	return textEdit{t.between(start, end), replacement}
}
