package schema

import (
	"errors"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"

	"tend/internal/model/data"
	"tend/internal/model/diag"
	"tend/internal/model/value"
	"tend/resource"
)

const maxNameLength = 4096

// decoder stores a value in a Go variable.
type decoder func(v value.Value, into reflect.Value) error

// Canonical gives the one spelling of a resource's name, or says why it is not a name.
func (k *Kind) Canonical(name string) (string, error) {
	switch {
	case name == "":
		return "", fmt.Errorf("the name of a %s must not be empty", k.Name)
	case len(name) > maxNameLength:
		return "", fmt.Errorf("the name of a %s is limited to %d bytes", k.Name, maxNameLength)
	case strings.ContainsRune(name, 0):
		return "", fmt.Errorf("the name of a %s must not hold a NUL byte", k.Name)
	}
	canonical, err := k.Identity.canonical(value.Str(name))
	if err != nil {
		return "", fmt.Errorf("the name of a %s %w", k.Name, err)
	}
	return canonical, nil
}

// Decode makes a spec from a canonical name and a record of fields. It always
// gives a spec, with the fields that fit; each error is a FieldError.
func (k *Kind) Decode(name string, fields value.Value) (resource.Spec, error) {
	spec := k.Named(name)
	if untagged, ok := spec.(Untagged); ok {
		return spec, k.fill(untagged.Held(), fields)
	}
	return spec, k.decodeFields(fields, reflect.ValueOf(spec).Elem())
}

// Named makes a spec that holds only its name and the defaults.
func (k *Kind) Named(name string) resource.Spec {
	spec := k.New()
	if untagged, ok := spec.(Untagged); ok {
		untagged.Held().Name = name
	} else {
		reflect.ValueOf(spec).Elem().FieldByIndex(k.Identity.index).SetString(name)
	}
	return spec
}

// Traits gives what a spec says of itself through the optional interfaces, less the claims with no name.
func Traits(spec resource.Spec) (relations resource.Relations, scheduling resource.Scheduling) {
	if related, ok := spec.(resource.Related); ok {
		relations = related.Relations()
		for _, claims := range [...]*[]resource.Claim{&relations.Owns, &relations.Edits, &relations.Makes, &relations.Needs, &relations.Follows} {
			*claims = slices.DeleteFunc(*claims, func(claim resource.Claim) bool { return claim.Name == "" })
		}
	}
	if scheduled, ok := spec.(resource.Scheduled); ok {
		scheduling = scheduled.Scheduling()
	}
	return relations, scheduling
}

// DecodeCommon reads the common fields from a record. Each error is a FieldError.
func (s *Set) DecodeCommon(fields value.Value) (Common, error) {
	common := DefaultCommon()
	if err := s.Common.decodeFields(fields, reflect.ValueOf(&common).Elem()); err != nil {
		return common, err
	}
	return common, common.Validate()
}

func (s *Struct) decodeFields(record value.Value, into reflect.Value) error {
	return s.each(record, func(field *Field, v value.Value) error { return field.decode(v, into.FieldByIndex(field.index)) })
}

// each calls take for the fields that are set, and finds those that are unknown or lacking.
func (s *Struct) each(record value.Value, take func(*Field, value.Value) error) error {
	var faults []error
	for _, entry := range record.Entries() {
		name := entry.Key.Str()
		field := s.Field(name)
		switch {
		case field == nil:
			faults = append(faults, &resource.FieldError{Field: name, Message: "no such field", Hint: diag.DidYouMean(name, s.Names())})
		case !entry.Value.IsNull():
			if err := take(field, entry.Value); err != nil {
				faults = append(faults, &resource.FieldError{Field: name, Message: err.Error()})
			}
		}
	}
	for _, field := range s.Fields {
		if field.Required {
			if v, _ := record.Field(field.Name); v.IsNull() {
				faults = append(faults, resource.Invalid(field.Name, "is required"))
			}
		}
	}
	return errors.Join(faults...)
}

func (s *Struct) decodeNested(v value.Value, into reflect.Value) error {
	if v.Kind() != value.MapKind && v.Kind() != value.RecordKind {
		return mismatch(v, value.RecordKind)
	}
	return s.decodeFields(v, into)
}

func (f *Field) canonical(v value.Value) (string, error) {
	text := v.Str()
	switch {
	case len(f.Enum) > 0 && !slices.Contains(f.Enum, text):
		return "", fmt.Errorf("must be one of %s, not %s", value.Strs(f.Enum), v)
	case !f.Path && !f.Source:
		return text, nil
	case strings.ContainsRune(text, 0):
		return "", errors.New("must not hold a NUL byte")
	case !path.IsAbs(text):
		return "", fmt.Errorf("must be an absolute path, not %s", v)
	}
	return path.Clean(text), nil
}

