package syntax

import (
	"fmt"
	"strings"

	"github.com/alecthomas/participle/v2/lexer"

	"tend/internal/model/diag"
)

// maxErrors ends the parse of a file that is plainly not a program.
const maxErrors = 100

// Parser parses one file at a time.
type Parser struct {
	// Tests makes test a keyword, as it is in a file of tests.
	Tests  bool
	inTest bool
	// lenient is set while a sketch is made of mended tokens.
	lenient bool

	grammar *grammar
	scanner *scanner
	tokens  cursor
	// mirror is nil until the batch has needed one.
	mirror *mirror
	depth  int
	// fields is scratch space, so that each list of fields is allocated once, at its size.
	fields []Field
	names  map[string]string
}

// abandon unwinds the parser to the start of the statement it was reading.
type abandon struct{}

// Parse gives the tree of a source. After errors it holds the statements that were whole.
func (p *Parser) Parse(name string, data []byte) (*File, diag.List) {
	source, errs := decode(name, data)
	file := &File{Source: source, Body: &Block{At: At{diag.Span{File: source, End: int32(len(source.Text))}}}}
	if errs != nil {
		return file, errs
	}
	p.scanner, p.names = newScanner(source), map[string]string{}
	for !p.scanner.done() {
		p.refill(p.scanner)
		file.Body.Stmts = p.statements(file.Body.Stmts, false)
	}
	file.Comments = p.scanner.comments
	return file, p.scanner.errors.Sorted()
}

func (p *Parser) refill(from lexer.Lexer) {
	p.tokens.refill(from)
	p.mirror = nil
}

// statements reads to the end of the tokens or, if nested, to a closing brace.
func (p *Parser) statements(list []Stmt, nested bool) []Stmt {
	for {
		p.skipSeparators()
		if p.peek().EOF() || nested && p.is("}") {
			return list
		}
		if stmt := p.statementOrSkip(nested); stmt != nil {
			list = append(list, stmt)
		}
	}
}

func (p *Parser) statementOrSkip(nested bool) (stmt Stmt) {
	whole := p.attempt(func() {
		if stmt = p.statement(); !p.lenient && !p.atSeparator() && !p.peek().EOF() && (!nested || !p.is("}")) {
			p.expected("the end of the line")
		}
	})
	if !whole {
		p.skipStatement(nested)
		return nil
	}
	return stmt
}

// attempt goes back to where it started if parse is abandoned.
func (p *Parser) attempt(parse func()) (whole bool) {
	start, depth, fields := p.tokens, p.depth, len(p.fields)
	defer func() {
		switch cause := recover(); cause {
		case nil:
		case abandon{}:
			p.tokens, p.depth, p.fields = start, depth, p.fields[:fields]
		default:
			panic(cause)
		}
	}()
	parse()
	return true
}

func (p *Parser) skipStatement(nested bool) {
	for depth := bracket(p.next()); !p.peek().EOF(); depth += bracket(p.next()) {
		if depth <= 0 && (p.peek().Type == newlineToken || nested && p.is("}")) {
			return
		}
	}
}

// bracket gives the change in depth that a token makes.
func bracket(token *lexer.Token) int {
	switch token.Value {
	case "(", "[", "{":
		return 1
	case ")", "]", "}":
		return -1
	}
	return 0
}

func (p *Parser) peek() *lexer.Token  { return p.tokens.peek() }
func (p *Parser) next() *lexer.Token  { return p.tokens.next() }
func (p *Parser) is(text string) bool { return p.peek().Value == text }

// second gives the token after the next.
func (p *Parser) second() *lexer.Token {
	ahead := p.tokens
	ahead.next()
	return ahead.peek()
}

func (p *Parser) accept(text string) bool {
	found := p.is(text)
	if found {
		p.next()
	}
	return found
}

func (p *Parser) expect(text string) {
	if p.lenient && bracket(&lexer.Token{Value: text}) < 0 {
		p.skipRest(false)
	}
	if !p.accept(text) {
		p.expected(`"` + text + `"`)
	}
}

func (p *Parser) atSeparator() bool { return p.peek().Type == newlineToken || p.is(";") || p.is(",") }

func (p *Parser) skipSeparators() {
	for p.atSeparator() {
		p.next()
	}
}

