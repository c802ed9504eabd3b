package plugin

import (
	"fmt"
	"slices"

	"tend/internal/model/schema"
	"tend/internal/model/types"
	"tend/internal/model/value"
	"tend/internal/plugin/wire"
	"tend/resource"
)

func describe(kinds *schema.Set) (wire.Manifest, error) {
	manifest := wire.Manifest{Protocol: wire.Protocol}
	for _, kind := range kinds.Kinds() {
		described, err := describeKind(kind)
		if err != nil {
			return manifest, fmt.Errorf("kind %s: %w", kind.Name, err)
		}
		manifest.Kinds = append(manifest.Kinds, described)
	}
	return manifest, nil
}

func describeKind(kind *schema.Kind) (described wire.Kind, err error) {
	relations, scheduling := schema.Traits(marked(kind))
	_, lists := kind.New().(Lister)
	described = wire.Kind{
		Name: kind.Name, Doc: kind.Doc, Example: kind.Example, Identity: describeField(kind.Identity, relations),
		Refresh: kind.Refreshable, Undo: kind.Undoable, Inventory: lists, Monitor: kind.Monitor,
		Poll: scheduling.Poll.Seconds(), Timeout: scheduling.Timeout.Seconds(),
	}
	defaults := schema.Encode(kind.New())
	for _, field := range kind.Fields {
		one := describeField(field, relations)
		if preset, _ := defaults.Get(field.Key); field.Default != "" && !field.Required {
			if one.Default, err = wire.Encode(preset); err != nil {
				return described, err
			}
		}
		described.Fields = append(described.Fields, one)
	}
	if kind.OutputFields != nil {
		for _, field := range kind.OutputFields.Fields {
			described.Outputs = append(described.Outputs, describeField(field, resource.Relations{}))
		}
	}
	return described, nil
}

// mark stands for a field's value, so that the claims which follow from that field can be told.
func mark(field *schema.Field) string { return "/marked/" + field.Name }

// marked gives a spec with a mark in its name, and in each field that takes one.
func marked(kind *schema.Kind) resource.Spec {
	var fields []value.Entry
	for _, field := range kind.Fields {
		v := value.Str(mark(field))
		if field.Type.Kind == types.ListKind {
			v = value.List(v)
		}
		if _, err := field.Fit(v); err == nil {
			fields = append(fields, value.Entry{Key: field.Key, Value: v})
		}
	}
	spec, _ := kind.Decode(mark(kind.Identity), value.Record(fields...)) // It may lack required fields, as any spec may.
	return spec
}

func describeField(field *schema.Field, relations resource.Relations) wire.Field {
	described := wire.Field{
		Name: field.Name, Type: schema.SpellType(field.Type), Doc: field.Doc, Required: field.Required, Enum: field.Enum, Path: field.Path, Source: field.Source,
	}
	for verb, claims := range wire.Claims(&relations) {
		for _, claim := range *claims {
			if claim.Name == mark(field) && schema.IsWord(claim.Class) && (!claim.IsPath() || field.Path || field.Source) {
				described.Claims = append(described.Claims, verb+" "+claim.Class)
			}
		}
	}
	slices.Sort(described.Claims)
	return described
}