func (f *Field) decodeString(v value.Value, into reflect.Value) error {
	if v.Kind() != value.StrKind {
		return mismatch(v, value.StrKind)
	}
	text, err := f.canonical(v)
	into.SetString(text)
	return err
}

func decodeBool(v value.Value, into reflect.Value) error {
	into.SetBool(v.Bool())
	return mismatch(v, value.BoolKind)
}

func decodeInt(v value.Value, into reflect.Value) error {
	into.SetInt(v.Int())
	return mismatch(v, value.IntKind)
}

func decodeDuration(v value.Value, into reflect.Value) error {
	into.SetInt(int64(v.Duration()))
	return mismatch(v, value.DurationKind)
}

func decodeFloat(v value.Value, into reflect.Value) error {
	into.SetFloat(v.Float())
	if v.Kind() == value.IntKind {
		return nil
	}
	return mismatch(v, value.FloatKind)
}

func decodeCommand(v value.Value, into reflect.Value) error {
	command := resource.Command{Script: v.Str()}
	for _, word := range v.Items() {
		if err := mismatch(word, value.StrKind); err != nil {
			return err
		}
		command.Argv = append(command.Argv, word.Str())
	}
	if command.IsZero() {
		return fmt.Errorf("must be a command, not %s", v)
	}
	into.Set(reflect.ValueOf(command))
	return nil
}

func decodeData(v value.Value, into reflect.Value) error {
	text, err := data.JSON.Encode(v)
	if err != nil {
		return fmt.Errorf("must be plain data: %w", err)
	}
	into.Set(reflect.ValueOf(resource.Data{JSON: text}))
	return nil
}

// mismatch is nil when v is of the wanted kind.
func mismatch(v value.Value, want value.Kind) error {
	if v.Kind() == want {
		return nil
	}
	return fmt.Errorf("must be %s, not %s", want, v.Kind())
}

func pointerDecoder(elem decoder) decoder {
	return func(v value.Value, into reflect.Value) error {
		into.Set(reflect.New(into.Type().Elem()))
		return elem(v, into.Elem())
	}
}

func sliceDecoder(elem decoder) decoder {
	return func(v value.Value, into reflect.Value) error {
		into.Set(reflect.MakeSlice(into.Type(), len(v.Items()), len(v.Items())))
		for i, item := range v.Items() {
			if err := elem(item, into.Index(i)); err != nil {
				return fmt.Errorf("item %d: %w", i, err)
			}
		}
		return mismatch(v, value.ListKind)
	}
}

func mapDecoder(elem decoder) decoder {
	return func(v value.Value, into reflect.Value) error {
		into.Set(reflect.MakeMap(into.Type()))
		for _, entry := range v.Entries() {
			item := reflect.New(into.Type().Elem()).Elem()
			if err := errors.Join(mismatch(entry.Key, value.StrKind), elem(entry.Value, item)); err != nil {
				return fmt.Errorf("key %s: %w", entry.Key, err)
			}
			into.SetMapIndex(reflect.ValueOf(entry.Key.Str()).Convert(into.Type().Key()), item)
		}
		if v.Kind() == value.RecordKind {
			return nil
		}
		return mismatch(v, value.MapKind)
	}
}

// converting lets next accept one more kind of value.
func converting(next decoder, kind value.Kind, convert func(value.Value) value.Value) decoder {
	return func(v value.Value, into reflect.Value) error {
		if v.Kind() == kind {
			v = convert(v)
		}
		return next(v, into)
	}
}

// listing lets a list's decoder accept a single item.
func listing(next decoder) decoder {
	return func(v value.Value, into reflect.Value) error {
		if v.Kind() != value.ListKind {
			v = value.List(v)
		}
		return next(v, into)
	}
}

// Faults splits an error from Decode or Validate into its FieldErrors.
func Faults(err error) []*resource.FieldError {
	if err == nil {
		return nil
	}
	var joined interface{ Unwrap() []error }
	if errors.As(err, &joined) {
		var faults []*resource.FieldError
		for _, part := range joined.Unwrap() {
			faults = append(faults, Faults(part)...)
		}
		return faults
	}
	if fault, ok := errors.AsType[*resource.FieldError](err); ok {
		return []*resource.FieldError{fault}
	}
	return []*resource.FieldError{{Message: err.Error()}}
}

// Stands reports whether a fault remains whatever the fields that are not known turn out to be.
func (k *Kind) Stands(fault *resource.FieldError, known func(field string) bool) bool {
	return known(fault.Field) && !slices.ContainsFunc(k.Fields, func(other *Field) bool {
		return !known(other.Name) && strings.Contains(fault.Message, other.Name)
	})
}
