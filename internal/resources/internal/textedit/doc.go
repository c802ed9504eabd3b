// Package textedit lets several resources each manage a part of one text file.
//
// An Edit is a pure function from text to text. An Editor checks edits against
// files, and makes all that are due for a file in one validated write. Most
// edits are a Cutter, which works on whole lines and can be taken back by Hunks.
package textedit

import (
	"slices"
	"strings"
	"sync"

	"tend/resource"
)

// Edit is a property that a text should have.
type Edit interface {
	// Make gives the text that has the property, and how it differs from doc.
	// There are no changes if doc has it already. An error never quotes doc.
	Make(doc *Doc) (*Doc, []resource.Change, error)
}

// Verifier is an Edit that only predicts what its result would be parsed as,
// since parsing a file again after each of many edits is slow.
type Verifier interface {
	// Verify parses the result of one or more such edits in a row, and compares it with the prediction.
	Verify(after *Doc) error
}

// Doc is a text, less its byte-order mark. It never changes, and keeps what has been parsed from it.
type Doc struct {
	Text string
	// crlf decides the line end while the text has none.
	crlf bool

	split  sync.Once
	lines  []string
	starts []int

	parsed sync.Map
}

// NewDoc makes a Doc.
func NewDoc(text string) *Doc { return &Doc{Text: text} }

// Lines gives the lines without their ends. The caller must not change them.
func (d *Doc) Lines() []string {
	d.split.Do(func() {
		count, offset := strings.Count(d.Text, "\n")+1, 0
		d.lines, d.starts = make([]string, 0, count), make([]int, 0, count+1)
		for line := range strings.Lines(d.Text) {
			d.lines = append(d.lines, strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"))
			d.starts = append(d.starts, offset)
			offset += len(line)
		}
		d.starts = append(d.starts, offset)
	})
	return d.lines
}

// Start gives the offset of a line, or of the end for the line after the last.
func (d *Doc) Start(line int) int {
	d.Lines()
	return d.starts[line]
}

// LineAt gives the line that holds an offset.
func (d *Doc) LineAt(offset int) int {
	d.Lines()
	line, exact := slices.BinarySearch(d.starts, offset)
	if !exact {
		line--
	}
	return line
}

// EOL gives the line end for new lines: that of the first line.
func (d *Doc) EOL() string {
	if end := strings.IndexByte(d.Text, '\n'); end > 0 && d.Text[end-1] == '\r' || end < 0 && d.crlf {
		return "\r\n"
	}
	return "\n"
}

// Unterminated reports whether the last line lacks its end.
func (d *Doc) Unterminated() bool { return d.Text != "" && !strings.HasSuffix(d.Text, "\n") }

// Parsed gives what parse makes of doc, and calls it once for each key however many edits ask.
func Parsed[T any](doc *Doc, key string, parse func(*Doc) T) T {
	known, ok := doc.parsed.Load(key)
	if !ok {
		known, _ = doc.parsed.LoadOrStore(key, parse(doc))
	}
	return known.(T)
}

// Words splits a line as C programs do. To them a no-break space is part of a word.
func Words(line string) []string {
	return strings.FieldsFunc(line, func(r rune) bool { return r == ' ' || r >= '\t' && r <= '\r' })
}
