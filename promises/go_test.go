// Package promises has the lists of what tend keeps for good, and the tests of those that follow from its types.
// The others are beside the tables that they come from, and all are named TestPromised….
package promises

import (
	"go/types"
	"slices"
	"strings"
	"testing"

	"tend/internal/testkit/promise"
)

func TestPromisedByTheSource(t *testing.T) {
	source := promise.Load(t, "tend/...")
	t.Run("go", func(t *testing.T) { goSurface(source).Hold(t, "go") })
	t.Run("documents", func(t *testing.T) { documents(t, source).Hold(t, "documents") })
	t.Run("formats", func(t *testing.T) { formats(t, source).Hold(t, "formats") })
	t.Run("words", func(t *testing.T) { words(source).Hold(t, "words") })
}

// goSurface lists all that another module can import.
func goSurface(source promise.Source) (list promise.List) {
	for path, p := range source {
		if p.Name() == "main" || slices.Contains(strings.Split(path, "/"), "internal") {
			continue
		}
		s := surface{&list, p.Package}
		for _, object := range p.Objects() {
			if object.Exported() {
				s.declaration(object)
			}
		}
	}
	return list
}

type surface struct {
	list *promise.List
	pkg  *types.Package
}

func (s surface) add(words ...string) { s.list.Add("%s: %s", s.pkg.Path(), strings.Join(words, " ")) }

// spell leaves out the names of parameters, which may change.
func (s surface) spell(t types.Type) string {
	if f, ok := t.(*types.Signature); ok {
		unnamed := func(tuple *types.Tuple) *types.Tuple {
			var all []*types.Var
			for v := range tuple.Variables() {
				all = append(all, types.NewParam(0, nil, "", v.Type()))
			}
			return types.NewTuple(all...)
		}
		t = types.NewSignatureType(nil, nil, nil, unnamed(f.Params()), unnamed(f.Results()), f.Variadic())
	}
	spelt := types.TypeString(t, types.RelativeTo(s.pkg))
	if strings.Contains(spelt, "/internal/") {
		return "(of an internal type)"
	}
	return spelt
}

func (s surface) declaration(object types.Object) {
	switch object := object.(type) {
	case *types.Const:
		s.add("const", object.Name(), s.spell(object.Type()), "=", object.Val().ExactString())
	case *types.Var:
		s.add("var", object.Name(), s.spell(object.Type()))
	case *types.Func:
		s.add("func", object.Name()+strings.TrimPrefix(s.spell(object.Type()), "func"))
	case *types.TypeName:
		if alias, ok := object.Type().(*types.Alias); ok {
			s.add("type", object.Name(), "=", s.spell(alias.Rhs()))
		} else {
			s.named(object.Name(), object.Type().(*types.Named))
		}
	}
}

func (s surface) named(name string, t *types.Named) {
	method := func(m *types.Func) string { return m.Name() + strings.TrimPrefix(s.spell(m.Type()), "func") }
	switch underlying := t.Underlying().(type) {
	case *types.Interface:
		// They share a line, since one more method breaks every implementation.
		var methods []string
		for m := range underlying.Methods() {
			methods = append(methods, method(m))
		}
		s.add("type", name, "interface {", strings.Join(methods, "; "), "}")
	case *types.Struct:
		s.structure(name, underlying)
	default:
		s.add("type", name, s.spell(underlying))
	}
	for m := range t.Methods() {
		if m.Exported() {
			s.add("type", name, "method", "("+s.spell(m.Signature().Recv().Type())+")", method(m))
		}
	}
}

func (s surface) structure(name string, t *types.Struct) {
	s.add("type", name, "struct")
	if types.Comparable(t) {
		s.add("type", name, "is comparable")
	}
	var exported []string
	for field := range t.Fields() {
		if field.Exported() {
			exported = append(exported, field.Name())
			s.add("type", name, "field", field.Name(), s.spell(field.Type()))
		}
	}
	if len(exported) == t.NumFields() {
		s.add("type", name, "takes the literal {"+strings.Join(exported, ", ")+"}")
	}
}
