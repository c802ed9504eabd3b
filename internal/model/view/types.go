package view

import (
	"slices"

	"tend/internal/model/schema"
	"tend/internal/model/types"
)

// Types gives the type of each field that a resource of one of these kinds may have.
func Types(set *schema.Set, kinds []*schema.Kind) map[string]*types.Type {
	all := map[string]*types.Type{
		"kind": types.Str, "name": types.Str, "exported": types.Bool, "exporter": types.Optional(types.Str), "secrets": types.List(types.Str),
	}
	for _, kind := range kinds {
		for name, t := range typesOf(set, kind) {
			switch earlier := all[name]; {
			case earlier == nil, types.Optional(earlier).String() == t.String():
				all[name] = t
			case earlier.String() != t.String() && earlier.String() != types.Optional(t).String():
				all[name] = types.Any
			}
		}
	}
	return all
}

func typesOf(set *schema.Set, kind *schema.Kind) map[string]*types.Type {
	all := map[string]*types.Type{kind.Identity.Name: types.Str}
	initial := encode(kind.New(), schema.DefaultCommon())
	for _, field := range slices.Concat(kind.Fields, set.Common.Fields) {
		preset, _ := initial.Field(field.Name)
		if all[field.Name] = canonical(field.Type); !field.Required && unset(field, preset).IsNull() {
			all[field.Name] = types.Optional(all[field.Name])
		}
	}
	if kind.EffectiveFields != nil {
		for _, field := range kind.EffectiveFields.Fields {
			all[field.Name] = canonical(field.Type)
		}
	}
	return all
}

// canonical gives the one form in which a field is seen, of those in which it may be written.
func canonical(t *types.Type) *types.Type {
	switch t.Kind {
	case types.UnionKind:
		if last := t.Choices[len(t.Choices)-1]; last != types.Int {
			return canonical(last)
		}
		return types.Str
	case types.ListKind:
		return types.List(canonical(t.Elem))
	case types.RecordKind:
		return types.Any
	}
	return t
}
