package syntax

import (
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/alecthomas/participle/v2/lexer"

	"tend/internal/model/diag"
)

// A token's value is always its exact text. Strings keep their quotes, so none equals a keyword or operator.
const (
	identToken lexer.TokenType = iota + 1
	numberToken
	punctToken
	newlineToken
	// A string with interpolations is a head, any middles and a tail, around their expressions.
	stringToken
	headToken
	middleToken
	tailToken
	// badToken stands for text that the scanner has already reported.
	badToken
)

// batchTokens is about how many tokens are held at once: after so many, the
// scanner gives EOF at the end of a top-level statement, and can be resumed.
const batchTokens = 256

// definition is the lexer as participle knows it.
type definition struct{}

func (definition) Symbols() map[string]lexer.TokenType {
	return map[string]lexer.TokenType{"EOF": lexer.EOF, "Ident": identToken, "String": stringToken}
}

func (definition) Lex(name string, r io.Reader) (lexer.Lexer, error) {
	text, err := io.ReadAll(r)
	return newScanner(&diag.File{Name: name, Text: string(text)}), err
}

// opener is an open bracket, or an open ${ with the quote of its string.
type opener struct {
	at    int
	char  byte
	quote string
}

type scanner struct {
	file *diag.File
	text string
	at   int
	open []opener
	// continues is set where a line end means nothing: after an operator, or another line end.
	continues bool
	// batch counts the tokens since the last EOF, and total all of them.
	batch, total int
	// stopped is set once a limit is passed; nothing after it is read.
	stopped  bool
	comments []diag.Span
	errors   diag.List
}

func newScanner(file *diag.File) *scanner {
	return &scanner{file: file, text: file.Text, continues: true}
}

func (s *scanner) done() bool { return s.at >= len(s.text) }

func (s *scanner) span(start, end int) diag.Span {
	return diag.Span{File: s.file, Start: int32(start), End: int32(end)}
}

func (s *scanner) token(kind lexer.TokenType, start int) lexer.Token {
	return lexer.Token{Type: kind, Value: s.text[start:s.at], Pos: lexer.Position{Offset: start}}
}

func (s *scanner) bad(start int, message, hint string) lexer.Token {
	s.errors = append(s.errors, diag.Diagnostic{Span: s.span(start, s.at), Message: message, Hint: hint})
	if len(s.errors) >= maxErrors {
		s.stopped, s.at = true, len(s.text)
	}
	return s.token(badToken, start)
}

func (s *scanner) stop(start int, message string) lexer.Token {
	token := s.bad(start, message, "")
	s.stopped, s.at = true, len(s.text)
	return token
}

// Next never fails: faults are collected, and leave a badToken.
func (s *scanner) Next() (lexer.Token, error) {
	end := s.at
	if s.skipBlank() && s.endsLine() {
		s.continues = true
		if s.batch++; len(s.open) == 0 && s.batch >= batchTokens {
			s.batch = 0
			return lexer.EOFToken(lexer.Position{Offset: end}), nil
		}
		return lexer.Token{Type: newlineToken, Pos: lexer.Position{Offset: end}}, nil
	}
	if s.done() {
		return lexer.EOFToken(lexer.Position{Offset: end}), nil
	}
	s.continues = false
	if s.batch++; s.batch > maxTokens {
		return s.stop(s.at, fmt.Sprintf("one top-level statement is limited to %d tokens", maxTokens)), nil
	}
	if s.total++; s.total+len(s.comments) > maxFileTokens {
		return s.stop(s.at, fmt.Sprintf("a source file is limited to %d tokens and comments", maxFileTokens)), nil
	}
	return s.scan(), nil
}

// skipBlank passes white space and comments, and reports whether a line ended.
func (s *scanner) skipBlank() (newline bool) {
	for !s.done() {
		switch s.text[s.at] {
		case '\n':
			newline = true
			s.at++
		case ' ', '\t', '\r':
			s.at++
		case '#':
			if len(s.comments) > maxFileTokens {
				return newline
			}
			start := s.at
			s.skipLine()
			s.comments = append(s.comments, s.span(start, s.at))
		default:
			return newline
		}
	}
	return newline
}

func (s *scanner) skipLine() {
	if n := strings.IndexByte(s.text[s.at:], '\n'); n >= 0 {
		s.at += n
	} else {
		s.at = len(s.text)
	}
}

// endsLine reports whether the line end just passed separates statements or fields.
func (s *scanner) endsLine() bool {
	if s.continues || len(s.open) > 0 && s.open[len(s.open)-1].char != '{' {
		return false
	}
	rest := s.text[s.at:]
	switch rest[:min(len(rest), 2)] {
	case "->", "~>", "??", "&&", "||":
		return false
	case "el":
		after, isElse := strings.CutPrefix(rest, "else")
		after = strings.TrimLeft(after, " \t")
		return !isElse || !strings.HasPrefix(after, "{") && !strings.HasPrefix(after, "if ")
	}
	return true
}

func isLetter(c byte) bool { return c == '_' || c|0x20 >= 'a' && c|0x20 <= 'z' }
func isDigit(c byte) bool  { return c >= '0' && c <= '9' }

func (s *scanner) peek(ahead int) byte {
	if s.at+ahead >= len(s.text) {
		return 0
	}
	return s.text[s.at+ahead]
}

func (s *scanner) skipWord() {
	for c := s.peek(0); isLetter(c) || isDigit(c); c = s.peek(0) {
		s.at++
	}
}

