package format

import (
	"slices"
	"strings"

	"tend/internal/lang/syntax"
)

// word is a token, with what lies before it and the part that it plays.
type word struct {
	syntax.Token
	comments []comment
	// breaks counts the line ends just before it, after any comments.
	breaks int
	// opener is the word that this one closes, and closer the one that closes this.
	opener, closer *word

	// tightBefore and tightAfter leave out the space on that side.
	tightBefore, tightAfter bool
	// startsItem is set for the first word of a statement, field, item or clause.
	startsItem bool
	// padded marks a brace with a space inside it, and body one that ends the header of a statement.
	padded, body bool
	// grouping marks a parenthesis around an expression.
	grouping bool
	// spread marks a bracket that has its content on lines of its own.
	spread bool
	// field marks a field's name. Those of one run share a width.
	field bool
	width *int
}

type comment struct {
	text string
	// breaks counts the line ends before it. With none, it follows code.
	breaks int
}

type words []*word

// wordsOf gives a file's words. The last is empty, and carries the final comments.
func wordsOf(file *syntax.File) words {
	text := file.Source.Text
	tokens := append(syntax.Tokens(file.Source), syntax.Token{Start: int32(len(text)), End: int32(len(text)), Separated: true})
	all := make(words, len(tokens))
	comments, end := file.Comments, int32(0)
	for i, token := range tokens {
		w := &word{Token: token, startsItem: i == 0 || token.Separated}
		for ; len(comments) > 0 && comments[0].Start < token.Start; comments = comments[1:] {
			span := comments[0]
			w.comments = append(w.comments, comment{
				text: strings.TrimRight(text[span.Start:span.End], " \t\r"), breaks: strings.Count(text[end:span.Start], "\n"),
			})
			end = span.End
		}
		w.breaks, end = strings.Count(text[end:token.Start], "\n"), token.End
		all[i] = w
	}
	all.pair()
	syntax.Inspect(file.Body, func(node syntax.Node) {
		if node != file.Body {
			all.mark(node)
		}
	})
	all.spread()
	all.align()
	return all
}

// pair matches brackets, and marks what the tokens alone can tell.
func (all words) pair() {
	var open words
	for i, w := range all {
		if w.Closes {
			w.opener, open = open[len(open)-1], open[:len(open)-1]
			w.opener.closer = w
		}
		if w.Opens {
			open = append(open, w)
		}
		if w.Opens || w.Text == "," || w.Text == ";" {
			all[i+1].startsItem = true
		}
		w.tightBefore = slices.Contains([]string{",", ";", ":", ".", "?"}, w.Text)
		w.tightAfter = w.Text == "." || w.Text == "@"
	}
}

// index finds the first word that starts at or after an offset.
func (all words) index(offset int32) int {
	i, _ := slices.BinarySearchFunc(all, offset, func(w *word, offset int32) int { return int(w.Start - offset) })
	return i
}

func (all words) first(node syntax.Node) *word  { return all[all.index(node.Where().Start)] }
func (all words) last(node syntax.Node) *word   { return all[all.index(node.Where().End)-1] }
func (all words) before(node syntax.Node) *word { return all[all.index(node.Where().Start)-1] }
func (all words) after(node syntax.Node) *word  { return all[all.index(node.Where().End)] }

// mark notes what one node says about its words.
func (all words) mark(node syntax.Node) {
	switch node := node.(type) {
	case *syntax.Block:
		all.first(node).padded, all.first(node).body = true, true
	case *syntax.Resource:
		brace := all.last(node).opener
		brace.padded, brace.body = true, true
		all.markFields(node.Fields...)
	case *syntax.Given:
		all.markFields(node.Field)
	case *syntax.Record:
		all.markFields(node.Fields...)
	case *syntax.Scoped:
		all.first(node).padded = true
	case *syntax.Paren:
		all.first(node).grouping = true
	case *syntax.Unary:
		all.first(node).tightAfter = true
	case *syntax.Assert:
		if node.Message != nil {
			all.first(node.Message).startsItem = false
		}
	case *syntax.Clause:
		all.first(node).startsItem = true
		if node.Cond != nil {
			all.before(node.Cond).startsItem = true
		}
	default:
		all.markSuffix(node)
	}
}

// markSuffix joins to what precedes it a bracket of arguments, parameters or an index.
func (all words) markSuffix(node syntax.Node) {
	var bracket *word
	switch node := node.(type) {
	case *syntax.Call:
		bracket = all.after(node.Fn)
		all.markFields(node.Args...)
	case *syntax.Index:
		bracket = all.after(node.Of)
	case *syntax.Reference:
		bracket = all.after(node.Kind)
	case *syntax.Func:
		bracket = all.after(node.Name)
	case *syntax.Component:
		bracket = all.after(node.Name)
	case *syntax.NamedType:
		if last := all.last(node); last.Closes {
			bracket = last.opener
		}
	case *syntax.Lambda, *syntax.FuncType:
		if all.first(node).Text == "fn" {
			bracket = all[all.index(node.Where().Start)+1]
		}
	}
	if bracket != nil && bracket.Text != "{" {
		bracket.tightBefore = true
	}
}

func (all words) markFields(fields ...syntax.Field) {
	for _, field := range fields {
		if field.Name.Name != "" {
			all.first(field.Name).field = all.after(field.Name).breaks == 0
		}
	}
}

// spread settles where lines break. A bracket whose items take several lines
// has none of them on the line where it opens, or on the one where it closes.
func (all words) spread() {
	var open words
	for i, w := range all {
		if n := len(open); n > 0 && w.breaks > 0 && (w.startsItem || w.Closes) && !open[n-1].IsString {
			isEmpty := w.Closes && w.opener == all[i-1] && len(w.comments) == 0
			open[n-1].spread = !isEmpty
		}
		if w.Closes {
			open = open[:len(open)-1]
		}
		if w.Opens {
			open = append(open, w)
		}
	}
	for i, w := range all[1:] {
		previous := all[i]
		switch {
		case previous.spread || w.Closes && w.opener.spread:
			w.breaks = max(w.breaks, 1)
		case len(w.comments) > 0:
		case w.Closes, w.Text == "," || w.Text == ";":
			w.breaks = 0
		case w.Text == "else" && !w.startsItem && previous.Closes && previous.opener.spread:
			w.breaks = 0
		}
	}
}

// align gives one width to the fields that start neighbouring lines.
func (all words) align() {
	var width *int
	for _, w := range all {
		if w.breaks > 0 {
			// A comment that follows code ends no run, but one on a line of its own does.
			if !w.field || w.breaks > 1 || slices.ContainsFunc(w.comments, func(c comment) bool { return c.breaks > 0 }) {
				width = nil
			}
			if w.field && width == nil {
				width = new(int)
			}
			if w.width = width; w.field {
				*width = max(*width, len(w.Text))
			}
		}
		if w.spread || w.IsString && strings.Contains(w.Text, "\n") {
			width = nil
		}
	}
}
