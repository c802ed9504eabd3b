package schema

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"tend/internal/model/types"
	"tend/internal/model/value"
	"tend/resource"
)

// describe reads the tags of a struct. What the struct holds are the defaults.
func describe(defaults reflect.Value) (*Struct, error) {
	described := &Struct{}
	for _, goField := range reflect.VisibleFields(defaults.Type()) {
		tag, tagged := goField.Tag.Lookup("tend")
		if !tagged {
			continue
		}
		options := strings.Split(tag, ",")
		field, err := describeField(goField, options[0], options[1:])
		if err == nil && described.Field(field.Name) != nil {
			err = fmt.Errorf("another is named %s too", field.Name)
		}
		if err != nil {
			return nil, fmt.Errorf("field %s: %w", goField.Name, err)
		}
		if preset := defaults.FieldByIndex(goField.Index); !preset.IsZero() && preset.Kind() != reflect.Struct {
			field.Default = encode(preset).String()
		}
		if slices.Contains(options[1:], "name") {
			described.name = field
		} else {
			described.Fields = append(described.Fields, field)
		}
	}
	return described, nil
}

func describeField(goField reflect.StructField, name string, options []string) (*Field, error) {
	if !goField.IsExported() {
		return nil, errors.New("it has a tag, so it must be exported")
	}
	if !IsWord(name) {
		return nil, ErrNotWord
	}
	field := &Field{Name: name, Key: value.Str(name), Doc: goField.Tag.Get("doc"), index: goField.Index}
	if enum := goField.Tag.Get("enum"); enum != "" {
		field.Enum = strings.Split(enum, ",")
	}
	var err error
	if field.Type, field.decode, err = field.shape(goField.Type); err != nil {
		return nil, err
	}
	for _, option := range options {
		switch option {
		case "name":
		case "required":
			field.Required = true
		case "path":
			field.Path = true
		case "source":
			field.Source = true
		case "orint":
			field.acceptInts()
		case "orone":
			field.Type = types.Union(field.Type.Elem, field.Type)
			field.decode = listing(field.decode)
		default:
			return nil, fmt.Errorf("unknown option %q", option)
		}
	}
	return field, nil
}

// shape gives the language's type for a Go type, and the decoder from one to the other.
func (f *Field) shape(t reflect.Type) (*types.Type, decoder, error) {
	switch t {
	case reflect.TypeFor[time.Duration]():
		return types.Duration, decodeDuration, nil
	case reflect.TypeFor[resource.Command]():
		return commandType, decodeCommand, nil
	case reflect.TypeFor[resource.Data]():
		return types.Any, decodeData, nil
	}
	switch t.Kind() {
	case reflect.Bool:
		return types.Bool, decodeBool, nil
	case reflect.Int, reflect.Int64:
		return types.Int, decodeInt, nil
	case reflect.Float64:
		return types.Float, decodeFloat, nil
	case reflect.String:
		return types.Str, f.decodeString, nil
	case reflect.Struct:
		return structShape(t)
	case reflect.Pointer, reflect.Slice, reflect.Map:
		elem, decodeElem, err := f.shape(t.Elem())
		switch {
		case err != nil:
			return nil, nil, err
		case t.Kind() == reflect.Pointer:
			return elem, pointerDecoder(decodeElem), nil
		case t.Kind() == reflect.Slice:
			return types.List(elem), sliceDecoder(decodeElem), nil
		case t.Key().Kind() == reflect.String:
			return types.Map(types.Str, elem), mapDecoder(decodeElem), nil
		}
	}
	return nil, nil, fmt.Errorf("the language has no type for %s", t)
}

func structShape(t reflect.Type) (*types.Type, decoder, error) {
	fields, err := describe(reflect.New(t).Elem())
	if err != nil {
		return nil, nil, err
	}
	if t != reflect.TypeFor[Lock]() {
		return fields.Record(), fields.decodeNested, nil
	}
	named := func(name value.Value) value.Value { return value.Record(value.Field("name", name)) }
	return types.Union(types.Str, fields.Record()), converting(fields.decodeNested, value.StrKind, named), nil
}

// acceptInts lets a string, or each in a list of them, be given as an int.
func (f *Field) acceptInts() {
	digits := func(v value.Value) value.Value {
		text, _ := v.Text()
		return value.Str(text)
	}
	if f.Type.Kind == types.ListKind {
		f.Type, f.decode = types.List(types.Union(f.Type.Elem, types.Int)), sliceDecoder(converting(f.decodeString, value.IntKind, digits))
	} else {
		f.Type, f.decode = types.Union(f.Type, types.Int), converting(f.decode, value.IntKind, digits)
	}
}
