package schema

import (
	"fmt"
	"slices"
	"strings"

	"tend/internal/model/types"
)

// commandType is told by its address from any other "str or list[str]".
var commandType = types.Union(types.Str, types.List(types.Str))

const commandWord = "command"

// SpellType writes a field's type for ParseType.
func SpellType(t *types.Type) string {
	var parts []string
	switch {
	case t == commandType:
		return commandWord
	case t.Kind == types.ListKind:
		return "list[" + SpellType(t.Elem) + "]"
	case t.Kind == types.MapKind:
		return "map[str, " + SpellType(t.Elem) + "]"
	case t.Kind == types.UnionKind:
		for _, choice := range t.Choices {
			parts = append(parts, SpellType(choice))
		}
		return strings.Join(parts, " or ")
	case t.Kind == types.RecordKind:
		for _, field := range t.Fields {
			parts = append(parts, field.Name+": "+SpellType(field.Type))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return t.String()
}

// ParseType reads the type of a field.
func ParseType(text string) (*types.Type, error) {
	const longest = 4096
	if len(text) > longest {
		return nil, fmt.Errorf("a type is limited to %d bytes", longest)
	}
	spaced := strings.NewReplacer("[", " [ ", "]", " ] ", "{", " { ", "}", " } ", ",", " , ", ":", " : ").Replace(text)
	p := typeParser{words: strings.Fields(spaced)}
	if t := p.choice(); !p.failed && len(p.words) == 0 {
		return t, nil
	}
	return nil, fmt.Errorf("%q is not a type; choose from str, int, float, bool, duration, command, any, "+
		`list[T], map[str, T], {name: T}, "str or int" and "T or list[T]"`, text)
}

type typeParser struct {
	words  []string
	failed bool
}

func (p *typeParser) next() (word string) {
	if len(p.words) == 0 {
		p.failed = true
		return ""
	}
	word, p.words = p.words[0], p.words[1:]
	return word
}

func (p *typeParser) accept(word string) bool {
	return len(p.words) > 0 && p.words[0] == word && p.next() == word
}

func (p *typeParser) expect(words ...string) {
	for _, word := range words {
		if !p.accept(word) {
			p.failed = true
		}
	}
}

func (p *typeParser) choice() *types.Type {
	choices := []*types.Type{p.plain()}
	for p.accept("or") {
		choices = append(choices, p.plain())
	}
	last := choices[len(choices)-1]
	switch {
	case len(choices) == 1:
		return last
	case slices.Equal(choices, []*types.Type{types.Str, types.Int}):
	case last.Kind != types.ListKind || SpellType(types.Union(choices[:len(choices)-1]...)) != SpellType(last.Elem):
		p.failed = true
	}
	return types.Union(choices...)
}

func (p *typeParser) plain() (t *types.Type) {
	word := p.next()
	switch word {
	case commandWord:
		return commandType
	case "list":
		p.expect("[")
		defer p.expect("]")
		return types.List(p.choice())
	case "map":
		p.expect("[", "str", ",")
		defer p.expect("]")
		return types.Map(types.Str, p.choice())
	case "{":
		return p.record()
	}
	for _, simple := range []*types.Type{types.Str, types.Int, types.Float, types.Bool, types.Duration, types.Any} {
		if word == simple.String() {
			return simple
		}
	}
	p.failed = true
	return types.Any
}

func (p *typeParser) record() *types.Type {
	var fields []types.Field
	for more := true; more && !p.failed; more = p.accept(",") {
		name := p.next()
		p.failed = p.failed || !IsWord(name) || slices.ContainsFunc(fields, func(f types.Field) bool { return f.Name == name })
		p.expect(":")
		fields = append(fields, types.Field{Name: name, Type: p.choice(), Optional: true})
	}
	p.expect("}")
	return types.Record(fields...)
}
