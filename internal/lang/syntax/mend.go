package syntax

import (
	"slices"
	"strings"

	"github.com/alecthomas/participle/v2/lexer"

	"tend/internal/model/diag"
)

// Cursor is a name that an editor puts where someone is typing, so that the tree has a node there.
const Cursor = "__cursor__"

// padding follows a mended text, since a token that is made up may reach beyond its end.
const padding = "\n\n\n\n"

// mender gives the tokens of a half-written source, with every string and bracket closed.
type mender struct {
	*scanner
	tokens []lexer.Token
	// byIndent has a line close the brackets of lines that are indented at least as far.
	byIndent   bool
	unbalanced bool
	sound      progress
	// batched is the count of tokens at the last EOF.
	batched int
	// defining is one more than the depth of a definition that has no "=" yet, or 0.
	defining int
}

// progress is how far the mender had come at the start of a top-level statement.
type progress struct{ at, tokens, comments int }

// mend goes by indentation only from the statement on in which the brackets stop adding up.
func mend(source *diag.File) *mender {
	const bytesPerToken = 4
	m := &mender{scanner: newScanner(source), tokens: make([]lexer.Token, 0, len(source.Text)/bytesPerToken)}
	m.text = strings.TrimSuffix(m.text, padding)
	if m.run(); m.unbalanced {
		m.at, m.tokens, m.comments = m.sound.at, m.tokens[:m.sound.tokens], m.comments[:m.sound.comments]
		m.open, m.continues, m.defining, m.byIndent = nil, true, 0, true
		m.run()
	}
	return m
}

func (m *mender) Next() (lexer.Token, error) {
	if len(m.tokens) == 0 {
		return lexer.EOFToken(lexer.Position{Offset: len(m.text)}), nil
	}
	token := m.tokens[0]
	m.tokens = m.tokens[1:]
	return token, nil
}

func (m *mender) emit(kind lexer.TokenType, text string, at int) {
	m.tokens = append(m.tokens, lexer.Token{Type: kind, Value: text, Pos: lexer.Position{Offset: at}})
}

func (m *mender) run() {
	for m.batched = len(m.tokens); m.byIndent || !m.unbalanced; {
		end := m.at
		newline := m.skipBlank()
		if m.done() || len(m.tokens)+len(m.comments) > maxTokens {
			m.closeDownTo(0, m.at)
			m.endLine(m.at)
			return
		}
		if newline && m.byIndent {
			m.closeOutdented()
		}
		if newline && (m.endsLine() || m.dangles()) {
			m.endLine(end)
		}
		m.continues, m.errors = false, nil
		m.word()
	}
}

func (m *mender) endLine(at int) {
	if m.defining == len(m.open)+1 {
		m.emit(punctToken, "=", at)
		m.defining = 0
	}
	if m.emit(newlineToken, "", at); len(m.open) > 0 {
		return
	}
	if len(m.tokens)-m.batched >= batchTokens {
		m.emit(lexer.EOF, "", at)
		m.batched = len(m.tokens)
	}
	if !m.unbalanced {
		m.sound = progress{m.at, len(m.tokens), len(m.comments)}
	}
}

func (m *mender) lineStart(at int) int { return strings.LastIndexByte(m.text[:at], '\n') + 1 }

func (m *mender) indent(at int) int {
	line := m.text[m.lineStart(at):]
	return len(line) - len(strings.TrimLeft(line, " \t"))
}

// dangles reports whether the line before stops short, rather than going on in this one.
func (m *mender) dangles() bool {
	if len(m.tokens) == 0 || len(m.open) > 0 && m.open[len(m.open)-1].char != '{' {
		return false
	}
	last := m.tokens[len(m.tokens)-1]
	return (last.Value == "=" || last.Value == "." || last.Value == ":") && m.indent(m.at) <= m.indent(last.Pos.Offset)
}

func (o opener) closer() byte { return ")]}}"[strings.IndexByte("([{$", o.char)] }

func (m *mender) closeOutdented() {
	if strings.HasPrefix(m.text[m.at:], Cursor) {
		return // An editor may not have indented it yet.
	}
	depth, indent := len(m.open), m.indent(m.at)
	for ; depth > 0; depth-- {
		o := m.open[depth-1]
		if outer := m.indent(o.at); outer < indent || outer == indent && o.closer() == m.peek(0) {
			break
		}
	}
	m.closeDownTo(depth, m.lineStart(m.at)-1)
}

func (m *mender) closeDownTo(depth, at int) {
	for _, o := range slices.Backward(m.open[depth:]) {
		if o.quote != "" {
			m.emit(tailToken, "}"+o.quote, at)
		} else {
			m.emit(punctToken, string(o.closer()), at)
		}
		m.unbalanced, m.continues = true, false
	}
	m.open = m.open[:depth]
}

// innermost gives the depth inside the last open bracket that match accepts, or 0. It looks no further than a string.
func (m *mender) innermost(match func(opener) bool) int {
	for i, o := range slices.Backward(m.open) {
		if match(o) {
			return i + 1
		} else if o.quote != "" {
			break
		}
	}
	return 0
}

func (m *mender) word() {
	start := m.at
	switch c := m.peek(0); c {
	case '"', '\'':
		quote := quoteOf(&lexer.Token{Value: m.text[start:]})
		m.at += len(quote)
		m.quoted(start, quote, stringToken, headToken)
	case ')', ']', '}':
		depth := m.innermost(func(o opener) bool { return o.closer() == c })
		if m.at++; depth == 0 {
			m.unbalanced = true
		} else {
			m.leave(depth, start)
		}
	default:
		if token := m.scan(); token.Type != badToken {
			m.plain(token)
		}
	}
}

// leave closes the bracket at depth with the character at start.
func (m *mender) leave(depth, start int) {
	m.closeDownTo(depth, start)
	o := m.open[depth-1]
	if m.open = m.open[:depth-1]; o.quote != "" {
		m.quoted(start, o.quote, tailToken, middleToken)
	} else {
		m.emit(punctToken, m.text[start:m.at], start)
	}
}

// quoted is stringPart, but closes a string where its line ends.
func (m *mender) quoted(start int, quote string, closed, interrupted lexer.TokenType) {
	open := m.open
	token := m.stringPart(start, quote, closed, interrupted)
	if token.Type == badToken {
		m.open, token = open, m.token(closed, start)
		token.Value += quote
	}
	m.tokens = append(m.tokens, token)
}

func (m *mender) plain(token lexer.Token) {
	first := len(m.tokens) == 0 || m.tokens[len(m.tokens)-1].Type == newlineToken || m.tokens[len(m.tokens)-1].Value == "{"
	m.tokens = append(m.tokens, token)
	switch word := token.Value; {
	case first && (word == "let" || word == "output"):
		m.defining = len(m.open) + 1
	case word == "=" && m.defining == len(m.open)+1:
		m.defining = 0
	case word == Cursor:
		// What follows a ${ that was just typed is still the text of its string.
		depth, rest := m.innermost(func(o opener) bool { return o.quote != "" }), m.text[m.at:]
		if next := strings.IndexAny(rest, "}\"\n"); depth > 0 && (next < 0 || rest[next] != '}') {
			m.leave(depth, m.at-1)
		}
	}
}
