package tree

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"

	"tend/internal/model/data"
	"tend/internal/model/value"
	"tend/internal/resources/internal/textedit"
)

var errStyle = errors.New("the YAML around the key uses an anchor, an alias or a form that cannot be edited in place")

// site is as far as a path leads in a text.
type site struct {
	doc    *textedit.Doc
	format data.Format
	// in is the last mapping that was reached, after depth keys.
	in    mapping
	depth int
	// at is the next key's place among the members, or negative.
	at int
}

// locate follows a path to its last key, or until a key is missing or holds no members.
func locate(doc *textedit.Doc, format data.Format, path []string) (site, error) {
	s := site{doc: doc, format: format}
	var ok bool
	if s.in, ok = scanRoot(doc, format); !ok {
		return s, errStyle
	}
	for ; ; s.depth++ {
		if s.at = s.in.find(path[s.depth]); s.at < 0 || s.depth == len(path)-1 {
			return s, nil
		}
		inner, ok := s.enter()
		if !ok {
			return s, errStyle
		}
		if len(inner.members) == 0 {
			return s, nil
		}
		s.in = inner
	}
}

func scanRoot(doc *textedit.Doc, format data.Format) (mapping, bool) {
	start := skipSpace(doc.Text, 0)
	if strings.HasPrefix(doc.Text[start:], "---") {
		start = skipSpace(doc.Text, start+len("---"))
	}
	if strings.HasPrefix(doc.Text[start:], "{") {
		return scanFlow(doc.Text, start, format)
	}
	return scanBlock(doc, 0, len(doc.Lines()))
}

func (s site) member() member { return s.in.members[s.at] }

func (s site) enter() (mapping, bool) {
	m, text := s.member(), s.doc.Text
	if start := skipSpace(text, m.tail); start < m.end && text[start] == '{' {
		return scanFlow(text, start, s.format)
	}
	if s.in.flow {
		return mapping{}, true
	}
	return scanBlock(s.doc, s.doc.LineAt(m.start)+1, s.doc.LineAt(m.end-1)+1)
}

// splice is a change to a text.
type splice struct {
	from, to int
	text     string
}

func (c splice) in(doc *textedit.Doc) *textedit.Doc {
	return textedit.NewDoc(doc.Text[:c.from] + c.text + doc.Text[c.to:])
}

// lead gives what stands before offset on its line, and whether that is only indentation.
func (s site) lead(offset int) (string, bool) {
	lead := s.doc.Text[strings.LastIndexByte(s.doc.Text[:offset], '\n')+1 : offset]
	return lead, strings.Trim(lead, " \t") == ""
}

// style is how the members of a mapping are laid out.
type style struct {
	// indent stands before a key that has a line of its own.
	indent   string
	ownLines bool
	// gap follows a colon.
	gap string
}

func (s site) style() style {
	if len(s.in.members) == 0 {
		if s.in.flow {
			return style{indent: s.unit(), ownLines: true, gap: " "}
		}
		return style{ownLines: true}
	}
	like := s.in.members[len(s.in.members)-1]
	if s.at >= 0 {
		like = s.member()
	}
	st := style{gap: " "}
	if st.indent, st.ownLines = s.lead(like.start); like.value == like.tail && s.format == data.JSON {
		st.gap = ""
	}
	return st
}

// unit is the file's step of indentation.
func (s site) unit() string {
	for _, line := range s.doc.Lines() {
		if text := strings.TrimLeft(line, " \t"); text != "" && text != line {
			return line[:len(line)-len(text)]
		}
	}
	return "  "
}

// tail writes what follows a key's colon.
func (s site) tail(v value.Value, comment string) (string, error) {
	compact, err := data.JSON.Encode(v)
	st := s.style()
	if err != nil || s.in.flow && !st.ownLines {
		return st.gap + compact, err
	}
	if s.in.flow {
		var out bytes.Buffer
		err := json.Indent(&out, []byte(compact), st.indent, s.unit())
		return st.gap + strings.ReplaceAll(out.String(), "\n", s.doc.EOL()), err
	}
	text, err := data.YAML.Encode(value.Map(value.Field("k", v)))
	lines := strings.Split(strings.TrimSuffix(strings.TrimPrefix(text, "k:"), "\n"), "\n")
	// A folded scalar takes no comment, and one that keeps its final line ends would take in the file's blank lines.
	folded := len(lines) > 1 && lines[0] != "" && !strings.HasPrefix(lines[0], " |")
	if folded || strings.Contains(text, "|+") {
		return " " + compact + comment, err
	}
	lines[0] += comment
	for i := 1; i < len(lines); i++ {
		if lines[i] != "" {
			lines[i] = st.indent + lines[i]
		}
	}
	return strings.Join(lines, s.doc.EOL()), err
}

// head writes a key and its colon.
func (s site) head(key string) (string, error) {
	if !s.in.flow {
		plain, err := data.YAML.Encode(value.Str(key))
		if plain = strings.TrimSuffix(plain, "\n"); !strings.Contains(plain, "\n") {
			return plain + ":", err
		}
	}
	quoted, err := data.JSON.Encode(value.Str(key))
	return quoted + ":", err
}

// replacement gives the member that was reached another tail.
func (s site) replacement(tail string) splice {
	m := s.member()
	if !s.in.flow && m.end == len(s.doc.Text) && strings.Contains(tail, "\n") {
		tail += s.doc.EOL() // a block scalar's last line end is part of its value
	}
	return splice{m.tail, m.end, tail}
}

// insertion adds a member's text, after as many others as there are before it.
func (s site) insertion(text string, before int) splice {
	st, eol, members := s.style(), s.doc.EOL(), s.in.members
	between := st.gap
	if st.ownLines {
		between = eol + st.indent
	}
	if s.in.flow {
		between = "," + between
	}
	switch {
	case before > 0:
		end := members[before-1].end
		if !s.in.flow {
			last := textedit.Enclosing(s.doc.Lines(), s.doc.LineAt(end-1)).To - 1
			end = s.doc.Start(last) + len(s.doc.Lines()[last])
		}
		if !s.in.flow && end == len(s.doc.Text) {
			text += eol
		}
		return splice{end, end, between + text}
	case len(members) > 0:
		return splice{members[0].start, members[0].start, text + between}
	case s.in.flow:
		return splice{s.in.open + 1, s.in.close, eol + st.indent + text + eol}
	case s.doc.Unterminated():
		text = eol + text
	}
	return splice{len(s.doc.Text), len(s.doc.Text), text + eol}
}

// removal takes out the member that was reached.
func (s site) removal() splice {
	m, members := s.member(), s.in.members
	switch {
	case !s.in.flow:
		return splice{from: s.doc.Start(s.doc.LineAt(m.start)), to: s.doc.Start(s.doc.LineAt(m.end-1) + 1)}
	case s.at > 0:
		return splice{from: members[s.at-1].end, to: m.end}
	case len(members) > 1:
		return splice{from: m.start, to: members[1].start}
	}
	return splice{from: s.in.open + 1, to: s.in.close}
}
