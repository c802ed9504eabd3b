package promise

import (
	"cmp"
	"go/types"
	"reflect"
	"strings"
)

// Shapes spells out types as encoding/json writes them, by the path to each value. No Go name is in a line, so those may change.
type Shapes struct {
	List
	// Met has the named types that were come across.
	Met map[*types.TypeName]bool
}

// Document adds the lines of one document, each starting with its title.
func (s *Shapes) Document(title string, t types.Type) {
	if s.Met == nil {
		s.Met = map[*types.TypeName]bool{}
	}
	(&shaper{s, title, map[*types.Named]string{}}).value("", t, "")
}

type shaper struct {
	*Shapes
	title string
	// open has the types that are being spelt out, and where.
	open map[*types.Named]string
}

func (s *shaper) line(path, text string) { s.Add("%s: %s %s", s.title, cmp.Or(path, "."), text) }

func (s *shaper) value(path string, t types.Type, note string) {
	if named, ok := types.Unalias(t).(*types.Named); ok {
		s.Met[named.Obj()] = true
		if own := ownEncoding(named); own != "" {
			s.line(path, own+note)
			return
		}
		if at, within := s.open[named]; within {
			s.line(path, "like "+cmp.Or(at, ".")+note)
			return
		}
		s.open[named] = path
		defer delete(s.open, named)
		s.choices(path, named)
	}
	switch t := t.Underlying().(type) {
	case *types.Pointer:
		s.value(path, t.Elem(), cmp.Or(note, " or null"))
	case *types.Struct:
		s.line(path, "object"+note)
		s.fields(path, t)
	case *types.Map:
		s.line(path, "object"+note)
		s.value(path+".*", t.Elem(), "")
	case *types.Slice:
		if types.Identical(t.Elem(), types.Typ[types.Byte]) {
			s.line(path, "base64"+note)
			return
		}
		s.line(path, "list"+note)
		s.value(path+"[]", t.Elem(), "")
	case *types.Basic:
		s.line(path, scalar(t)+note)
	default:
		s.line(path, "any"+note)
	}
}

func ownEncoding(t *types.Named) string {
	has := func(method string) bool { return types.NewMethodSet(types.NewPointer(t)).Lookup(nil, method) != nil }
	switch {
	case t.String() == "time.Time":
		return "time"
	case has("MarshalJSON"):
		return "any"
	case has("MarshalText"):
		return "string"
	}
	return ""
}

func scalar(t *types.Basic) string {
	switch {
	case t.Info()&types.IsInteger != 0:
		return "integer"
	case t.Info()&types.IsFloat != 0:
		return "number"
	}
	return t.Name()
}

// choices takes the constants of a string type for its values.
func (s *shaper) choices(path string, t *types.Named) {
	if basic, ok := t.Underlying().(*types.Basic); !ok || basic.Kind() != types.String {
		return
	}
	scope := t.Obj().Pkg().Scope()
	for _, name := range scope.Names() {
		if c, ok := scope.Lookup(name).(*types.Const); ok && types.Identical(c.Type(), t) {
			s.line(path, "may be "+c.Val().ExactString())
		}
	}
}

func (s *shaper) fields(path string, t *types.Struct) {
	for i := range t.NumFields() {
		field, tag := t.Field(i), reflect.StructTag(t.Tag(i))
		name, options, _ := strings.Cut(cmp.Or(tag.Get("json"), tag.Get("toml")), ",")
		inner := types.Unalias(field.Type())
		if pointer, ok := inner.(*types.Pointer); ok {
			inner = pointer.Elem()
		}
		switch embedded, isStruct := inner.Underlying().(*types.Struct); {
		case field.Embedded() && name == "" && isStruct:
			if named, ok := inner.(*types.Named); ok {
				s.Met[named.Obj()] = true
			}
			s.fields(path, embedded)
		case name == "-" || !field.Exported():
		case strings.Contains(options, "omit"):
			s.value(path+"."+cmp.Or(name, field.Name()), field.Type(), ", optional")
		default:
			s.value(path+"."+cmp.Or(name, field.Name()), field.Type(), "")
		}
	}
}
