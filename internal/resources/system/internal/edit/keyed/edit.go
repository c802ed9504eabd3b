package keyed

import (
	"cmp"
	"slices"
	"strings"

	"tend/internal/resources/internal/textedit"
	"tend/resource"
)

// Setting is what one key should be.
type Setting struct {
	Section
	Key, Value string
	Absent     bool
}

// Reads reports whether the key would be read back as itself.
func (s Setting) Reads() bool {
	line := s.Key + cmp.Or(s.Separator, s.defaultSeparator()) + "x"
	if s.isFiller(line) || s.Key[0] == '[' && s.Dialect.bracketed() {
		return false
	}
	e := s.split(line)
	_, isHeading := s.heading(line, e)
	return !isHeading && e.key == s.Key && e.rest == "x"
}

// Reads reports whether a heading for the section would be read back as itself.
func (s Section) Reads() bool {
	line := s.headingLine()
	if s.isFiller(line) {
		return false
	}
	read := s
	var ok bool
	read.Name, ok = s.heading(line, s.split(line))
	return ok && read.Folded() == s.Folded()
}

func (s Section) headingLine() string {
	if s.Dialect.bracketed() {
		return "[" + s.Name + "]"
	}
	return s.Name
}

func (s Section) defaultSeparator() string {
	switch s.Dialect {
	case INI:
		return " = "
	case Systemd:
		return "="
	}
	return " "
}

func (s Setting) isKey(key string) bool {
	return key == s.Key || s.Dialect == SSHD && strings.EqualFold(key, s.Key)
}

// firstWins is false for the keywords whose every line opens sshd further, or closes it.
func (s Setting) firstWins() bool {
	adding := [...]string{"port", "listenaddress", "allowusers", "allowgroups", "denyusers", "denygroups"}
	return s.Dialect == SSHD && !slices.ContainsFunc(adding[:], s.isKey)
}

// CanBeShadowed reports whether a line that sshd reads earlier would leave the setting without effect.
func (s Setting) CanBeShadowed() bool {
	repeating := [...]string{"include", "hostkey", "hostcertificate", "acceptenv", "subsystem"}
	return s.firstWins() && s.Name == "" && !s.Absent && !slices.ContainsFunc(repeating[:], s.isKey)
}

// Pair is a key and its value, without any comment.
type Pair struct {
	Key, Value string
	// Line counts from 1.
	Line int
}

// Pairs gives the section's keys, in order.
func (s Section) Pairs(doc *textedit.Doc) (pairs []Pair) {
	l := s.layout(doc)
	for _, span := range l.sections[s.Folded()] {
		for i := span.From; i < span.To; i++ {
			if e := l.entries[i]; e.lines > 0 {
				value, _ := s.cutComment(e.rest)
				pairs = append(pairs, Pair{e.key, value, i + 1})
			}
		}
	}
	return pairs
}

// Cuts is the setting as a textedit.Cutter.
func (s Setting) Cuts(doc *textedit.Doc) ([]textedit.Cut, error) {
	l := s.layout(doc)
	var found []int
	for _, span := range l.sections[s.Folded()] {
		for i := span.From; i < span.To; i++ {
			if s.isKey(l.entries[i].key) {
				found = append(found, i)
			}
		}
	}
	remove := func(at int) textedit.Cut {
		value, _ := s.cutComment(l.entries[at].rest)
		return textedit.Cut{At: at, Drop: l.entries[at].lines, Change: resource.Change{Field: "value", From: textedit.Brief(value)}}
	}
	switch {
	case s.Absent:
		return textedit.Each(found, remove), nil
	case len(found) == 0:
		return []textedit.Cut{s.insertion(doc, l)}, nil
	case s.firstWins():
		found = found[:1]
	}
	rewrite := func(at int) textedit.Cut {
		cut := remove(at)
		cut.Add, cut.Change.To = []string{s.rewritten(l, l.entries[at])}, textedit.Brief(s.Value)
		return cut
	}
	return textedit.KeepOne(found, func(at int) bool { return s.isSet(l.entries[at]) }, rewrite, remove), nil
}

