// Package keyed edits one key of a file that has a key and a value on each line, such as an INI file or sshd_config.
package keyed

import (
	"cmp"
	"strings"

	"tend/internal/resources/internal/textedit"
)

// Dialect is a family of file formats.
type Dialect string

// The dialects.
const (
	// INI has [sections], key = value, comments after # or ; and values that go on in indented lines.
	INI Dialect = "ini"
	// Systemd is INI with comments only on lines of their own, and values that go on after a backslash.
	Systemd Dialect = "systemd"
	// SSHD has Key value in any case, and blocks that Match or Host opens.
	SSHD Dialect = "sshd"
	// Plain has Key value, and no sections.
	Plain Dialect = "plain"
)

const blank = " \t"

// Section is a part of a file. One with no name is what comes before the first heading.
type Section struct {
	Dialect Dialect `json:"dialect"`
	// Separator, if set, stands between a new key and its value. In INI it also replaces =.
	Separator string `json:"separator,omitempty"`
	Name      string `json:"name,omitempty"`
}

// entry is a key's line, taken apart so that all but the value can be kept.
type entry struct {
	indent, key, separator string
	// rest is the value and any comment after it.
	rest string
	// lines counts those that the value goes on in, too.
	lines int
}

// layout is a parsed file.
type layout struct {
	// entries has a zero entry for each line that starts none.
	entries []entry
	// sections has the lines after each heading, by folded name. A heading may be repeated.
	sections map[string][]textedit.Span
}

func (d Dialect) bracketed() bool { return d == INI || d == Systemd }

// Fold gives the spelling by which keys are compared.
func (d Dialect) Fold(name string) string {
	if d == SSHD {
		return strings.ToLower(name)
	}
	return name
}

// Folded gives the spelling by which sections are compared.
func (s Section) Folded() string {
	words := strings.Fields(s.Name)
	if s.Dialect != SSHD || len(words) == 0 {
		return s.Name
	}
	// A user's name is case-sensitive, unlike the keywords before it.
	words[0] = strings.ToLower(words[0])
	for i := 1; i < len(words) && words[0] == "match"; i += 2 {
		words[i] = strings.ToLower(words[i])
	}
	return strings.Join(words, " ")
}

// sign is what ends an INI key.
func (s Section) sign() string { return cmp.Or(strings.Trim(s.Separator, blank), "=") }

func (s Section) layout(doc *textedit.Doc) layout {
	return textedit.Parsed(doc, string(s.Dialect)+s.sign(), s.parse)
}

// Spans gives the section's lines.
func (s Section) Spans(doc *textedit.Doc) []textedit.Span { return s.layout(doc).sections[s.Folded()] }

func (s Section) parse(doc *textedit.Doc) layout {
	lines := doc.Lines()
	l := layout{entries: make([]entry, len(lines)), sections: map[string][]textedit.Span{}}
	current, from := Section{Dialect: s.Dialect}, 0
	end := func(at int) {
		l.sections[current.Folded()] = append(l.sections[current.Folded()], textedit.Span{From: from, To: at})
	}
	for i := 0; i < len(lines); i++ {
		if s.isFiller(lines[i]) {
			continue
		}
		e := s.split(lines[i])
		if name, ok := s.heading(lines[i], e); ok {
			end(i)
			current.Name, from = name, i+1
			continue
		}
		for i+e.lines < len(lines) && s.continues(e, lines[i+e.lines-1], lines[i+e.lines]) {
			e.lines++
		}
		l.entries[i] = e
		i += e.lines - 1
	}
	end(len(lines))
	return l
}

// isFiller reports whether a line is blank or a comment.
func (s Section) isFiller(line string) bool {
	line = strings.TrimLeft(line, blank)
	return line == "" || s.startsComment(line[0])
}

func (s Section) startsComment(c byte) bool { return c == '#' || c == ';' && s.Dialect.bracketed() }

func (s Section) heading(line string, e entry) (name string, ok bool) {
	if s.Dialect == SSHD {
		arguments, _ := s.cutComment(e.rest)
		return e.key + " " + arguments, opensBlock(e.key)
	}
	line = strings.TrimLeft(line, blank)
	if !s.Dialect.bracketed() || line[0] != '[' {
		return "", false
	}
	line, _ = s.cutComment(line)
	end := strings.LastIndexByte(line, ']')
	return strings.Trim(line[1:max(end, 1)], blank), end > 0
}

// opensBlock reports whether an sshd keyword is a heading.
func opensBlock(key string) bool {
	return strings.EqualFold(key, "match") || strings.EqualFold(key, "host")
}

func (s Section) split(line string) entry {
	text := strings.TrimLeft(line, blank)
	e := entry{indent: line[:len(line)-len(text)], lines: 1}
	var rest string
	switch s.Dialect {
	case INI, Systemd:
		e.key, rest, _ = strings.Cut(text, s.sign())
		e.key, _ = s.cutComment(e.key)
	case SSHD:
		e.key = text[:strings.IndexAny(text+" ", blank+"=")]
		rest = strings.TrimPrefix(strings.TrimLeft(text[len(e.key):], blank), "=")
	default:
		e.key = text[:strings.IndexAny(text+" ", blank)]
		rest = text[len(e.key):]
	}
	e.rest = strings.TrimLeft(rest, blank)
	e.separator = text[len(e.key) : len(text)-len(e.rest)]
	return e
}

func (s Section) continues(e entry, last, next string) bool {
	if s.Dialect == Systemd {
		return strings.HasSuffix(last, `\`) || e.lines > 1 && strings.TrimSpace(last) != "" && s.isFiller(last)
	}
	text := strings.TrimLeft(next, blank)
	return s.Dialect == INI && s.separates(e) && len(next)-len(text) > len(e.indent) &&
		!s.isFiller(next) && text[0] != '[' && !strings.Contains(text, s.sign())
}

// separates is false for a key that stands alone.
func (s Section) separates(e entry) bool {
	if s.Dialect.bracketed() {
		return strings.Trim(e.separator, blank) == s.sign()
	}
	return e.separator != ""
}

// cutComment parts a value from the space and the comment after it. A comment's sign follows white space, outside quotes.
func (s Section) cutComment(rest string) (value, comment string) {
	end, quoted := len(rest), false
	for i := 0; i < len(rest) && s.Dialect != Systemd; i++ {
		quoted = quoted != (rest[i] == '"')
		// At the start, the space must come after the sign: #fff is a value.
		spaced := i > 0 && isBlank(rest[i-1]) || i == 0 && len(rest) > 1 && isBlank(rest[1])
		if !quoted && spaced && s.startsComment(rest[i]) {
			end = i
			break
		}
	}
	value = strings.TrimRight(rest[:end], blank)
	return value, rest[len(value):]
}

func isBlank(c byte) bool { return c == ' ' || c == '\t' }
