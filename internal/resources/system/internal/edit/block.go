package edit

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"tend/internal/resources/internal/textedit"
	"tend/resource"
)

type block struct {
	Label      string  `tend:"label,name" doc:"A name for the block. Its markers carry it, so a new name is a new block."`
	Text       *string `tend:"text" doc:"The lines between the markers."`
	Comment    string  `tend:"comment" doc:"What starts a comment in the file, for the markers."`
	CommentEnd string  `tend:"comment_end" doc:"What ends a comment, such as \"-->\", where the end of the line does not."`
	filePart
	placement
}

func (b *block) Validate() error {
	f := b.faults()
	b.validate(&f)
	f.Refuse(textedit.HasBreak(b.Label) || b.Label != strings.TrimSpace(b.Label), "", "a block's name must be one line, with no space around it")
	f.OneLine("comment", b.Comment)
	f.OneLine("comment_end", b.CommentEnd)
	f.Refuse(strings.TrimSpace(b.Comment) == "", "comment", "must not be empty")
	f.Refuse(b.State == present && b.Text == nil, "text", "is required")
	begin, end := b.markers()
	isMarker := func(text string) bool { return reads(text, begin) || reads(text, end) }
	f.Refuse(slices.ContainsFunc(b.body(), isMarker), "text", "must not hold the block's own markers")
	return f.Err()
}

func (b *block) markers() (begin, end string) {
	marker := func(word string) string {
		return strings.TrimRight(fmt.Sprintf("%s%s%s %s", b.Comment, word, b.Label, b.CommentEnd), " \t")
	}
	return marker(textedit.BeginWords), marker(textedit.EndWords)
}

// reads allows for a formatter that has indented a marker.
func reads(text, marker string) bool { return strings.TrimSpace(text) == strings.TrimSpace(marker) }

func (b *block) body() (lines []string) {
	if b.Text == nil {
		return nil
	}
	for text := range strings.Lines(*b.Text) {
		lines = append(lines, strings.TrimRight(text, "\r\n"))
	}
	return lines
}

func (b *block) Relations() resource.Relations { return b.target(b.Path).Relations() }

func (b *block) Check(ctx context.Context, env *resource.Env) (resource.Plan, error) {
	return b.editor.Plan(ctx, env, b.target(b.Path), textedit.Cutter(b.cuts))
}

// find gives the lines of each copy of the block, markers included. With a
// marker missing, any guess at the block's extent could take in other text.
func (b *block) find(lines []string) ([]textedit.Span, error) {
	begin, end := b.markers()
	begin, end = strings.TrimSpace(begin), strings.TrimSpace(end)
	unpaired := func(at int, marker, other string) error {
		return fmt.Errorf("%q on line %d has no %q; mend the markers by hand", marker, at+1, other)
	}
	var copies []textedit.Span
	open := -1
	for i, text := range lines {
		switch text = strings.TrimSpace(text); {
		case text == begin && open >= 0:
			return nil, unpaired(open, begin, end)
		case text == begin:
			open = i
		case text == end && open < 0:
			return nil, unpaired(i, end, begin)
		case text == end:
			copies, open = append(copies, textedit.Span{From: open, To: i + 1}), -1
		}
	}
	if open >= 0 {
		return nil, unpaired(open, begin, end)
	}
	return copies, nil
}

func (b *block) cuts(doc *textedit.Doc) (cuts []textedit.Cut, err error) {
	lines, body := doc.Lines(), b.body()
	copies, err := b.find(lines)
	if err != nil {
		return nil, err
	}
	if b.State == present && len(copies) == 0 {
		begin, end := b.markers()
		return []textedit.Cut{{
			At: b.place(lines), Add: slices.Concat([]string{begin}, body, []string{end}),
			Change: resource.Change{Field: "text", To: countLines(len(body))},
		}}, nil
	}
	for i, span := range copies {
		have := lines[span.From+1 : span.To-1]
		cut := textedit.Cut{At: span.From, Drop: span.To - span.From, Change: resource.Change{Field: "text", From: countLines(len(have))}}
		if b.State == present && i == 0 {
			if slices.Equal(have, body) {
				continue
			}
			cut.Add = slices.Concat(lines[span.From:span.From+1], body, lines[span.To-1:span.To])
			if cut.Change.To = countLines(len(body)); len(have) == len(body) {
				cut.Change.To = strings.Replace(cut.Change.To, " ", " other ", 1)
			}
		}
		cuts = append(cuts, cut)
	}
	return cuts, nil
}

func countLines(n int) string {
	if n == 1 {
		return "1 line"
	}
	return fmt.Sprintf("%d lines", n)
}

func (b *block) Capture(ctx context.Context, env *resource.Env, earlier resource.Prior) (resource.Prior, error) {
	return b.editor.CaptureLines(ctx, env, b.target(b.Path), earlier, b.cuts, false)
}

func (b *block) Undo(ctx context.Context, env *resource.Env, prior resource.Prior) (resource.Plan, error) {
	return textedit.Undo[textedit.Hunks](ctx, b.editor, env, prior)
}
