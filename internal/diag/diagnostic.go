package diag

import (
	"encoding/json"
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

// String gives the diagnostic on one line.
func (d Diagnostic) String() string {
	text := d.Message
	if d.Hint != "" {
		text += " (" + d.Hint + ")"
	}
	if d.Span.IsZero() {
		return text
	}
	return d.Span.String() + ": " + text
}

// MarshalJSON gives the form that --json prints.
func (d Diagnostic) MarshalJSON() ([]byte, error) {
	type located struct {
		Position
		Message string `json:"message"`
	}
	out := struct {
		located
		Hint  string    `json:"hint,omitempty"`
		Notes []located `json:"notes,omitempty"`
	}{located: located{d.Span.Position(), d.Message}, Hint: d.Hint}
	for _, note := range d.Notes {
		out.Notes = append(out.Notes, located{note.Span.Position(), note.Message})
	}
	return json.Marshal(out)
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
