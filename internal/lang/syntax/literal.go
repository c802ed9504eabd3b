package syntax

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/alecthomas/participle/v2/lexer"

	"tend/internal/model/value"
)

func (p *Parser) number() Expr {
	token := p.next()
	at := p.at(token)
	n, err := strconv.ParseInt(token.Value, 0, 64)
	switch {
	case err == nil:
		return &Literal{at, value.Int(n)}
	case errors.Is(err, strconv.ErrRange):
		p.fail(at, "this int does not fit in 64 bits", "")
	case strings.Trim(token.Value, "0123456789") == "":
		p.fail(at, "an int that starts with 0 is octal, and has no digit 8 or 9", "")
	}
	if f, err := strconv.ParseFloat(token.Value, 64); err == nil {
		return &Literal{at, value.Float(f)}
	}
	d, ok := ParseDuration(strings.ReplaceAll(token.Value, "_", ""))
	if !ok {
		p.fail(at, describe(token)+" is not a number or a duration", "a duration's units are ns, us, ms, s, m, h and d; text goes in quotes, and str.to_bytes reads a size")
	}
	return &Literal{at, value.Duration(d)}
}

// ParseDuration reads a duration as a program spells it, which is as Go does, with whole days.
func ParseDuration(text string) (time.Duration, bool) {
	const day = 24 * time.Hour
	count, rest, hasDays := strings.Cut(text, "d")
	if !hasDays {
		d, err := time.ParseDuration(text)
		return d, err == nil
	}
	days, err := strconv.ParseInt(count, 10, 64)
	if err != nil || days > math.MaxInt64/int64(day) {
		return 0, false
	}
	d, err := time.ParseDuration("0s" + rest)
	d += time.Duration(days) * day
	return d, err == nil && d >= 0
}

// segment is the text of a string between its quotes and interpolations, as it is written.
type segment struct {
	offset int
	text   string
}

func inner(token *lexer.Token, before, after int) segment {
	return segment{token.Pos.Offset + before, token.Value[before : len(token.Value)-after]}
}

func quoteOf(token *lexer.Token) string {
	if v := token.Value; strings.HasPrefix(v, `"""`) || strings.HasPrefix(v, "'''") {
		return v[:3]
	}
	return token.Value[:1]
}

func (p *Parser) plainString(token *lexer.Token) *Literal {
	quote := quoteOf(token)
	whole := inner(token, len(quote), len(quote))
	if len(quote) == 1 {
		return &Literal{p.at(token), value.Str(p.unescape(whole, quote))}
	}
	return &Literal{p.at(token), value.Str(p.texts([]segment{whole}, quote)[0])}
}

func (p *Parser) interpolation() Expr {
	head := p.next()
	quote := quoteOf(head)
	segments := []segment{inner(head, len(quote), len("${"))}
	var parts []Expr
	for {
		parts = append(parts, p.expr())
		switch p.peek().Type {
		case middleToken:
			segments = append(segments, inner(p.next(), len("}"), len("${")))
		case tailToken:
			segments = append(segments, inner(p.next(), len("}"), len(quote)))
			return &Interpolation{p.since(head.Pos.Offset), p.texts(segments, quote), parts}
		default:
			p.unexpected(p.peek(), `expected "}", found %s`, `to leave ${ to a shell, write \${ or use a raw '…' string`)
		}
	}
}

// texts gives what each of a string's segments means.
func (p *Parser) texts(segments []segment, quote string) []string {
	texts := make([]string, len(segments))
	last := segments[len(segments)-1].text
	indent := ""
	if n := strings.LastIndexByte(last, '\n'); n >= 0 && strings.Trim(last[n+1:], " \t") == "" {
		indent = last[n+1:]
	}
	for i, s := range segments {
		texts[i] = p.dedent(s, indent, quote)
	}
	if first, _, found := strings.Cut(segments[0].text, "\n"); found && strings.Trim(first, " \t") == "" {
		texts[0] = texts[0][len(first)+1:]
	}
	return texts
}

func (p *Parser) dedent(s segment, indent, quote string) string {
	if indent == "" {
		return p.unescape(s, quote)
	}
	var out strings.Builder
	offset := s.offset
	for line := range strings.SplitAfterSeq(s.text, "\n") {
		rest, indented := strings.CutPrefix(line, indent)
		switch {
		case offset == s.offset:
			rest = line
		case indented:
		case strings.TrimLeft(line, " \t") == "\n":
			rest = "\n"
		default:
			p.fail(At{p.scanner.span(offset, offset+1)}, "this line does not start with the indentation of the closing "+quote,
				"indent it at least as far, with the same tabs or spaces")
		}
		offset += len(line)
		out.WriteString(p.unescape(segment{offset - len(rest), rest}, quote))
	}
	return out.String()
}

func (p *Parser) unescape(s segment, quote string) string {
	if quote[0] == '\'' || !strings.Contains(s.text, `\`) {
		// A resource outlasts reloads, and must not keep the whole text of its first source alive.
		return strings.Clone(s.text)
	}
	var out strings.Builder
	out.Grow(len(s.text))
	for rest := s.text; ; {
		before, after, found := strings.Cut(rest, `\`)
		out.WriteString(before)
		if !found {
			return out.String()
		}
		r, length := escape(after)
		if length == 0 {
			at := s.offset + len(s.text) - len(after) - 1
			p.fail(At{p.scanner.span(at, at+2)}, "unknown escape in a string", `write \\ for a backslash, or use a raw '…' string`)
		}
		out.WriteRune(r)
		rest = after[length:]
	}
}

// escape reads what follows a backslash. The length is 0 if it is no escape.
func escape(text string) (r rune, length int) {
	const letters, meanings = `ntr"\$`, "\n\t\r\"\\$"
	if text == "" {
		return 0, 0
	}
	if i := strings.IndexByte(letters, text[0]); i >= 0 {
		return rune(meanings[i]), 1
	}
	if text[0] == 'u' && len(text) >= len("u0000") {
		if n, err := strconv.ParseUint(text[1:5], 16, 16); err == nil && utf8.ValidRune(rune(n)) {
			return rune(n), len("u0000")
		}
	}
	return 0, 0
}
