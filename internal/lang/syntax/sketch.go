package syntax

import "tend/internal/model/diag"

// Sketch is Parse for an editor: it gives what a half-written source seems to mean, with a name
// that is empty wherever something is missing. Its only errors are those of the encoding.
func (p *Parser) Sketch(name string, data []byte) (*File, diag.List) {
	source, errs := decode(name, data)
	source.Text += padding
	file := &File{Source: source, Body: &Block{At: At{diag.Span{File: source, End: int32(len(source.Text))}}}}
	if errs != nil {
		return file, errs
	}
	mended := mend(source)
	p.scanner, p.names, p.lenient = mended.scanner, map[string]string{}, true
	for len(mended.tokens) > 0 {
		p.refill(mended)
		file.Body.Stmts = p.statements(file.Body.Stmts, false)
	}
	file.Comments, p.lenient = mended.comments, false
	return file, nil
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
