package data

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"

	"tend/internal/model/value"
)

type jsonDecoder struct {
	document
	tokens *json.Decoder
	lines  lineCounter
	values int
}

func decodeJSON(doc document) (value.Value, error) {
	strict := blankExtras(doc.Text)
	if len(bytes.TrimSpace(strict)) == 0 {
		return value.Value{}, doc.errorAt(0, "the JSON is empty; an empty map is written {}")
	}
	// Only a whole-text check reports an offset that can be trusted.
	var syntax *json.SyntaxError
	if err := json.Unmarshal(strict, new(json.RawMessage)); errors.As(err, &syntax) {
		at := int(syntax.Offset) - 1
		return value.Value{}, doc.errorAt(at, "%s", explainJSON(syntax.Error(), doc.Text[max(at, 0):]))
	}
	d := jsonDecoder{document: doc, tokens: json.NewDecoder(bytes.NewReader(strict))}
	d.tokens.UseNumber()
	return d.value(keyPath{})
}

func explainJSON(message, rest string) string {
	switch {
	case strings.Contains(message, "max depth"):
		return errTooDeep.Error()
	case strings.Contains(message, "unexpected end"):
		return "the JSON ends before every bracket and string is closed"
	case strings.HasPrefix(rest, "“"), strings.HasPrefix(rest, "”"):
		return `found a typographic quote; JSON needs a plain "`
	case strings.HasPrefix(rest, "'"):
		return "found a single quote; JSON needs double quotes"
	case strings.HasPrefix(rest, "#"):
		return "a comment in JSON starts with //, not #"
	}
	return message
}

// blankExtras turns comments and trailing commas into spaces, so that offsets stay as they are.
func blankExtras(text string) []byte {
	out := []byte(text)
	last, beforeLast := -1, -1 // the two latest bytes that mean something
	for i := 0; i < len(out); i++ {
		if n := commentLength(text[i:]); n > 0 {
			copy(out[i:], strings.Repeat(" ", n))
			i += n - 1
			continue
		}
		switch out[i] {
		case ' ', '\t', '\n', '\r':
			continue
		case '/':
			return out // a syntax error, or a comment that never ends
		case '"':
			i = stringEnd(text, i)
		case ']', '}':
			if beforeLast >= 0 && out[last] == ',' && out[beforeLast] != '[' && out[beforeLast] != '{' {
				out[last] = ' '
			}
		}
		last, beforeLast = i, last
	}
	return out
}

// commentLength measures the comment that text starts with, if any.
func commentLength(text string) int {
	if strings.HasPrefix(text, "//") {
		line, _, _ := strings.Cut(text, "\n")
		return len(line)
	}
	if rest, opened := strings.CutPrefix(text, "/*"); opened {
		if body, _, closed := strings.Cut(rest, "*/"); closed {
			return len(body) + len("/**/")
		}
	}
	return 0
}

// stringEnd finds the quote that closes the string at start.
func stringEnd(text string, start int) int {
	i := start + 1
	for ; i < len(text) && text[i] != '"'; i++ {
		if text[i] == '\\' {
			i++
		}
	}
	return i
}

// next gives a token and its line.
func (d *jsonDecoder) next() (json.Token, int, error) {
	token, err := d.tokens.Token()
	if err != nil {
		return nil, 0, d.fault(err)
	}
	return token, d.lines.lineAt(d.Text, int(d.tokens.InputOffset())), nil
}

func (d *jsonDecoder) fault(err error) error {
	return d.errorAt(int(d.tokens.InputOffset())-1, "%v", err)
}

func (d *jsonDecoder) value(at keyPath) (value.Value, error) {
	if at.depth > MaxDepth {
		return value.Value{}, d.fault(errTooDeep)
	}
	if d.values++; d.values > maxValues {
		return value.Value{}, d.fault(errTooMany)
	}
	token, line, err := d.next()
	var v value.Value
	switch token := token.(type) {
	case bool:
		v = value.Bool(token)
	case string:
		v = value.Str(token)
	case json.Number:
		v = number(token.String())
	case json.Delim:
		if token == '[' {
			v, err = d.array(at)
		} else {
			v, err = d.object(at)
		}
	}
	return d.place(v, at, line), err
}

func (d *jsonDecoder) array(at keyPath) (value.Value, error) {
	var items []value.Value
	for d.tokens.More() {
		item, err := d.value(at.index(len(items)))
		if err != nil {
			return value.Value{}, err
		}
		items = append(items, item)
	}
	_, _, err := d.next()
	return value.List(items...), err
}

func (d *jsonDecoder) object(at keyPath) (value.Value, error) {
	var entries []value.Entry
	seen := keyLines{}
	for d.tokens.More() {
		token, line, err := d.next()
		if err != nil {
			return value.Value{}, err
		}
		key, _ := token.(string)
		if err := seen.add(key, line); err != nil {
			return value.Value{}, d.fault(err)
		}
		v, err := d.value(at.key(key))
		if err != nil {
			return value.Value{}, err
		}
		entries = append(entries, value.Field(key, v))
	}
	_, _, err := d.next()
	return value.Map(entries...), err
}
