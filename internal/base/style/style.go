// Package style makes text fit to be shown: coloured, printable and short.
package style

import (
	"io"
	"os"

	"golang.org/x/term"
)

// Style colours text. The zero Style leaves it plain.
type Style struct{ color bool }

// For gives the style that suits w: colour on a terminal, unless NO_COLOR is set.
func For(w io.Writer) Style {
	return Style{color: CanRedraw(w) && os.Getenv("NO_COLOR") == ""}
}

// CanRedraw reports whether w is a terminal that knows escape sequences.
func CanRedraw(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// Bold marks a heading or a name.
func (s Style) Bold(text string) string { return s.wrap("1", text) }

// Faint marks what matters least.
func (s Style) Faint(text string) string { return s.wrap("2", text) }

// Bad marks a failure or a removal.
func (s Style) Bad(text string) string { return s.wrap("31", text) }

// Good marks a success or an addition.
func (s Style) Good(text string) string { return s.wrap("32", text) }

// Warn marks what needs attention.
func (s Style) Warn(text string) string { return s.wrap("33", text) }

// Accent marks side information.
func (s Style) Accent(text string) string { return s.wrap("36", text) }

func (s Style) wrap(code, text string) string {
	if !s.color {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}
