// Package confine decides what a collector accepts of an export. Whatever is not known to be harmless is refused.
package confine

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"tend/internal/base/lazy"
	"tend/internal/model/diag"
	"tend/internal/model/posted"
	"tend/internal/model/schema"
	"tend/internal/model/value"
)

// setuid is the word that allows a mode with the setuid or setgid bit.
const setuid = "setuid"

// Rule is what holds for the exports of one kind.
type Rule struct {
	// Harmless lists the fields that say only what the resource holds, and reach nothing beyond its name and target.
	Harmless []string
	// Target is the field that says where a kind that is named by a label acts, or is empty.
	Target string
}

// Rules gives the rule of each kind that has one. Of any other kind, every field is refused.
func Rules() map[string]Rule {
	return map[string]Rule{
		"file":        {Harmless: []string{"content", "mode"}},
		"dir":         {Harmless: []string{"mode"}},
		"line":        {Harmless: []string{"text"}, Target: "path"},
		"block":       {Harmless: []string{"text"}, Target: "path"},
		"setting":     {Harmless: []string{"value"}, Target: "path"},
		"hosts_entry": {Harmless: []string{"ip"}},
		"ssh_key":     {Harmless: []string{"key"}, Target: "user"},
		"user":        {Harmless: []string{"comment"}},
		"download":    {Harmless: []string{"checksum", "mode"}},
		"archive":     {Target: "dest"},
		"address":     {Target: "interface"},
	}
}

// Policy is what one collector accepts.
type Policy struct {
	kind    *schema.Kind
	rule    Rule
	allowed []string
}

// NewPolicy takes the words of a collector's allow field.
func NewPolicy(kind *schema.Kind, allowed []string) Policy {
	return Policy{kind, Rules()[kind.Name], allowed}
}

// CheckAllowed says why a word cannot be allowed for a kind, with a hint.
func CheckAllowed(kind *schema.Kind, word string) (hint string, err error) {
	words := slices.Concat(kind.Names(), posted.EdgeFields())
	if kind.Field("mode") != nil {
		words = append(words, setuid)
	}
	if slices.Contains(words, word) {
		return "", nil
	}
	if hint = diag.DidYouMean(word, words); hint == "" {
		hint = "choose from " + strings.Join(words, ", ")
	}
	return hint, fmt.Errorf("an export of a %s has no %q to allow", kind.Name, word)
}

// Lacks lists, in order, the words that the collector would have to allow to accept an export.
func (p Policy) Lacks(fields []value.Entry, edges []posted.Edge) []string {
	var words []string
	for _, field := range fields {
		words = append(words, p.needs(field.Key.Str(), field.Value)...)
	}
	for _, edge := range edges {
		words = append(words, edge.Field)
	}
	slices.Sort(words)
	return slices.DeleteFunc(slices.Compact(words), func(word string) bool { return slices.Contains(p.allowed, word) })
}

func (p Policy) needs(name string, v value.Value) (words []string) {
	field := p.kind.Field(name)
	// Spelling out a default, such as state = "present", asks for nothing.
	isDefault := field != nil && field.Default != "" && field.Default == v.String()
	if !isDefault && !slices.Contains(p.rule.Harmless, name) {
		words = append(words, name)
	}
	switch {
	case name == "mode" && raisesPrivilege(v.Str()):
		words = append(words, setuid)
	case name == "key" && p.kind.Name == "ssh_key" && hasOptions(v):
		words = append(words, "options")
	}
	return words
}

var (
	addsSetID = lazy.Regexp(`[+=][a-zA-Z]*s`)
	bareKey   = lazy.Regexp(`^\s*(ssh|ecdsa|sk)-[a-z0-9@.-]+[ \t]+AAAA`)
)

func raisesPrivilege(mode string) bool {
	const setID = 0o6000
	if bits, err := strconv.ParseUint(mode, 8, 64); err == nil {
		return bits&setID != 0
	}
	return addsSetID().MatchString(mode)
}

// hasOptions reports whether a key line, or one of a list, begins with anything but its type.
func hasOptions(keys value.Value) bool {
	if keys.Kind() == value.ListKind {
		return slices.ContainsFunc(keys.Items(), hasOptions)
	}
	return !bareKey().MatchString(keys.Str())
}

// CheckPattern says why a canonical name is no pattern.
func CheckPattern(pattern string) error {
	for part := range strings.SplitSeq(pattern, "/") {
		if _, err := path.Match(part, ""); err != nil {
			return errors.New(`the pattern is malformed: a [ is not closed, or a \ ends it`)
		}
	}
	return nil
}

// Matches works as a shell does: no wildcard stands for a slash, or for a dot that begins a part.
func Matches(pattern, name string) bool {
	wanted, parts := strings.Split(pattern, "/"), strings.Split(name, "/")
	return slices.EqualFunc(wanted, parts, func(want, part string) bool {
		matches, _ := path.Match(want, part) // CheckPattern has accepted it.
		return matches && part != "." && part != ".." && (!strings.HasPrefix(part, ".") || strings.HasPrefix(want, "."))
	})
}

// CheckName says why a name must not cross the cluster.
func CheckName(kind *schema.Kind, name string) error {
	canonical, err := kind.Canonical(name)
	switch {
	case err != nil:
		return err
	case canonical != name:
		return errors.New("the name is not in its shortest form")
	case !utf8.ValidString(name) || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }):
		return errors.New("the name of an export must be printable text on one line")
	}
	return nil
}
