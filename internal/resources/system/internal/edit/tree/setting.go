// Package tree edits one key of a JSON or YAML file, and leaves every other byte as it is.
package tree

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"tend/internal/model/data"
	"tend/internal/model/value"
	"tend/internal/resources/internal/textedit"
	"tend/resource"
)

// Setting is what one key should be. It is a textedit.Edit.
type Setting struct {
	Format data.Format
	// Path leads through nested maps to the key.
	Path   []string
	Value  value.Value
	Absent bool
}

// SplitKey parts a key at its dots. A backslash makes a dot or a backslash part of a name.
func SplitKey(key string) []string {
	var path []string
	var name strings.Builder
	for i := 0; i < len(key); i++ {
		switch {
		case key[i] == '.':
			path = append(path, name.String())
			name.Reset()
			continue
		case strings.HasPrefix(key[i:], `\.`), strings.HasPrefix(key[i:], `\\`):
			i++
		}
		name.WriteByte(key[i])
	}
	return append(path, name.String())
}

// JoinKey undoes SplitKey.
func JoinKey(path []string) string {
	names := make([]string, len(path))
	for i, name := range path {
		names[i] = strings.ReplaceAll(strings.ReplaceAll(name, `\`, `\\`), ".", `\.`)
	}
	return strings.Join(names, ".")
}

type decoded struct {
	root value.Value
	err  error
}

// decode gives null for a text that holds nothing.
func decode(doc *textedit.Doc, format data.Format) (value.Value, error) {
	d := textedit.Parsed(doc, string(format), func(doc *textedit.Doc) decoded {
		if strings.Trim(doc.Text, space) == "" {
			return decoded{}
		}
		root, err := format.Decode("", doc.Text)
		// The decoder's own words may quote a file that is private.
		if fault, ok := errors.AsType[*data.Error](err); ok {
			at := fault.Span.Position()
			err = fmt.Errorf("it cannot be read as one %s document: see line %d, column %d", format, at.Line, at.Column)
		}
		if err == nil && !data.IsKeyed(root) && (!root.IsNull() || format == data.JSON) {
			err = fmt.Errorf("it holds a %s, not a map", root.Kind())
		}
		return decoded{root, err}
	})
	return d.root, d.err
}

// child also finds a key that YAML reads as a number or a bool.
func child(parent value.Value, name string) (value.Entry, bool) {
	if v, ok := parent.Field(name); ok {
		return value.Field(name, v), true
	}
	for _, entry := range parent.Entries() {
		if entry.Key.Kind() == value.StrKind {
			break
		}
		if text, _ := entry.Key.Text(); text == name {
			return entry, true
		}
	}
	return value.Field(name, value.Null()), false
}

// lookUp gives the last value on a path, and how many keys led to it.
func lookUp(root value.Value, path []string) (value.Value, int) {
	for depth, name := range path {
		entry, ok := child(root, name)
		if !ok {
			return root, depth
		}
		root = entry.Value
	}
	return root, len(path)
}

func nested(path []string, v value.Value) value.Value {
	for _, name := range slices.Backward(path) {
		v = value.Map(value.Field(name, v))
	}
	return v
}

func spelled(v value.Value) string {
	text, err := data.JSON.Encode(v)
	if err != nil {
		return v.String()
	}
	return text
}

// Make implements textedit.Edit.
func (s Setting) Make(doc *textedit.Doc) (*textedit.Doc, []resource.Change, error) {
	root, err := decode(doc, s.Format)
	if err != nil {
		return nil, nil, err
	}
	have, depth := lookUp(root, s.Path)
	exists := depth == len(s.Path)
	switch {
	case s.Absent && !exists, !s.Absent && exists && value.Compare(have, s.Value) == 0:
		return doc, nil, nil
	case !exists && !have.IsNull() && !data.IsKeyed(have):
		return nil, nil, fmt.Errorf("%s is a %s, not a map", JoinKey(s.Path[:depth]), have.Kind())
	case root.IsNull() && s.Format == data.JSON:
		doc = textedit.NewDoc("{}\n")
	}
	at, err := locate(doc, s.Format, s.Path)
	if err != nil {
		return nil, nil, err
	}
	cut, err := s.splice(at)
	if err != nil {
		return nil, nil, err
	}
	change := resource.Change{Field: "value", Text: at.diff(cut)}
	if exists {
		change.From = textedit.Brief(spelled(have))
	}
	if !s.Absent {
		change.To = textedit.Brief(spelled(s.Value))
	}
	after := cut.in(doc)
	textedit.Parsed(after, string(s.Format), func(*textedit.Doc) decoded { return decoded{root: s.applied(root, s.Path)} })
	return after, []resource.Change{change}, nil
}

func (s Setting) splice(at site) (splice, error) {
	if s.Absent {
		return at.removalOf(s.Path)
	}
	v := nested(s.Path[at.depth+1:], s.Value)
	if at.at >= 0 {
		tail, err := at.tail(v, at.member().comment)
		return at.replacement(tail), err
	}
	head, headErr := at.head(s.Path[at.depth])
	tail, tailErr := at.tail(v, "")
	return at.insertion(head+tail, len(at.in.members)), errors.Join(headErr, tailErr)
}

// emptiesBlock reports whether a removal would turn a map into null, as YAML reads a key with nothing beneath it.
func (s site) emptiesBlock() bool { return !s.in.flow && s.depth > 0 && len(s.in.members) == 1 }

func (s site) removalOf(path []string) (splice, error) {
	if s.at < 0 || s.depth < len(path)-1 {
		return splice{}, errStyle
	}
	cut := s.removal()
	if !s.emptiesBlock() {
		return cut, nil
	}
	parent, err := locate(s.doc, s.format, path[:s.depth])
	if err != nil {
		return cut, err
	}
	tail := parent.member().tail
	return splice{tail, cut.to, " {}" + s.doc.Text[tail:cut.from]}, nil
}

// diff shows the lines of a splice, unless other keys share them.
func (s site) diff(cut splice) *resource.Text {
	if !s.style().ownLines {
		return nil
	}
	text := s.doc.Text
	first := strings.LastIndexByte(text[:cut.from], '\n') + 1
	last := cut.to
	if last > first && text[last-1] != '\n' {
		last += len(text[last:]) - len(strings.TrimPrefix(text[last:], ","))
	}
	before, after := text[first:last], text[first:cut.from]+cut.text+text[cut.to:last]
	skipped := s.doc.LineAt(first)
	// A splice that starts at the end of a neighbour's line leaves that line out.
	if lead := text[first:cut.from]; strings.TrimSpace(lead) != "" && (s.at < 0 || cut.from < s.member().start) {
		_, before, _ = strings.Cut(before, "\n")
		_, after, _ = strings.Cut(after, "\n")
		skipped++
	}
	return textedit.Diff(terminated(before), terminated(after), skipped)
}

func terminated(text string) string {
	if text = strings.TrimRight(strings.ReplaceAll(text, "\r\n", "\n"), "\n"); text == "" {
		return ""
	}
	return text + "\n"
}

// Verify makes sure that the key is as it should be, and that the file means the same in all else.
func (s Setting) Verify(after *textedit.Doc) error {
	predicted, _ := decode(after, s.Format) // Make has put it there
	now, err := decode(textedit.NewDoc(after.Text), s.Format)
	// A text that holds nothing is as good as an empty map.
	if isEmpty := now.IsNull() && predicted.Len() == 0; err != nil || !isEmpty && value.Compare(predicted, now) != 0 {
		return errStyle
	}
	return nil
}

func (s Setting) applied(parent value.Value, path []string) value.Value {
	entry, _ := child(parent, path[0])
	entries := slices.DeleteFunc(slices.Clone(parent.Entries()), func(e value.Entry) bool { return value.Compare(e.Key, entry.Key) == 0 })
	switch {
	case len(path) > 1:
		entries = append(entries, value.Entry{Key: entry.Key, Value: s.applied(entry.Value, path[1:])})
	case !s.Absent:
		entries = append(entries, value.Entry{Key: entry.Key, Value: s.Value})
	}
	return value.Map(entries...)
}
