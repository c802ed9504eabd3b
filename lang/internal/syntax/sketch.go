package syntax

import (
	"github.com/alecthomas/participle/v2/lexer"

	"tend/internal/diag"
)

// Sketch is Parse for an editor. After errors the tree has what the source seems to mean,
// with a name that is empty wherever something is missing.
func (p *Parser) Sketch(name string, data []byte) (*File, diag.List) {
	file, errs := p.Parse(name, data)
	if len(errs) == 0 {
		return file, nil
	}
	if _, undecodable := decode(name, data); undecodable != nil {
		return file, errs
	}
	source := &diag.File{Name: name, Text: file.Source.Text + padding}
	mended := mend(source)
	p.scanner, p.lenient = mended.scanner, true
	defer func() { p.lenient = false }()
	p.tokens, _ = lexer.Upgrade(mended) // It never fails.
	body := &Block{At{diag.Span{File: source, End: int32(len(source.Text))}}, p.statements(nil, false)}
	return &File{Source: source, Body: body, Comments: mended.comments}, errs
}

// lacks reports whether a sketch has to do without the token that should come next.
func (p *Parser) lacks(text string) bool { return p.lenient && !p.is(text) }

func (p *Parser) missing() *Ident { return &Ident{At: p.since(len(p.scanner.text))} }

func (p *Parser) atCloser() bool {
	next := p.peek()
	return next.EOF() || bracket(next) < 0 || next.Type == middleToken || next.Type == tailToken
}

// skipRest passes over tokens up to the end of the enclosing brackets or, for an item, to a separator.
func (p *Parser) skipRest(item bool) {
	for depth := 0; !p.peek().EOF() && (depth > 0 || !p.atCloser() && (!item || !p.atSeparator())); {
		switch token := p.next(); token.Type {
		case headToken:
			depth++
		case tailToken:
			depth--
		default:
			depth += bracket(token)
		}
	}
}

// salvage is separated for a sketch: it leaves out the items that make no sense.
func (p *Parser) salvage(closer string, item func()) {
	for p.skipSeparators(); !p.atCloser(); p.skipSeparators() {
		p.attempt(item)
		p.skipRest(true)
	}
	p.accept(closer)
}

// atHalfField tells the name of a record's field that has no "=" yet from the key of a map.
func (p *Parser) atHalfField() bool {
	if !p.lenient || p.peek().Type != identToken {
		return false
	}
	after := p.second()
	return after.Type == newlineToken || after.Value == "," || after.Value == "}"
}