func (s *scanner) scan() lexer.Token {
	start := s.at
	switch c := s.text[start]; {
	case isLetter(c):
		s.skipWord()
		return s.token(identToken, start)
	case isDigit(c):
		return s.number()
	case c == '"' || c == '\'':
		quote := s.text[start : start+1]
		if s.peek(1) == c && s.peek(2) == c {
			quote = s.text[start : start+3]
		}
		s.at += len(quote)
		return s.stringPart(start, quote, stringToken, headToken)
	case c == '(' || c == '[' || c == '{':
		s.at++
		return s.push(opener{at: start, char: c}, s.token(punctToken, start))
	case c == ')' || c == ']' || c == '}':
		return s.closer()
	}
	return s.operator()
}

func (s *scanner) number() lexer.Token {
	start := s.at
	for {
		s.skipWord()
		exponent := s.text[s.at-1]|0x20 == 'e' && (s.peek(0) == '-' || s.peek(0) == '+') && !strings.HasPrefix(s.text[start:], "0x")
		if s.peek(0) != '.' && !exponent || !isDigit(s.peek(1)) {
			return s.token(numberToken, start)
		}
		s.at++
	}
}

func (s *scanner) push(o opener, token lexer.Token) lexer.Token {
	if len(s.open) == maxBrackets {
		return s.stop(o.at, fmt.Sprintf("brackets nest more than %d deep", maxBrackets))
	}
	s.open = append(s.open, o)
	s.continues = true
	return token
}

func (s *scanner) closer() lexer.Token {
	start := s.at
	s.at++
	if len(s.open) == 0 {
		return s.token(punctToken, start)
	}
	last := s.open[len(s.open)-1]
	s.open = s.open[:len(s.open)-1]
	if last.quote != "" && s.text[start] == '}' {
		return s.stringPart(start, last.quote, tailToken, middleToken)
	}
	return s.token(punctToken, start)
}

// stringPart scans to the closing quote, or to the next interpolation.
func (s *scanner) stringPart(start int, quote string, closed, interrupted lexer.TokenType) lexer.Token {
	raw := quote[0] == '\''
	for ; !s.done() && (len(quote) > 1 || s.text[s.at] != '\n'); s.at++ {
		switch c := s.text[s.at]; {
		case c == quote[0] && strings.HasPrefix(s.text[s.at:], quote):
			s.at += len(quote)
			return s.token(closed, start)
		case raw:
		case c == '\\' && s.peek(1) != '\n' && s.peek(1) != 0:
			s.at++
		case c == '$' && s.peek(1) == '{':
			s.at += 2
			return s.push(opener{at: s.at - 2, char: '$', quote: quote}, s.token(interrupted, start))
		}
	}
	return s.unclosedString(start, quote)
}

func (s *scanner) unclosedString(start int, quote string) lexer.Token {
	hint := `a string of several lines goes between """ and """`
	inside := len(s.open) > 0 && s.open[len(s.open)-1].quote != ""
	switch {
	case strings.ContainsAny(s.text[start:s.at], typographicQuotes):
		hint = "it holds a typographic quote, which does not close it"
	case inside:
		start, hint = s.open[len(s.open)-1].at, `close ${ with }, or write \${ for the characters themselves`
		s.open = s.open[:len(s.open)-1]
	case len(quote) > 1:
		hint = "close it with " + quote
	}
	return s.bad(start, "this string is never closed", hint)
}

func (s *scanner) operator() lexer.Token {
	start := s.at
	switch s.text[start:min(start+2, len(s.text))] {
	case "//", "/*":
		s.skipLine()
		return s.bad(start, "comments start with #", "")
	case "=~", "!~":
		s.at += 2
		return s.bad(start, "there is no operator for patterns", "write regex.match(text, 'pattern')")
	case "<<":
		s.at += 2
		return s.bad(start, "there is no << operator, and no heredoc", `text of several lines goes between """ and """`)
	case "==", "!=", "<=", ">=", "&&", "||", "??", "->", "~>", "=>":
		s.at += 2
		s.continues = true
		return s.token(punctToken, start)
	}
	switch s.text[start] {
	case '+', '-', '*', '/', '%', '<', '>', '=', '!', ':', '.', ',':
		s.continues = true
	case '?', '@', ';':
	default:
		return s.stray()
	}
	s.at++
	return s.token(punctToken, start)
}

const typographicQuotes = "“”‘’„‚«»"

// stray explains a character that the language has no use for.
func (s *scanner) stray() lexer.Token {
	start := s.at
	r, size := utf8.DecodeRuneInString(s.text[start:])
	s.at += size
	switch {
	case r == '$':
		s.skipWord()
		return s.bad(start, "names are written without $", `define one with let x = 1, use it as x, and in a string as "${x}"`)
	case strings.ContainsRune(typographicQuotes, r):
		line, _, _ := strings.Cut(s.text[s.at:], "\n")
		if n := strings.IndexAny(line, typographicQuotes+`"'`); n >= 0 {
			_, size = utf8.DecodeRuneInString(line[n:])
			s.at += n + size
		}
		return s.bad(start, fmt.Sprintf("%c is a typographic quote", r), `use plain " or ' quotes`)
	case unicode.IsSpace(r) || !unicode.IsGraphic(r):
		return s.bad(start, fmt.Sprintf("invisible character %U", r), "delete it, or use a plain space")
	case r == '&' || r == '|':
		return s.bad(start, fmt.Sprintf("unexpected character %q", r), fmt.Sprintf("did you mean %c%c?", r, r))
	}
	return s.bad(start, fmt.Sprintf("unexpected character %q", r), "")
}
