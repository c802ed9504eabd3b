package schema

import (
	"errors"
	"fmt"
	"slices"

	"tend/internal/model/types"
	"tend/internal/model/value"
	"tend/resource"
)

// Untagged is the spec of a kind whose schema is data, such as a plugin's. It keeps its fields as values.
type Untagged interface {
	resource.Spec
	Held() *Values
}

// Values is what an Untagged holds.
type Values struct {
	Name string
	// Fields is a record of all the kind's fields, each in its one form, or null if it is unset. Secrets stay marked.
	Fields value.Value
}

// Held lets a spec be an Untagged by embedding Values.
func (v *Values) Held() *Values { return v }

// fill lays a record over the defaults.
func (s *Struct) fill(into *Values, record value.Value) error {
	entries := slices.Clone(into.Fields.Entries())
	err := s.each(record, func(field *Field, v value.Value) error {
		fitted, err := field.Fit(v)
		if err == nil {
			entries[slices.IndexFunc(entries, func(e value.Entry) bool { return e.Key.Str() == field.Name })].Value = fitted
		}
		return err
	})
	into.Fields = value.Record(entries...)
	return err
}

// Fit checks a value for the field, and gives it in one form of those in which it may be written.
func (f *Field) Fit(v value.Value) (value.Value, error) { return f.fit(f.Type, v) }

func (f *Field) fit(t *types.Type, v value.Value) (value.Value, error) {
	switch {
	case t == commandType:
		return fitCommand(v)
	case !t.Admits(v):
		return v, fmt.Errorf("must be %s, not %s", t, v.Kind())
	}
	switch t.Kind {
	case types.StrKind:
		text, err := f.canonical(v)
		return likewiseSecret(v, value.Str(text)), err
	case types.FloatKind:
		return likewiseSecret(v, value.Float(v.Float())), nil
	case types.UnionKind:
		return f.fitChoice(t, v)
	case types.ListKind:
		items := make([]value.Value, v.Len())
		for i, item := range v.Items() {
			var err error
			if items[i], err = f.fit(t.Elem, item); err != nil {
				return v, fmt.Errorf("item %d: %w", i, err)
			}
		}
		return value.List(items...), nil
	case types.MapKind:
		entries := slices.Clone(v.Entries())
		for i, entry := range entries {
			var err error
			if entries[i].Value, err = f.fit(t.Elem, entry.Value); err != nil || entry.Key.Kind() != value.StrKind {
				return v, fmt.Errorf("key %s: %w", entry.Key, errors.Join(mismatch(entry.Key, value.StrKind), err))
			}
		}
		return value.Map(entries...), nil
	case types.RecordKind:
		return fitRecord(t, v)
	}
	return v, nil
}

// fitChoice takes "str or int" to a string, and "T or list[T]" to a list.
func (f *Field) fitChoice(t *types.Type, v value.Value) (value.Value, error) {
	last := t.Choices[len(t.Choices)-1]
	if last == types.Int {
		text, _ := v.Text()
		return f.fit(types.Str, likewiseSecret(v, value.Str(text)))
	}
	if v.Kind() != value.ListKind {
		v = value.List(v)
	}
	return f.fit(last, v)
}

func fitCommand(v value.Value) (value.Value, error) {
	if v.Str() != "" {
		return value.List(value.Str("sh"), value.Str("-c"), v), nil
	}
	if len(v.Items()) == 0 {
		return v, fmt.Errorf("must be a command, not %s", v)
	}
	return new(Field).fit(types.List(types.Str), v)
}

func fitRecord(t *types.Type, v value.Value) (value.Value, error) {
	var described Struct
	var unset []value.Entry
	for _, field := range t.Fields {
		described.Fields = append(described.Fields, &Field{Name: field.Name, Type: field.Type})
		unset = append(unset, value.Field(field.Name, value.Null()))
	}
	record := Values{Fields: value.Record(unset...)}
	err := described.fill(&record, v)
	return record.Fields, err
}

func likewiseSecret(from, to value.Value) value.Value {
	if from.IsSecret() {
		return to.Conceal()
	}
	return to
}