func (p *Parser) skipNewlines() {
	for p.peek().Type == newlineToken {
		p.next()
	}
}

// separated reads items until closer, which it consumes.
func (p *Parser) separated(closer string, item func()) {
	if p.lenient {
		p.salvage(closer, item)
		return
	}
	for !p.accept(closer) {
		item()
		if !p.atSeparator() && !p.is(closer) {
			p.expected(`"," or "` + closer + `"`)
		}
		if p.atSeparator() {
			p.next()
		}
		p.skipNewlines()
	}
}

func (p *Parser) at(token *lexer.Token) At {
	return At{p.scanner.span(token.Pos.Offset, token.Pos.Offset+len(token.Value))}
}

func (p *Parser) offset() int { return p.peek().Pos.Offset }

// since spans from start to the end of the last token read.
func (p *Parser) since(start int) At {
	last := &p.tokens.batch[p.tokens.at-1]
	end := last.Pos.Offset + len(last.Value)
	return At{p.scanner.span(min(start, end), end)}
}

// deepen counts one more level of the tree. The caller restores p.depth.
func (p *Parser) deepen() {
	if p.depth++; p.depth > maxNesting {
		p.fail(p.at(p.peek()), fmt.Sprintf("this nests or chains more than %d deep", maxNesting), "name its parts with let")
	}
}

func (p *Parser) fail(where Node, message, hint string) {
	if s := p.scanner; len(s.errors) < maxErrors {
		s.errors = append(s.errors, diag.Diagnostic{Span: where.Where(), Message: message, Hint: hint})
	} else {
		s.stopped, s.at = true, len(s.text)
	}
	panic(abandon{})
}

func (p *Parser) expected(what string) { p.unexpected(p.peek(), "expected "+what+", found %s", "") }

// unexpected fails at a token, unless the real cause is elsewhere.
func (p *Parser) unexpected(token *lexer.Token, format, hint string) {
	s := p.scanner
	switch {
	case token.Type == badToken || token.EOF() && (s.stopped || len(s.open) > 0 && len(s.errors) > 0):
		panic(abandon{})
	case token.EOF() && len(s.open) > 0:
		last := s.open[len(s.open)-1]
		p.fail(At{s.span(last.at, last.at+1)}, "this bracket is never closed", "")
	case hint == "":
		hint = wordHint(token.Value)
	}
	p.fail(p.at(token), fmt.Sprintf(format, describe(token)), hint)
}

func describe(token *lexer.Token) string {
	switch token.Type {
	case lexer.EOF, newlineToken:
		return "the end of the line"
	case stringToken, headToken:
		return "a string"
	case middleToken, tailToken:
		return `"}"`
	}
	return fmt.Sprintf("%.40q", token.Value)
}

// wordHint translates a word from another language.
func wordHint(word string) string {
	switch strings.ToLower(word) {
	case "and":
		return "write &&"
	case "or":
		return "write ||"
	case "not":
		return "write !x, or !(x in xs)"
	case "elsif", "elif", "elseif":
		return "write else if"
	case "?":
		return "a conditional is written if c { a } else { b }"
	case "->", "~>":
		return `an edge is a statement of its own, as in @file["/a"] -> @file["/b"]`
	case "ms", "s", "sec", "seconds", "m", "min", "minutes", "h", "hours", "d", "days":
		return "a duration is written with no space, as in 30s, 5m or 2h"
	case "=":
		return "a comparison is written =="
	}
	return ""
}

func (p *Parser) name(what string) Ident {
	if p.peek().Type != identToken {
		if p.lenient {
			return *p.missing()
		}
		p.expected(what)
	}
	return p.identOf(p.next())
}

func (p *Parser) identOf(token *lexer.Token) Ident {
	// A name can end up in a value, as a record's field, so like a string it is copied out of the source.
	name, seen := p.names[token.Value]
	if !seen {
		name = strings.Clone(token.Value)
		p.names[name] = name
	}
	return Ident{At: p.at(token), Name: name}
}

func (p *Parser) qualified(what string) Qualified {
	start := p.offset()
	q := Qualified{Name: p.name(what)}
	if p.accept(".") {
		q.Module = new(q.Name)
		q.Name = p.name(what)
	}
	q.At = p.since(start)
	return q
}
