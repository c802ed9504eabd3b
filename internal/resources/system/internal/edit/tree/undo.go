package tree

import (
	"errors"
	"slices"
	"strings"

	"tend/internal/model/data"
	"tend/internal/model/value"
	"tend/internal/resources/internal/textedit"
	"tend/resource"
)

var errMoved = errors.New("the earlier text of the key no longer fits the file around it")

// Prior is the way back for one key, as it is stored.
type Prior struct {
	Format data.Format `json:"format"`
	Path   []string    `json:"path"`
	// Ours has the sums of the values that have been set, which may be secret. Removed is set if none may be.
	Ours    []uint64 `json:"ours,omitempty"`
	Removed bool     `json:"removed,omitempty"`

	// Depth counts the keys of Path that were there, and Old is the sum of what the last one held.
	Depth int    `json:"depth"`
	Old   uint64 `json:"old"`
	// Head and Tail are that key's text, unless it held other keys. Follows names the key before it.
	Head    textedit.Raw `json:"head,omitempty"`
	Tail    textedit.Raw `json:"tail,omitempty"`
	Follows *string      `json:"follows,omitempty"`
	// Blank is set if the file held nothing.
	Blank bool `json:"blank,omitempty"`
}

func sumOf(v value.Value) uint64 { return textedit.Sum(spelled(v)) }

// Note adds the way back from the setting to priors. What they cover already stays as it is.
func (s Setting) Note(doc *textedit.Doc, priors []Prior) ([]Prior, error) {
	_, changes, err := s.Make(doc)
	if err != nil || len(changes) == 0 {
		return priors, err
	}
	root, _ := decode(doc, s.Format) // Make has seen both succeed
	at, _ := locate(doc, s.Format, s.Path)
	covers := func(p Prior) bool { return slices.Equal(p.Path, s.Path) }
	if s.Absent && at.emptiesBlock() && !slices.ContainsFunc(priors, covers) {
		// The edit comes to writing {} for the parent.
		return Setting{Format: s.Format, Path: s.Path[:at.depth], Value: value.Map()}.Note(doc, priors)
	}
	known := slices.IndexFunc(priors, covers)
	if known < 0 {
		old, depth := lookUp(root, s.Path)
		p := Prior{Format: s.Format, Path: s.Path, Depth: depth, Old: sumOf(old), Blank: doc.Text == ""}
		p.keepText(at)
		known, priors = len(priors), append(priors, p)
	}
	if p := &priors[known]; s.Absent {
		p.Removed = true
	} else if !slices.Contains(p.Ours, sumOf(s.Value)) {
		p.Ours = append(p.Ours, sumOf(s.Value))
	}
	return priors, nil
}

func (p *Prior) keepText(at site) {
	if at.at < 0 {
		// A key that a YAML merge supplies has no text to go back to.
		p.Depth = at.depth
		return
	}
	m := at.member()
	p.Head, p.Tail = textedit.Raw(at.doc.Text[m.start:m.tail]), textedit.Raw(at.doc.Text[m.tail:m.end])
	if at.at > 0 {
		p.Follows = &at.in.members[at.at-1].key
	}
}

// Revert takes the setting back, unless someone has changed the key since.
func (p Prior) Revert(doc *textedit.Doc) (*textedit.Doc, []resource.Change, error) {
	root, err := decode(doc, p.Format)
	if err != nil {
		return nil, nil, err
	}
	have, depth := lookUp(root, p.Path)
	exists, existed := depth == len(p.Path), p.Depth == len(p.Path)
	isOurs := exists && slices.Contains(p.Ours, sumOf(have)) && (!existed || sumOf(have) != p.Old)
	if !isOurs && (exists || !existed || !p.Removed) {
		return doc, nil, nil
	}
	path := p.reach(root)
	cut, ok := p.reversal(doc, path)
	if !ok {
		return doc, nil, nil
	}
	after := cut.in(doc)
	if p.Blank && strings.Trim(after.Text, space) == "{}" {
		after = textedit.NewDoc("")
	}
	// A YAML merge may supply a key that is taken out.
	if predicted, ok := p.predict(root, path); ok && after.Text != "" && (p.Format == data.JSON || !strings.Contains(after.Text, "<<")) {
		textedit.Parsed(after, string(p.Format), func(*textedit.Doc) decoded { return decoded{root: predicted} })
	}
	now, err := decode(after, p.Format)
	restored, reached := lookUp(now, p.Path)
	if err != nil || existed && sumOf(restored) != p.Old {
		return nil, nil, errMoved
	}
	change := resource.Change{Field: "value"}
	if exists {
		change.From = textedit.Brief(spelled(have))
	}
	if reached == len(p.Path) {
		change.To = textedit.Brief(spelled(restored))
	}
	return after, []resource.Change{change}, nil
}

// predict gives what the file should mean once the key at path is taken back, which saves
// parsing all of it. It is false where the earlier text means nothing alone, as with an alias.
func (p Prior) predict(root value.Value, path []string) (value.Value, bool) {
	back := Setting{Absent: len(path) > p.Depth}
	if !back.Absent {
		text := string(p.Head + p.Tail)
		if p.Format == data.JSON {
			text = "{" + text + "}"
		}
		alone, err := p.Format.Decode("", text+"\n")
		if back.Value, _ = lookUp(alone, path[len(path)-1:]); err != nil || sumOf(back.Value) != p.Old {
			return root, false
		}
	}
	return back.applied(root, path), true
}

// Verify makes sure that a text means what Revert has predicted.
func (p Prior) Verify(after *textedit.Doc) error {
	if (Setting{Format: p.Format}).Verify(after) != nil {
		return errMoved
	}
	return nil
}

// reach gives the key to take back. The maps that were made for it go too, unless they have come to hold more.
func (p Prior) reach(root value.Value) []string {
	path := p.Path
	for len(path) > p.Depth {
		parent, _ := lookUp(root, path[:len(path)-1])
		if parent.Len() > 1 || len(path) == p.Depth+1 && p.Head == "" {
			break
		}
		path = path[:len(path)-1]
	}
	return path
}

// reversal is false where the key's place has gone.
func (p Prior) reversal(doc *textedit.Doc, path []string) (splice, bool) {
	at, err := locate(doc, p.Format, path)
	switch {
	case err != nil:
		return splice{}, false
	case at.depth < len(path)-1:
		return p.intoEmptyMap(at, path)
	case len(path) > p.Depth:
		cut, err := at.removalOf(path)
		return cut, err == nil
	case at.at >= 0:
		return splice{at.member().tail, at.member().end, string(p.Tail)}, true
	}
	before := 0
	if p.Follows != nil {
		if before = at.in.find(*p.Follows) + 1; before == 0 {
			before = len(at.in.members)
		}
	}
	return at.insertion(string(p.Head+p.Tail), before), true
}

// intoEmptyMap puts a removed key back into the braces that it left empty.
func (p Prior) intoEmptyMap(at site, path []string) (splice, bool) {
	if at.at < 0 || at.depth != len(path)-2 {
		return splice{}, false
	}
	indent, ownLines := at.lead(at.member().start)
	text, eol := string(p.Head+p.Tail), at.doc.EOL()
	inner, ok := at.enter()
	switch {
	case !ok || !inner.flow:
		return splice{}, false
	case !at.in.flow:
		return splice{at.member().tail, at.member().end, at.member().comment + eol + indent + at.unit() + text}, true
	case ownLines:
		text = eol + indent + at.unit() + text + eol + indent
	}
	return splice{inner.open + 1, inner.close, text}, true
}