func (s Setting) isSet(e entry) bool {
	after, begins := strings.CutPrefix(e.rest, s.Value)
	more, _ := s.cutComment(after)
	ended := after == "" || s.Value == "" || isBlank(after[0])
	return e.lines == 1 && begins && more == "" && ended && (s.Value != "" || s.separates(e) || !s.Dialect.bracketed())
}

func (s Setting) rewritten(l layout, e entry) string {
	_, comment := s.cutComment(e.rest)
	if !s.separates(e) {
		e.separator, comment = s.separatorIn(l), e.separator
	}
	if comment != "" && !isBlank(comment[0]) {
		comment = " " + comment
	}
	if s.Value == "" && comment != "" {
		// Right after the separator, a comment needs space after its sign to be one.
		if value, _ := s.cutComment(strings.TrimLeft(comment, blank)); value != "" {
			comment = ""
		}
	}
	return e.indent + e.key + e.separator + s.Value + comment
}

// separatorIn follows the file's habit, since KEY=value is all that a shell reads.
func (s Setting) separatorIn(l layout) string {
	if s.Separator == "" && s.Dialect.bracketed() {
		if at := slices.IndexFunc(l.entries, func(e entry) bool { return s.separates(e) && e.rest != "" }); at >= 0 {
			before, after, _ := strings.Cut(l.entries[at].separator, s.sign())
			return before[:min(len(before), 1)] + s.sign() + after[:min(len(after), 1)]
		}
	}
	return cmp.Or(s.Separator, s.defaultSeparator())
}

func (s Setting) insertion(doc *textedit.Doc, l layout) textedit.Cut {
	lines := doc.Lines()
	cut := textedit.Cut{At: len(lines), Change: resource.Change{Field: "value", To: textedit.Brief(s.Value)}}
	var indent string
	if s.Dialect == SSHD && s.Name != "" {
		indent = "\t"
	}
	if spans := l.sections[s.Folded()]; len(spans) > 0 {
		if cut.At, indent = s.place(lines, l, spans[len(spans)-1], indent); cut.At == len(lines) && s.isLeftOpen(lines, l) {
			cut.Lead = []string{""}
		}
	} else {
		if len(lines) > 0 && strings.TrimSpace(lines[len(lines)-1]) != "" {
			cut.Lead = []string{""}
		}
		cut.Lead = append(cut.Lead, s.headingLine())
	}
	cut.Add = []string{strings.TrimRight(indent+s.Key+s.separatorIn(l)+s.Value, blank)}
	return cut
}

// isLeftOpen reports whether the file ends in a value that would take in another line.
func (s Setting) isLeftOpen(lines []string, l layout) bool {
	for i, e := range slices.Backward(l.entries) {
		if e.lines > 0 {
			return i+e.lines == len(lines) && s.Dialect == Systemd && s.continues(e, lines[len(lines)-1], "")
		}
	}
	return false
}

// place finds a new key's line and indentation: after its commented-out default, or else after the section's last key.
func (s Setting) place(lines []string, l layout, span textedit.Span, indent string) (int, string) {
	at, commented := span.From, -1
	if span.To == len(lines) && s.Name == "" {
		at = span.To
	}
	for i := span.From; i < span.To; i += max(l.entries[i].lines, 1) {
		if e := l.entries[i]; e.lines > 0 {
			at, indent = max(at, i+e.lines), e.indent
		} else if commented < 0 && strings.Contains(s.Dialect.Fold(lines[i]), s.Dialect.Fold(s.Key)) {
			if s.isKey(s.split(strings.TrimLeft(lines[i], blank+"#;")).key) {
				commented = i
			}
		}
	}
	if commented >= 0 {
		at = commented + 1
	}
	return outsideBlock(lines, span, at), indent
}

// outsideBlock moves a place out of a marked block, if the section reaches beyond that.
func outsideBlock(lines []string, section textedit.Span, at int) int {
	if at == 0 {
		return at
	}
	switch block := textedit.Enclosing(lines, at-1); {
	case block.To <= section.To:
		return block.To
	case block.From >= section.From:
		return block.From
	}
	return at
}
