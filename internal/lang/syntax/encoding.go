package syntax

import (
	"strings"
	"unicode/utf8"

	"tend/internal/model/diag"
)

// Limits on one source.
const (
	MaxSourceSize = 64 << 20
	maxBrackets   = 200
	// maxNesting counts operators, calls and `else if` too, since each deepens the tree.
	maxNesting = 2000
	// maxTokens bounds the memory that one top-level statement takes while it is parsed.
	maxTokens = 2_000_000
	// maxFileTokens bounds the memory of the tree. Comments count too.
	maxFileTokens = 12_000_000
)

// decode gives the text that a source means, however its editor saved it.
func decode(name string, data []byte) (*diag.File, diag.List) {
	file := &diag.File{Name: name}
	refuse := func(at int, message, hint string) (*diag.File, diag.List) {
		return file, diag.List{{Span: diag.Span{File: file, Start: int32(at), End: int32(at + 1)}, Message: message, Hint: hint}}
	}
	const saveAsUTF8 = "save it as UTF-8"
	switch {
	case len(data) > MaxSourceSize:
		return refuse(0, "a source file is limited to 64 MB", "split it, and import the parts")
	case looksWide(data):
		return refuse(0, "this file is encoded as UTF-16 or UTF-32", saveAsUTF8)
	}
	file.Text = strings.ReplaceAll(strings.TrimPrefix(string(data), "\uFEFF"), "\r\n", "\n")
	if at := strings.IndexByte(file.Text, 0); at >= 0 {
		return refuse(at, "this file holds a NUL byte, so it is not text", "")
	}
	if at := strings.IndexByte(strings.TrimSuffix(file.Text, "\r"), '\r'); at >= 0 {
		return refuse(at, "this carriage return has no line feed after it", `save the file with LF or CRLF line ends; in a string, write \r`)
	}
	if utf8.ValidString(file.Text) {
		return file, nil
	}
	at := 0
	for {
		r, size := utf8.DecodeRuneInString(file.Text[at:])
		if r == utf8.RuneError && size == 1 {
			return refuse(at, "this file is not valid UTF-8", "it may be Latin-1 or Windows-1252; "+saveAsUTF8)
		}
		at += size
	}
}

// looksWide spots a wide encoding by its byte-order mark, or by the zeros beside ASCII.
func looksWide(data []byte) bool {
	if len(data) < 2 {
		return false
	}
	if mark := string(data[:2]); mark == "\xff\xfe" || mark == "\xfe\xff" {
		return true
	}
	return len(data) >= 4 && (data[0] == 0 && data[2] == 0 && data[3] != 0 || data[1] == 0 && data[3] == 0 && data[0] != 0)
}
