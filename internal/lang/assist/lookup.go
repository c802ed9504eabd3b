package assist

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tend/internal/lang/reference"
	"tend/internal/lang/syntax"
	"tend/internal/model/diag"
)

// Lookup gives what stands at an offset, or just before it. Only a resource can be several symbols.
func (v *View) Lookup(offset int) (diag.Span, []Symbol) {
	text := v.own.File.Source.Text
	if offset < len(text) && text[offset] == '@' {
		offset++
	}
	span, symbols := v.siteAt(offset).lookup()
	if len(symbols) == 0 && offset > 0 && offset <= len(text) && isWordByte(text[offset-1]) {
		return v.siteAt(offset - 1).lookup()
	}
	return span, symbols
}

func (s site) lookup() (diag.Span, []Symbol) {
	switch node := s.above(0).(type) {
	case *syntax.Literal, *syntax.Interpolation:
		if ref, ok := s.above(1).(*syntax.Reference); ok {
			return node.Where(), s.referents(ref)
		}
		return node.Where(), s.file()
	case *syntax.Ident:
		if node.Binding != nil {
			return node.Span, []Symbol{s.describe(node)}
		} else if s.defines() {
			return node.Span, s.typeField()
		}
	}
	c := s.choice()
	if c.name == nil {
		return diag.Span{}, nil
	}
	if c.name.Binding != nil {
		return c.name.Span, []Symbol{s.describe(c.name)}
	}
	// A name that the program defined would be bound, unless it is a field.
	_, isValue := s.above(0).(*syntax.Ident)
	i := slices.IndexFunc(c.symbols, func(symbol Symbol) bool { return symbol.Name == c.name.Name && (!isValue || symbol.At.IsZero()) })
	if i < 0 {
		return diag.Span{}, nil
	}
	found := c.symbols[i]
	if ref, ok := s.above(0).(*syntax.Reference); ok {
		if declared := s.referents(ref); len(declared) > 0 {
			found.At = declared[0].At
		}
	}
	return c.name.Span, []Symbol{found}
}

// typeField describes the field of a record type that is defined at the place.
func (s site) typeField() []Symbol {
	param := s.above(1).(*syntax.Param)
	return []Symbol{{Name: param.Name.Name, Sort: Field, Usage: reference.Spelling(param), Doc: s.doc(param), At: param.Name.Span}}
}

// file gives the one that the string at the place names, if it is one of the program's.
func (s site) file() []Symbol {
	name, _ := stringOf(s.above(0))
	path := filepath.Join(filepath.Dir(s.own.Path), name)
	if stmt, ok := s.above(1).(*syntax.Import); ok && s.Resolved.Imports[stmt] != nil {
		path = s.Resolved.Imports[stmt].Path
	} else if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || filepath.IsAbs(name) {
		return nil
	}
	return []Symbol{{Name: name, Sort: File, Usage: path, At: startOf(path)}}
}

// callee gives the zero Symbol for a function that has no name.
func (v *View) callee(call *syntax.Call) Symbol {
	switch call.Fn.(type) {
	case *syntax.Ident, *syntax.Member:
		if s := v.siteAt(int(call.Fn.Where().End) - 1); s.above(0) == call.Fn {
			if _, symbols := s.lookup(); len(symbols) > 0 {
				return symbols[0]
			}
		}
	}
	return Symbol{}
}

// Call gives the function among whose arguments an offset lies, and the index of the parameter there.
func (v *View) Call(offset int) (function Symbol, active int, ok bool) {
	for _, node := range slices.Backward(v.siteAt(offset).path) {
		call, ok := node.(*syntax.Call)
		if !ok || offset <= int(call.Fn.Where().End) {
			continue
		}
		if function = v.callee(call); function.Sort != Function {
			break
		}
		for i, arg := range call.Args {
			if end := int(arg.Value.Where().End); end < offset && strings.Contains(v.own.File.Source.Text[end:offset], ",") {
				active = i + 1
			}
		}
		if active < len(call.Args) && call.Args[active].Name.Name != "" {
			active = slices.IndexFunc(function.Params, func(param Symbol) bool { return param.Name == call.Args[active].Name.Name })
		}
		return function, max(min(active, len(function.Params)-1), 0), true
	}
	return Symbol{}, 0, false
}
