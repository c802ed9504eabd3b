package edit

import (
	"context"
	"fmt"
	"regexp"
	"strconv"

	"tend/internal/resources/internal/textedit"
	"tend/resource"
)

type line struct {
	Label string  `tend:"label,name" doc:"A name for the edit. It does not appear in the file."`
	Text  *string `tend:"text" doc:"The whole line, without its end."`
	Match string  `tend:"match" doc:"A regular expression for the lines that text replaces, or that are removed when the state is absent."`
	filePart
	placement
}

func (l *line) Validate() error {
	f := l.faults()
	l.validate(&f)
	validatePattern(&f, "match", l.Match)
	if l.Text != nil {
		f.Refuse(textedit.HasBreak(*l.Text), "text", "must be one line, without its end; a block takes several")
	}
	f.Refuse(l.State == present && l.Text == nil, "text", "is required")
	f.Refuse(l.State == absent && l.Text == nil && l.Match == "", "", "an absent line needs text or match")
	return f.Err()
}

func (l *line) Relations() resource.Relations {
	r := l.target(l.Path).Relations()
	if l.Match != "" {
		r.Owns = append(r.Owns, claim("lines", "matching "+strconv.Quote(l.Match), l.Path))
	}
	if l.Text == nil {
		return r
	}
	// The text may be secret. Any number may want one line, but not beside one that removes it.
	text := claim("line", fmt.Sprintf("the same text (%012x)", textedit.Sum(*l.Text)>>16), l.Path)
	if l.State == absent {
		r.Owns = append(r.Owns, text)
	} else {
		r.Edits = append(r.Edits, text)
	}
	return r
}

func (l *line) Check(ctx context.Context, env *resource.Env) (resource.Plan, error) {
	return l.editor.Plan(ctx, env, l.target(l.Path), l.cutter())
}

func (l *line) cutter() textedit.Cutter {
	var match *regexp.Regexp
	if l.Match != "" {
		match = regexp.MustCompile(l.Match)
	}
	return func(doc *textedit.Doc) ([]textedit.Cut, error) {
		var ours []int
		for i, text := range doc.Lines() {
			if l.Text != nil && text == *l.Text || match != nil && match.MatchString(text) {
				ours = append(ours, i)
			}
		}
		return l.cuts(doc, ours), nil
	}
}

func (l *line) cuts(doc *textedit.Doc, ours []int) []textedit.Cut {
	lines := doc.Lines()
	remove := func(at int) textedit.Cut { return doc.Replace("text", at, 1) }
	switch {
	case l.State == absent:
		return textedit.Each(ours, remove)
	case len(ours) == 0:
		return []textedit.Cut{doc.Replace("text", l.place(lines), 0, *l.Text)}
	}
	isRight := func(at int) bool { return lines[at] == *l.Text }
	return textedit.KeepOne(ours, isRight, func(at int) textedit.Cut { return doc.Replace("text", at, 1, *l.Text) }, remove)
}

func (l *line) Capture(ctx context.Context, env *resource.Env, earlier resource.Prior) (resource.Prior, error) {
	return l.editor.CaptureLines(ctx, env, l.target(l.Path), earlier, l.cutter(), false)
}

func (l *line) Undo(ctx context.Context, env *resource.Env, prior resource.Prior) (resource.Plan, error) {
	return textedit.Undo[textedit.Hunks](ctx, l.editor, env, prior)
}
