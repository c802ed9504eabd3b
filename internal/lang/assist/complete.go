package assist

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"tend/internal/host/sourcefiles"
	"tend/internal/lang/syntax"
	"tend/internal/model/types"
	"tend/internal/model/value"
)

// maxOffers bounds an answer. Beyond it, only what has the typed text in it is offered.
const maxOffers = 1000

// Completion is what could replace the text from Start to the cursor, the likeliest first.
type Completion struct {
	Start   int
	Symbols []Symbol
	// Partial is set if typing on may bring other symbols.
	Partial bool
}

func isWordByte(c byte) bool {
	return c == '_' || c|0x20 >= 'a' && c|0x20 <= 'z' || c >= '0' && c <= '9'
}

// Complete takes a function that views the program with another text in the file.
func Complete(text string, offset int, view func(text string) *View) Completion {
	start, end := offset, offset
	for start > 0 && isWordByte(text[start-1]) {
		start--
	}
	for end < len(text) && isWordByte(text[end]) {
		end++
	}
	// The word goes, since the start of a name may be a keyword.
	s := view(text[:start] + syntax.Cursor + text[end:]).siteAt(start)
	found := Completion{Start: start}
	if _, inString := stringOf(s.above(0)); inString {
		found.Start, found.Symbols = s.stringOffers(text[:offset])
	} else if start == end || text[start] > '9' {
		found.Symbols = s.nameOffers()
	}
	seen := map[string]bool{"": true, syntax.Cursor: true}
	typed := strings.ToLower(text[found.Start:offset])
	found.Partial = len(found.Symbols) > maxOffers
	found.Symbols = slices.DeleteFunc(found.Symbols, func(symbol Symbol) bool {
		shadowed := seen[symbol.Name]
		seen[symbol.Name] = true
		return shadowed || found.Partial && !strings.Contains(strings.ToLower(symbol.Name), typed)
	})
	found.Symbols = found.Symbols[:min(len(found.Symbols), maxOffers)]
	return found
}

func (s site) nameOffers() []Symbol {
	c := s.choice()
	if c.name == nil || s.defines() || s.trails() {
		return nil
	}
	if c.name == s.above(0) {
		// Nothing may use itself.
		c.symbols = slices.DeleteFunc(c.symbols, func(symbol Symbol) bool {
			return slices.ContainsFunc(s.path, func(node syntax.Node) bool {
				name, _ := definitionOf(node)
				_, isComponent := node.(*syntax.Component)
				return name != nil && !isComponent && name.Span == symbol.At
			})
		})
		return slices.Concat(s.fitting(), c.symbols, words(Keyword, "true", "false", "null", "if", "fn"))
	}
	assigns := strings.HasPrefix(strings.TrimLeft(s.own.File.Source.Text[c.name.Span.End:], " \t"), "=")
	for i := range c.symbols {
		if assigns {
			c.symbols[i].Suffix = ""
		}
	}
	return without(c.symbols, c.set)
}

// trails reports whether the place only seems to start a statement, since no separator comes before it.
func (s site) trails() bool {
	stmt, ok := s.above(0).(*syntax.Resource)
	if !ok || !s.in(stmt.Kind) {
		return false
	}
	before := strings.TrimRight(s.own.File.Source.Text[:stmt.Span.Start], " \t")
	return before != "" && !strings.ContainsAny(before[len(before)-1:], "\n{;,")
}

func without(symbols []Symbol, set []syntax.Field) []Symbol {
	return slices.DeleteFunc(symbols, func(symbol Symbol) bool {
		return slices.ContainsFunc(set, func(field syntax.Field) bool { return field.Name.Name == symbol.Name })
	})
}

// fitting lists what suits the expression at the place in particular.
func (s site) fitting() []Symbol {
	symbols := each(s.enum(), func(word string) Symbol { return Symbol{Name: strconv.Quote(word), Sort: Choice} })
	switch parent := s.above(1).(type) {
	case *syntax.Reference:
		return each(s.declarationsOf(parent.Kind), func(stmt *syntax.Resource) Symbol { return s.resource(stmt, syntax.Text(stmt.Name)) })
	case *syntax.Call:
		if i := slices.IndexFunc(parent.Args, func(arg syntax.Field) bool { return arg.Value == s.above(0) && arg.Name.Name == "" }); i > 0 {
			params := s.callee(parent).Params
			symbols = without(assigned(params[min(i, len(params)):]), parent.Args)
		}
	}
	switch required(s.survey.Expected(s.above(0))).Kind {
	case types.RefKind:
		return append(s.references(), symbols...)
	case types.BoolKind:
		return append(words(Keyword, "true", "false"), symbols...)
	}
	return symbols
}

