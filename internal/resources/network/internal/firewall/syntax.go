package firewall

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
)

// token is a word, a quoted string or one other character of nft's syntax.
type token struct {
	text string
	at   int
}

func isLetter(b byte) bool { return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' }

func isWordByte(b byte) bool {
	return isLetter(b) || '0' <= b && b <= '9' || strings.IndexByte("_-./", b) >= 0
}

// tokens skips blanks and comments. As in nft, a string has no escapes and may
// span lines. One that is never closed gives a lone quote.
func tokens(text string) iter.Seq[token] {
	return func(yield func(token) bool) {
		for at := 0; at < len(text); {
			first, length := text[at], 1
			switch rest := text[at+1:]; {
			case first == '#':
				comment, _, _ := strings.Cut(rest, "\n")
				length += len(comment)
			case first == '"':
				length += strings.IndexByte(rest, '"') + 1
			case isWordByte(first):
				for at+length < len(text) && isWordByte(text[at+length]) {
					length++
				}
			}
			if strings.IndexByte("# \t", first) < 0 && !yield(token{text[at : at+length], at}) {
				return
			}
			at += length
		}
	}
}

// confined makes sure that text stays between the braces of its table, where nft takes no commands.
func confined(text string) error {
	if strings.ContainsRune(text, 0) {
		return errors.New("must not hold a NUL byte")
	}
	depth, startsStatement := 0, true
	for t := range tokens(text) {
		fault := ""
		switch {
		case t.text == "{":
			depth++
		case t.text == "}" && depth == 0:
			fault = "this } would close the table"
		case t.text == "}":
			depth--
		case t.text == `"`:
			fault = "this string is not closed"
		case t.text == "include":
			fault = "include could reach other tables: use fs.read or template instead"
		case depth == 0 && startsStatement && slices.Contains([]string{"table", "flush", "add", "delete"}, t.text):
			fault = "give only what goes between the braces of table … { }, such as chains and sets"
		}
		if fault != "" {
			return fmt.Errorf("line %d: %s", 1+strings.Count(text[:t.at], "\n"), fault)
		}
		startsStatement = t.text == "\n" || t.text == ";"
	}
	if depth > 0 {
		return errors.New("a { is not closed")
	}
	return nil
}

// steady removes from a table's listing the elements of the sets that change in use.
func steady(listing string) string {
	all := slices.Collect(tokens(listing))
	written := map[string]bool{}
	for i := 2; i < len(all); i++ {
		if all[i-1].text == "@" && slices.Contains([]string{"add", "update", "delete"}, all[i-2].text) {
			written[all[i].text] = true
		}
	}
	var kept strings.Builder
	from, dynamic, statement := 0, false, ""
	for i := 1; i < len(all)-2; i++ {
		if all[i-1].text == "\n" {
			statement = all[i].text
		}
		switch word := all[i].text; {
		case (word == "set" || word == "map") && word == statement && all[i+2].text == "{":
			dynamic = written[all[i+1].text]
		case statement == "flags" && (word == "dynamic" || word == "timeout"):
			dynamic = true
		case dynamic && word == "elements" && all[i+1].text == "=":
			length := slices.IndexFunc(all[i:], func(t token) bool { return t.text == "}" })
			if length < 0 {
				return listing
			}
			kept.WriteString(listing[from:max(from, all[i-1].at)])
			i += length
			from = all[i].at + 1
		}
	}
	return kept.String() + listing[from:]
}
