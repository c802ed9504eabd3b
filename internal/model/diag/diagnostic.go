package diag

import (
	"fmt"
	"slices"
	"strings"
)

// Diagnostic is one problem in a program.
type Diagnostic struct {
	Span    Span
	Message string
	// Hint suggests a way out, such as `did you mean "mode"?`.
	Hint string
	// Notes point at other places: the second declaration, the chain of components.
	Notes []Note
}

// Note is a second place that helps to explain a Diagnostic.
type Note struct {
	Span    Span
	Message string
}

// Errorf makes a Diagnostic with no hint or notes.
func Errorf(span Span, format string, args ...any) Diagnostic {
	return Diagnostic{Span: span, Message: fmt.Sprintf(format, args...)}
}

func (d Diagnostic) String() string { return d.Flat().String() }

// Flat is a Diagnostic without its source text, as --json prints it.
type Flat struct {
	Position
	Message string `json:"message"`
	Hint    string `json:"hint,omitempty"`
	Notes   []Flat `json:"notes,omitempty"`
}

// Flat resolves the diagnostic's spans.
func (d Diagnostic) Flat() Flat {
	flat := Flat{Position: d.Span.Position(), Message: d.Message, Hint: d.Hint}
	for _, note := range d.Notes {
		flat.Notes = append(flat.Notes, Flat{Position: note.Span.Position(), Message: note.Message})
	}
	return flat
}

// String gives the diagnostic on one line.
func (f Flat) String() string {
	text := f.Message
	if f.Hint != "" {
		text += " (" + f.Hint + ")"
	}
	if f.File == "" {
		return text
	}
	return f.Position.String() + ": " + text
}

// List is several diagnostics, usable as one error.
type List []Diagnostic

func (l List) Error() string {
	lines := make([]string, len(l))
	for i, d := range l {
		lines[i] = d.String()
	}
	return strings.Join(lines, "\n")
}

// Sorted orders the list by position and drops repeats, which loops produce.
func (l List) Sorted() List {
	compare := func(a, b Diagnostic) int {
		if bySpan := a.Span.Compare(b.Span); bySpan != 0 {
			return bySpan
		}
		return strings.Compare(a.Message, b.Message)
	}
	sorted := slices.Clone(l)
	slices.SortStableFunc(sorted, compare)
	return slices.CompactFunc(sorted, func(a, b Diagnostic) bool { return compare(a, b) == 0 })
}

// Flat resolves every diagnostic's spans. It never gives nil, so that JSON shows a list.
func (l List) Flat() []Flat {
	flat := make([]Flat, len(l))
	for i, d := range l {
		flat[i] = d.Flat()
	}
	return flat
}
