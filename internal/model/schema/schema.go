// Package schema derives, from a kind's struct, all that the language, the engine and the manual know of it.
package schema

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"tend/internal/model/core"
	"tend/internal/model/types"
	"tend/internal/model/value"
	"tend/resource"
)

// Set is the kinds that a program may use.
type Set struct {
	// Common describes the fields that every resource has, other than the edge fields.
	Common *Struct
	kinds  []*Kind
	byName map[string]*Kind
	// otherwise may be nil.
	otherwise func(name string) *Kind
}

// Kind is a resource kind with its schema.
type Kind struct {
	resource.Kind
	*Struct
	// Identity describes the resource's name.
	Identity *Field
	// OutputFields is nil for a kind with no outputs.
	OutputFields *Struct
	// EffectiveFields is nil unless the kind is a core.Effective.
	EffectiveFields *Struct
	Undoable        bool
	Stoppable       bool
	Withdrawable    bool
	Lingers         bool
	// Feed is nil unless the kind is a core.Feeder.
	Feed resource.Feed
	// Plugin is zero for a kind that is compiled in.
	Plugin Plugin
	// Collectable is set for a plugin's kind whose author vouches for it as an export.
	Collectable bool
}

// IsPlugged reports whether the kind comes from a plugin.
func (k *Kind) IsPlugged() bool { return k.Plugin.Path != "" }

// Plugin identifies one version of the executable behind a kind.
type Plugin struct {
	// Path is absolute, so it differs between revisions.
	Path string
	// Digest covers the executable, its manifest and its other files. It is empty where nothing will be run.
	Digest string
}

// Struct describes the tagged fields of a Go struct.
type Struct struct {
	Fields []*Field
	name   *Field
}

// Field describes one field.
type Field struct {
	Name     string
	Doc      string
	Type     *types.Type
	Required bool
	// Enum lists the allowed strings, if they are limited.
	Enum []string
	// Default is the default as a program spells it, or empty.
	Default string
	// Path is set for absolute paths.
	Path bool
	// Source is set for paths that the evaluator makes absolute, relative to the declaring file.
	Source bool

	// Key is Name as a value, made once for all the records that have the field.
	Key value.Value

	index  []int
	decode decoder
}

// NewSet derives the schemas of kinds.
func NewSet(kinds ...resource.Kind) (*Set, error) {
	common, err := describe(reflect.ValueOf(DefaultCommon()))
	if err != nil {
		return nil, err
	}
	set := &Set{Common: common, byName: map[string]*Kind{}}
	for _, definition := range kinds {
		kind, err := set.derive(definition)
		if err != nil {
			return nil, fmt.Errorf("kind %s: %w", definition.Name, err)
		}
		set.kinds = append(set.kinds, kind)
		set.byName[kind.Name] = kind
	}
	slices.SortFunc(set.kinds, inOrder)
	return set, nil
}

func inOrder(a, b *Kind) int { return strings.Compare(a.Name, b.Name) }

// With gives a set with further kinds, whose names are free.
func (s *Set) With(kinds ...*Kind) *Set {
	if len(kinds) == 0 {
		return s
	}
	set := &Set{Common: s.Common, kinds: slices.Concat(s.kinds, kinds), byName: maps.Clone(s.byName)}
	for _, kind := range kinds {
		set.byName[kind.Name] = kind
	}
	slices.SortFunc(set.kinds, inOrder)
	return set
}

// Otherwise gives a set that asks find, from any goroutine, for the kinds that it lacks. It does not list those.
func (s *Set) Otherwise(find func(name string) *Kind) *Set {
	set := *s
	set.otherwise = find
	return &set
}

// IsCommon reports whether every resource has a field of that name.
func (s *Set) IsCommon(field string) bool {
	return s.Common.Field(field) != nil || slices.Contains(EdgeFields(), field)
}

func (s *Set) derive(definition resource.Kind) (*Kind, error) {
	if s.byName[definition.Name] != nil {
		return nil, errors.New("is defined twice")
	}
	if err := CheckKindName(definition.Name); err != nil {
		return nil, err
	}
	if definition.New == nil {
		return nil, errors.New("it has no New")
	}
	spec := definition.New()
	defaults := reflect.ValueOf(spec)
	if defaults.Kind() != reflect.Pointer || defaults.Elem().Kind() != reflect.Struct {
		return nil, fmt.Errorf("its New must give a pointer to a struct, not %#v", spec)
	}
	fields, err := describe(defaults.Elem())
	if err != nil {
		return nil, err
	}
	if fields.name == nil {
		return nil, errors.New("no field has the name option")
	}
	if fields.name.Type != types.Str {
		return nil, errors.New("the field with the name option must be a string")
	}
	for _, field := range fields.Fields {
		if s.IsCommon(field.Name) {
			return nil, fmt.Errorf("%s is a field of every resource", field.Name)
		}
	}
	kind := &Kind{Kind: definition, Struct: fields, Identity: fields.name}
	_, kind.Undoable = spec.(resource.Undoer)
	_, kind.Stoppable = spec.(resource.Stopper)
	_, withdraws := spec.(core.Withdrawer)
	kind.Withdrawable = withdraws || kind.Undoable
	_, kind.Lingers = spec.(core.Lingering)
	if feeder, ok := spec.(core.Feeder); ok {
		kind.Feed = feeder.Feed()
	}
	if effective, ok := spec.(core.Effective); ok {
		if kind.EffectiveFields, err = describe(reflect.ValueOf(effective.Effective(func(string) bool { return false }))); err != nil {
			return nil, err
		}
	}
	if outputs := reflect.ValueOf(definition.Outputs); outputs.Kind() == reflect.Struct {
		kind.OutputFields, err = describe(outputs)
	} else if outputs.IsValid() {
		return nil, fmt.Errorf("its Outputs must be a struct, not %s", outputs.Type())
	}
	return kind, err
}

// Kind gives the kind of that name, or nil.
func (s *Set) Kind(name string) *Kind {
	kind := s.byName[name]
	if kind == nil && s.otherwise != nil {
		return s.otherwise(name)
	}
	return kind
}

// Kinds lists the kinds by name.
func (s *Set) Kinds() []*Kind { return s.kinds }

// Field gives the field of that name, or nil.
func (s *Struct) Field(name string) *Field {
	for _, field := range s.Fields {
		if field.Name == name {
			return field
		}
	}
	return nil
}

// Names lists the fields' names.
func (s *Struct) Names() []string {
	names := make([]string, len(s.Fields))
	for i, field := range s.Fields {
		names[i] = field.Name
	}
	return names
}

// Record gives the type of a record with these fields.
func (s *Struct) Record() *types.Type {
	fields := make([]types.Field, len(s.Fields))
	for i, field := range s.Fields {
		fields[i] = types.Field{Name: field.Name, Type: field.Type, Optional: !field.Required}
	}
	return types.Record(fields...)
}
