package puppet

import (
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// widest is how long a list or a statement may be and still have one line.
const widest = 90

type form uint8

const (
	textForm form = iota
	codeForm
	listForm
	mapForm
	refForm
	callForm
)

// expr is an expression of the program.
type expr struct {
	form form
	// text is a string's value, a piece of code, or a function's name.
	text string
	// items are those of a list, a call's arguments, or a map's keys and values in turn.
	items []expr
	to    *node
	// typ is its type, where a parameter can name that.
	typ string
	// standIn takes the place of a secret, for the checker.
	standIn string
}

type field struct {
	name  string
	value expr
}

func text(s string) expr         { return expr{form: textForm, text: s, typ: "str"} }
func code(s, typ string) expr    { return expr{form: codeForm, text: s, typ: typ} }
func boolean(b bool) expr        { return code(strconv.FormatBool(b), "bool") }
func integer(n int) expr         { return code(strconv.Itoa(n), "int") }
func list(items ...expr) expr    { return expr{form: listForm, items: items} }
func ref(n *node) expr           { return expr{form: refForm, to: n, typ: "ref"} }
func call(f string, x expr) expr { return expr{form: callForm, text: f, items: []expr{x}, typ: "str"} }

func texts(all ...string) expr {
	e := expr{form: listForm, typ: "list[str]"}
	for _, s := range all {
		e.items = append(e.items, text(s))
	}
	return e
}

// refs gives one reference as it is, and several as a list.
func refs(nodes []*node) expr {
	if len(nodes) == 1 {
		return ref(nodes[0])
	}
	e := expr{form: listForm, typ: "list[ref]"}
	for _, n := range nodes {
		e.items = append(e.items, ref(n))
	}
	return e
}

// speller writes expressions as source.
type speller struct {
	// instance, if set, is spelt as the name of the enclosing instance.
	instance string
	// standIns has secrets replaced, so that the checker sees whole resources.
	standIns bool
}

func (s speller) spell(e expr) string {
	if s.standIns && e.standIn != "" {
		return s.quote(e.standIn)
	}
	items := make([]string, len(e.items))
	for i, item := range e.items {
		items[i] = s.spell(item)
	}
	switch e.form {
	case textForm:
		return s.quote(e.text)
	case listForm:
		return enclose("[", items, ",", "]")
	case mapForm:
		var entries []string
		for i := 0; i < len(items); i += 2 {
			entries = append(entries, items[i]+": "+items[i+1])
		}
		return enclose("{", entries, ",", "}")
	case refForm:
		return "@" + e.to.id.Kind + "[" + s.quote(e.to.id.Name) + "]"
	case callForm:
		return e.text + "(" + strings.Join(items, ", ") + ")"
	default:
		return e.text
	}
}

// enclose puts items on one line if they fit, and otherwise each on its own, followed by end.
func enclose(opening string, items []string, end, closing string) string {
	if line := opening + strings.Join(items, ", ") + closing; len(items) == 0 || len(line) <= widest && !strings.Contains(line, "\n") {
		return line
	}
	return opening + "\n" + strings.Join(items, end+"\n") + end + "\n" + closing
}

func (s speller) quote(value string) string {
	body, ended := strings.CutSuffix(value, "\n")
	switch {
	case !utf8.ValidString(value):
		return `base64.decode("` + base64.StdEncoding.EncodeToString([]byte(value)) + `")`
	case value == s.instance && value != "":
		return "name"
	case strings.Contains(body, "\n") && ended:
		return s.heredoc(body)
	case strings.Contains(body, "\n") && len(value) > widest/2:
		return "str.trim_suffix(" + s.heredoc(body) + `, "\n")`
	case s.suitsRaw(value, "'", `"`) && !strings.ContainsAny(value, "\n\t"):
		return "'" + value + "'"
	}
	return `"` + s.escape(value, `"`, `\"`, "\n", `\n`, "\t", `\t`) + `"`
}

// suitsRaw reports whether a raw string can hold the text, and spares it escapes.
func (s speller) suitsRaw(value, rawQuote, quote string) bool {
	return (strings.Contains(value, `\`) || strings.Contains(value, "${") || strings.Contains(value, quote)) &&
		!strings.Contains(value, rawQuote) && !strings.ContainsFunc(value, isHidden) &&
		(s.instance == "" || !strings.Contains(value, s.instance))
}

// heredoc writes lines, each of which gets a line end. Editors strip white space from the ends of lines, so that is escaped.
func (s speller) heredoc(body string) string {
	quote, lines := "'''", body+"\n"
	if !s.suitsRaw(lines, quote, `"""`) || strings.Contains(lines, " \n") || strings.Contains(lines, "\t\n") {
		quote = `"""`
		lines = s.escape(lines, `"""`, `\"\"\"`, " \n", "\\u0020\n", "\t\n", "\\t\n")
	}
	return quote + "\n  " + strings.ReplaceAll(lines, "\n", "\n  ") + quote
}

// escape is given pairs of a text and its escape, besides those that every string needs.
func (s speller) escape(value string, pairs ...string) string {
	pairs = append([]string{`\`, `\\`, "${", `\${`}, pairs...)
	pieces := []string{value}
	if s.instance != "" {
		pieces = strings.Split(value, s.instance)
	}
	for i, piece := range pieces {
		for p := 0; p < len(pairs); p += 2 {
			piece = strings.ReplaceAll(piece, pairs[p], pairs[p+1])
		}
		pieces[i] = reveal(piece)
	}
	return strings.Join(pieces, "${name}")
}

// isHidden reports whether a character would not show, or would act on a terminal or an editor.
func isHidden(r rune) bool { return r <= 0xffff && r != '\n' && r != '\t' && !unicode.IsPrint(r) }

// reveal writes hidden characters as escapes.
func reveal(value string) string {
	if !strings.ContainsFunc(value, isHidden) {
		return value
	}
	var out strings.Builder
	for _, r := range value {
		switch {
		case r == '\r':
			out.WriteString(`\r`)
		case isHidden(r):
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

// printable makes text safe for a comment or a message.
func printable(value string) string {
	return strings.ReplaceAll(strings.ReplaceAll(reveal(value), "\n", `\n`), "\t", `\t`)
}

// slug keeps the ASCII letters and digits of a text, with one separator between their runs.
func slug(value, separator string) string {
	const longest = 60
	words := strings.FieldsFunc(strings.ToLower(value), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	joined := strings.Join(words, separator)
	return joined[:min(len(joined), longest)]
}
