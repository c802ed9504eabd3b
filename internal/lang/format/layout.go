package format

import (
	"bytes"
	"strings"
	"unicode/utf8"
)

const (
	indentUnit = "  "
	// commentGap is the least space between code and a comment on its line.
	commentGap = 2
)

// line is a line of output. One with a string of several lines holds line ends.
type line struct {
	indent  int
	code    []byte
	comment string
}

// level is an open bracket.
type level struct {
	opener *word
	// outer is the indentation of the closing bracket, and item that of the line where the current item started.
	outer, item int
}

type printer struct {
	lines  []line
	levels []level
	// strings has the new indentation of each open string.
	strings []reindenter
}

func layOut(all words) []byte {
	p := &printer{levels: []level{{outer: -1}}}
	previous := &word{}
	for _, w := range all {
		p.place(previous, w)
		p.write(w)
		previous = w
	}
	return render(p.lines)
}

func (p *printer) current() *line { return &p.lines[len(p.lines)-1] }
func (p *printer) level() *level  { return &p.levels[len(p.levels)-1] }

// place writes what goes between two words.
func (p *printer) place(previous, w *word) {
	indent := p.indentOf(previous, w)
	mayBeBlank := len(p.lines) > 0 && !previous.Opens
	for _, c := range w.comments {
		if c.breaks > 0 || len(p.lines) == 0 {
			p.newLine(indent, mayBeBlank && c.breaks > 1)
			mayBeBlank = true
		}
		p.current().comment = c.text
	}
	switch {
	case w.Text == "":
	case w.breaks > 0 && w.Closes:
		p.newLine(p.level().outer, false)
	case w.breaks > 0 || len(p.lines) == 0:
		p.newLine(indent, mayBeBlank && w.breaks > 1)
	case isSpaced(previous, w):
		p.current().code = append(p.current().code, ' ')
	}
}

// indentOf gives the indentation that w has if it starts a line, or that the comments before a closing bracket have.
func (p *printer) indentOf(previous, w *word) int {
	within := p.level()
	switch {
	case w.startsItem || w.Closes || within.opener != nil && (within.opener.grouping || !within.opener.spread):
		return within.outer + 1
	case w.Text == "else" && previous.Closes && (previous.opener.spread || previous.opener.body):
		return p.current().indent
	}
	return within.outer + 2
}

func (p *printer) newLine(indent int, afterBlank bool) {
	if afterBlank {
		p.lines = append(p.lines, line{})
	}
	p.lines = append(p.lines, line{indent: indent})
}

func isSpaced(previous, w *word) bool {
	switch {
	case w.Closes:
		return w.opener.padded && w.opener != previous
	case previous.Opens:
		return previous.padded
	}
	return !previous.tightAfter && !w.tightBefore
}

func (p *printer) write(w *word) {
	if w.Text == "" {
		return
	}
	current, text := p.current(), w.Text
	if w.Closes {
		p.levels = p.levels[:len(p.levels)-1]
	} else if w.startsItem {
		p.level().item = current.indent
	}
	if w.IsString {
		text = p.stringPart(w)
	}
	current.code = append(current.code, text...)
	if w.width != nil {
		current.code = append(current.code, strings.Repeat(" ", *w.width-len(text))...)
	}
	switch {
	case w.body:
		p.levels = append(p.levels, level{opener: w, outer: p.level().item})
	case w.Opens:
		p.levels = append(p.levels, level{opener: w, outer: current.indent})
	}
}

func (p *printer) stringPart(w *word) string {
	if !w.Closes {
		p.strings = append(p.strings, newReindenter(w, strings.Repeat(indentUnit, p.current().indent+1)))
	}
	text := p.strings[len(p.strings)-1].apply(w.Text)
	if !w.Opens {
		p.strings = p.strings[:len(p.strings)-1]
	}
	return text
}

// render aligns the comments that follow code on neighbouring lines of one indentation.
func render(lines []line) []byte {
	var out bytes.Buffer
	for len(lines) > 0 {
		count, column := 1, lines[0].width()
		for ; count < len(lines) && lines[count].alignsWith(lines[0]); count++ {
			column = max(column, lines[count].width())
		}
		for _, l := range lines[:count] {
			out.WriteString(strings.Repeat(indentUnit, l.indent))
			out.Write(l.code)
			if l.isAnnotated() {
				out.WriteString(strings.Repeat(" ", column-l.width()+commentGap))
			}
			out.WriteString(l.comment + "\n")
		}
		lines = lines[count:]
	}
	return out.Bytes()
}

func (l line) isAnnotated() bool { return len(l.code) > 0 && l.comment != "" }

func (l line) alignsWith(first line) bool {
	return first.isAnnotated() && l.isAnnotated() && l.indent == first.indent && !bytes.ContainsRune(l.code, '\n')
}

// width gives the column at which the line's code ends.
func (l line) width() int {
	if n := bytes.LastIndexByte(l.code, '\n'); n >= 0 {
		return utf8.RuneCount(l.code[n+1:])
	}
	return l.indent*len(indentUnit) + utf8.RuneCount(l.code)
}
