// Package data converts between values and JSON, YAML and TOML text.
package data

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"tend/internal/model/diag"
	"tend/internal/model/value"
)

// Format is a way to write data as text.
type Format string

// The formats.
const (
	JSON Format = "JSON"
	YAML Format = "YAML"
	TOML Format = "TOML"
)

// Error is a fault at a place in a text.
type Error struct {
	Span    diag.Span
	Message string
}

func (e *Error) Error() string {
	at := e.Span.Position()
	if at.File == "" {
		return fmt.Sprintf("line %d, column %d: %s", at.Line, at.Column, e.Message)
	}
	return at.String() + ": " + e.Message
}

// Decode reads one document, and gives every value an origin in file, which
// may be "". A fault in the text is an *Error.
func (f Format) Decode(file, text string) (value.Value, error) {
	doc, err := open(file, text)
	if err != nil {
		return value.Value{}, err
	}
	v, err := map[Format]func(document) (value.Value, error){JSON: decodeJSON, YAML: decodeYAML, TOML: decodeTOML}[f](doc)
	return v, doc.explain(err)
}

// explain adds to a fault what pasting has left near it, since parsers name only the symptom.
func (d document) explain(err error) error {
	fault, ok := errors.AsType[*Error](err)
	if !ok {
		return err
	}
	at := int(fault.Span.Start)
	start := strings.LastIndexByte(d.Text[:at], '\n') + 1
	line, _, _ := strings.Cut(d.Text[start:], "\n")
	// YAML notices a missing space only on the next line.
	from := strings.LastIndexByte(d.Text[:max(start-1, 0)], '\n') + 1
	switch space := strings.Index(d.Text[from:start+len(line)], "\u00a0"); {
	case strings.HasPrefix(line, "```"):
		fault.Message = "this is a Markdown fence; keep only what is between the fences"
	case space >= 0:
		place := diag.Span{File: d.File, Start: int32(from + space), End: int32(from + space)}.Position()
		fault.Message += fmt.Sprintf("; line %d has a no-break space in column %d, where a plain one may be meant", place.Line, place.Column)
	case strings.HasPrefix(d.Text[at:], "NaN") || strings.HasPrefix(d.Text[at:], "Infinity"):
		fault.Message += "; NaN and Infinity are not numbers here"
	}
	return fault
}

// document is a text that is being decoded.
type document struct{ *diag.File }

func open(file, text string) (document, error) {
	doc := document{&diag.File{Name: file}}
	if len(text) > MaxText {
		return doc, doc.errorAt(0, "%v", errTooLarge)
	}
	doc.Text = Clean(text)
	if at := strings.IndexByte(doc.Text, 0); at >= 0 {
		return doc, doc.errorAt(at, "found a NUL byte; this is binary, or UTF-16 with no byte-order mark, so save it as UTF-8")
	}
	for at, r := range doc.Text {
		if r == utf8.RuneError && !strings.HasPrefix(doc.Text[at:], "\uFFFD") {
			return doc, doc.errorAt(at, "this is not valid UTF-8; save the file as UTF-8")
		}
	}
	return doc, nil
}

// Clean undoes what editors do to text: UTF-16, a byte-order mark and CRLF.
func Clean(text string) string {
	switch {
	case strings.HasPrefix(text, "\xff\xfe") && len(text)%2 == 0:
		text = fromUTF16([]byte(text), binary.LittleEndian)
	case strings.HasPrefix(text, "\xfe\xff") && len(text)%2 == 0:
		text = fromUTF16([]byte(text), binary.BigEndian)
	}
	return strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\r\n", "\n")
}

func fromUTF16(raw []byte, order binary.ByteOrder) string {
	units := make([]uint16, len(raw)/2)
	for i := range units {
		units[i] = order.Uint16(raw[2*i:])
	}
	return string(utf16.Decode(units))
}

func (d document) errorAt(offset int, format string, args ...any) error {
	at := int32(min(max(offset, 0), len(d.Text)))
	return &Error{Span: diag.Span{File: d.File, Start: at, End: at}, Message: fmt.Sprintf(format, args...)}
}

// offset finds a line and a column of characters, both counted from 1.
func (d document) offset(line, column int) int {
	start := 0
	for text := range strings.Lines(d.Text) {
		if line--; line > 0 {
			start += len(text)
			continue
		}
		for at := range text {
			if column--; column <= 0 {
				return start + at
			}
		}
		return start + len(strings.TrimSuffix(text, "\n"))
	}
	return len(strings.TrimSuffix(d.Text, "\n"))
}

// lineCounter finds the lines of offsets that never decrease.
type lineCounter struct{ offset, passed int }

func (c *lineCounter) lineAt(text string, offset int) int {
	if offset > c.offset {
		c.passed += strings.Count(text[c.offset:offset], "\n")
		c.offset = offset
	}
	return c.passed + 1
}

func (d document) place(v value.Value, at keyPath, line int) value.Value {
	return v.WithOrigin(&value.Origin{File: d.Name, Key: at.text, Line: line})
}

// keyPath is the way to a value, such as nginx.ports[2].
type keyPath struct {
	text  string
	depth int
}

func (p keyPath) key(name string) keyPath {
	switch {
	case name == "" || strings.ContainsAny(name, ".[] \t\n\""):
		return p.then("[" + strconv.Quote(name) + "]")
	case p.text == "":
		return p.then(name)
	}
	return p.then("." + name)
}

func (p keyPath) index(i int) keyPath { return p.then("[" + strconv.Itoa(i) + "]") }

// then stops growing a long path, since everything beneath it would hold a copy.
func (p keyPath) then(step string) keyPath {
	const longest = 200
	if len(p.text) > longest {
		return keyPath{p.text, p.depth + 1}
	}
	text := p.text + step
	if len(text) > longest {
		text = text[:longest] + "…"
	}
	return keyPath{text, p.depth + 1}
}

// number reads a decimal number. One that no int or float can hold keeps its digits, as a str.
func number(text string) value.Value {
	if !strings.ContainsAny(text, ".eE") {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return value.Int(n)
		}
	} else if f, err := strconv.ParseFloat(text, 64); err == nil {
		return value.Float(f)
	}
	return value.Str(text)
}

// keyLines remembers where a map's keys are set, to refuse a second setting.
type keyLines map[string]int

func (k keyLines) add(key string, line int) error {
	if first, taken := k[key]; taken {
		return fmt.Errorf("duplicate key %s, first set on line %d", value.Str(key), first)
	}
	k[key] = line
	return nil
}
