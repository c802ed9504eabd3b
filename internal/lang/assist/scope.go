package assist

import (
	"slices"

	"tend/internal/lang/resolve"
	"tend/internal/lang/syntax"
	"tend/internal/model/posted"
)

// values lists what an expression can name, the innermost first.
func (s site) values() (symbols []Symbol) {
	bound := func(names ...*syntax.Ident) {
		for _, name := range names {
			if name != nil && name.Binding != nil {
				symbols = append(symbols, s.describe(name))
			}
		}
	}
	for _, node := range slices.Backward(s.path[1:]) {
		switch node := node.(type) {
		case *syntax.Block:
			symbols = append(symbols, s.defined(node.Stmts, resolve.Values)...)
		case *syntax.Scoped:
			symbols = append(symbols, s.defined(node.Defs, resolve.Values)...)
		case *syntax.Lambda:
			bound(s.earlier(node.Params)...)
		case *syntax.Component:
			if bound(s.earlier(node.Params)...); node.Instance != nil {
				bound(node.Instance.Name)
			}
		case *syntax.For:
			if s.in(node.Body) {
				bound(node.Key, node.Value)
			}
		case *syntax.Comprehension:
			for _, clause := range slices.Backward(node.Clauses) {
				if s.offset >= int(clause.Over.Where().End) || s.offset < int(node.Clauses[0].Span.Start) {
					bound(clause.Key, clause.Value)
				}
			}
		}
	}
	return slices.Concat(symbols, s.topLevel(resolve.Values), s.modules(), s.builtins(""))
}

// earlier gives the names of the parameters that end before the place.
func (s site) earlier(params []*syntax.Param) (names []*syntax.Ident) {
	for _, param := range params {
		if int(param.Span.End) <= s.offset {
			names = append(names, param.Name)
		}
	}
	return names
}

// tops lists the statements whose names are in force throughout the file. A test sees those of its program too.
func (v *View) tops() []syntax.Stmt {
	if v.Test != nil && v.Resolved.Entry != v.own {
		return slices.Concat(v.own.File.Body.Stmts, v.Resolved.Entry.File.Body.Stmts)
	}
	return v.own.File.Body.Stmts
}

func (v *View) topLevel(space resolve.Namespace) []Symbol { return v.defined(v.tops(), space) }

func (v *View) modules() (symbols []Symbol) {
	for _, stmt := range v.tops() {
		if stmt, ok := stmt.(*syntax.Import); ok {
			alias := *resolve.Alias(stmt)
			alias.Binding = &syntax.Binding{Name: &alias, Node: stmt}
			symbols = append(symbols, v.describe(&alias))
		}
	}
	return symbols
}

// exported lists what the module that a name stands for defines. It fails for any other name.
func (v *View) exported(alias *syntax.Ident, space resolve.Namespace) (_ []Symbol, ok bool) {
	if alias.Binding == nil {
		return nil, false
	}
	stmt, ok := alias.Binding.Node.(*syntax.Import)
	if module := v.Resolved.Imports[stmt]; module != nil {
		return v.defined(module.File.Body.Stmts, space), true
	}
	return nil, ok
}

// builtins lists those of a module. Those of "" include the modules.
func (v *View) builtins(module string) (symbols []Symbol) {
	for _, topic := range v.builtinTopics() {
		if topic.Module == module {
			symbols = append(symbols, ofTopic(topic))
		}
	}
	return symbols
}

// kinds lists the kinds and components after a prefix, which may be nil.
func (v *View) kinds(prefix *syntax.Ident) (symbols []Symbol) {
	if prefix == nil {
		symbols = append(v.topLevel(resolve.Kinds), v.modules()...)
	} else if symbols, imported := v.exported(prefix, resolve.Kinds); imported || prefix.Name != "std" {
		return symbols
	}
	for _, kind := range v.Kinds.Kinds() {
		symbol := ofTopic(v.kindTopic(kind.Name))
		if kind.IsPlugged() {
			symbol.At = startOf(kind.Plugin.Path)
		}
		symbols = append(symbols, symbol)
	}
	// Modules go last, since a kind may share its name with one.
	slices.SortStableFunc(symbols, func(a, b Symbol) int { return int(b.Sort) - int(a.Sort) })
	return symbols
}

func (v *View) types(prefix *syntax.Ident) []Symbol {
	if prefix != nil {
		symbols, _ := v.exported(prefix, resolve.Types)
		return symbols
	}
	return slices.Concat(v.topLevel(resolve.Types), words(Type, "str", "int", "float", "bool", "duration", "list", "map", "ref", "any"), v.modules())
}

// statements lists what can stand where a resource has its kind.
func (s site) statements(stmt *syntax.Resource) []Symbol {
	kinds := s.kinds(stmt.Kind.Module)
	if stmt.Kind.Module != nil {
		return kinds
	}
	if stmt.Verb != "" {
		return slices.DeleteFunc(kinds, func(k Symbol) bool { return s.Kinds.Kind(k.Name) == nil || k.Name == posted.ExportKind })
	}
	top, anywhere := len(s.path) == 2, words(Keyword, "let", "fn", "if", "for", "assert")
	definitions := words(Keyword, "import", "component", "type", "plugin")
	kinds = append(kinds, ofTopic(s.kindTopic(syntax.Collect)))
	_, inComponent := s.above(2).(*syntax.Component)
	switch {
	case s.Policy:
		return anywhere
	case s.Test != nil && top:
		return append(words(Keyword, "test", "let", "fn"), definitions...)
	case top:
		return slices.Concat(kinds, anywhere, definitions)
	case inComponent:
		return slices.Concat(kinds, anywhere, words(Keyword, "output"))
	case len(s.path) == 4:
		return slices.Concat(s.givens(), kinds, anywhere)
	}
	return append(kinds, anywhere...)
}

func (v *View) givens() []Symbol {
	if v.Test == nil {
		return nil
	}
	return assigned(each(v.Test.Givens, ofTyped))
}