// setting gives the statement and field whose value the place may become. The statement is nil if there is none.
func (s site) setting() (*syntax.Resource, string) {
	for level := 1; ; level++ {
		switch node := s.above(level).(type) {
		case *syntax.Paren, *syntax.Scoped, *syntax.List:
			continue
		case *syntax.Conditional:
			if !s.in(node.Cond) {
				continue
			}
		case *syntax.Binary:
			if node.Op.Text == "??" {
				continue
			}
		case *syntax.Resource:
			if i := slices.IndexFunc(node.Fields, func(f syntax.Field) bool { return s.in(f.Value) }); i >= 0 && node.Kind.Name.Binding == nil {
				return node, node.Fields[i].Name.Name
			}
		}
		return nil, ""
	}
}

func (s site) enum() []string {
	if stmt, name := s.setting(); stmt != nil {
		for _, field := range s.kindFields(stmt) {
			if field.Name == name {
				return field.Enum
			}
		}
	}
	return nil
}

func stringOf(node syntax.Node) (text string, ok bool) {
	if literal, ok := node.(*syntax.Literal); ok && literal.Value.Kind() == value.StrKind {
		return literal.Value.Str(), true
	}
	return "", false
}

// stringOffers takes the text up to the cursor.
func (s site) stringOffers(before string) (start int, symbols []Symbol) {
	start = int(s.above(0).Where().Start) + len(`"`)
	typed := before[start:]
	if strings.Contains(typed, "\n") || strings.HasPrefix(typed, `""`) || strings.HasPrefix(typed, "''") {
		return len(before), nil
	}
	switch parent := s.above(1).(type) {
	case *syntax.Reference:
		for _, stmt := range s.declarationsOf(parent.Kind) {
			if name := syntax.Text(stmt.Name); len(name) > 2 && name[0] == before[start-1] && name[len(name)-1] == name[0] {
				symbols = append(symbols, s.resource(stmt, name[1:len(name)-1]))
			}
		}
		return start, symbols
	case *syntax.Call:
		if params := s.callee(parent).Params; s.Policy && len(params) == 1 && params[0].Name == "kinds" {
			return start, s.kinds(&syntax.Ident{Name: "std"})
		}
	}
	if s.takesPath() || strings.HasPrefix(typed, "./") || strings.HasPrefix(typed, "../") {
		folder, _ := filepath.Split(typed)
		return start + len(folder), s.entries(folder)
	}
	return start, words(Choice, s.enum()...)
}

// takesPath reports whether the string at the place names a file beside the source.
func (s site) takesPath() bool {
	switch parent := s.above(1).(type) {
	case *syntax.Import, *syntax.Plugin:
		return true
	case *syntax.Given:
		return parent.Name.Name == "program" || parent.Name.Name == "policy"
	case *syntax.Call:
		callee := s.callee(parent)
		return callee.topic != nil && len(callee.Params) > 0 && callee.Params[0].Name == "path" && !strings.HasPrefix(callee.Usage, "path.") &&
			len(parent.Args) > 0 && parent.Args[0].Value == s.above(0)
	}
	if stmt, name := s.setting(); stmt != nil {
		kind := s.Kinds.Kind(stmt.Kind.Name.Name)
		return kind != nil && kind.Field(name) != nil && kind.Field(name).Source
	}
	return false
}

// entries lists a folder of the program. An absolute path is on the nodes, and this host tells nothing of those.
func (s site) entries(folder string) (symbols []Symbol) {
	if filepath.IsAbs(folder) {
		return nil
	}
	_, imports := s.above(1).(*syntax.Import)
	dir := filepath.Join(filepath.Dir(s.own.Path), folder)
	entries, _ := os.ReadDir(dir) // It may be half typed.
	for _, entry := range entries {
		switch name := entry.Name(); {
		case name[0] == '.' || strings.ContainsAny(name, "\"'\\$\n") || filepath.Join(dir, name) == s.own.Path:
		case entry.IsDir():
			symbols = append(symbols, Symbol{Name: name + "/", Sort: File})
		case !imports || filepath.Ext(name) == sourcefiles.Extension && !strings.HasSuffix(name, sourcefiles.TestSuffix):
			symbols = append(symbols, Symbol{Name: name, Sort: File})
		}
	}
	return symbols
}
