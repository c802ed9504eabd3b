package decl

import (
	"slices"

	"tend/internal/model/diag"
	"tend/internal/model/schema"
	"tend/internal/model/value"
	"tend/resource"
)

// Collector asks for other nodes' exports. In the edges of its statement, the zero ID stands for each of them.
type Collector struct {
	Kind, Pattern string
	Span          diag.Span
	Within        *Resource
	// Tagged lists the tags that an export must have, and Labels those of its node.
	Tagged []string
	Labels map[string]string
	// Allow lists what an export may set, beyond what is harmless.
	Allow []string
	// Fields override an export's. They and Reads are as for a Resource.
	Fields []Field
	Reads  []string
}

// Find gives the field of that name, or nil.
func Find(fields []Field, name string) *Field {
	if i := slices.IndexFunc(fields, func(f Field) bool { return f.Name == name }); i >= 0 {
		return &fields[i]
	}
	return nil
}

// SameFields reports whether both have the same fields, from the same places.
func SameFields(a, b []Field) bool {
	return slices.EqualFunc(a, b, func(a, b Field) bool {
		return a.Name == b.Name && a.Span == b.Span && value.Identical(a.Value, b.Value)
	})
}

// Own gives a record of those among fields that are the kind's own.
func Own(kind *schema.Kind, fields []Field) value.Value {
	var entries []value.Entry
	for _, field := range fields {
		if kind.Field(field.Name) != nil {
			entries = append(entries, value.Field(field.Name, field.Value))
		}
	}
	return value.Record(entries...)
}

// Faults has a kind judge a record of its own fields. Of a record that is not whole, only what no further field could mend counts.
func Faults(kind *schema.Kind, name string, own value.Value, whole bool) []*resource.FieldError {
	standing := func(err error) []*resource.FieldError {
		return slices.DeleteFunc(schema.Faults(err), func(fault *resource.FieldError) bool {
			return !whole && !kind.Stands(fault, func(field string) bool {
				_, known := own.Field(field)
				return known
			})
		})
	}
	spec, err := kind.Decode(name, own)
	faults := standing(err)
	if len(faults) == 0 {
		return standing(schema.Validate(spec))
	}
	return faults
}

// Texts gives the strs of a field that takes one or a list.
func Texts(v value.Value) []string {
	if v.Kind() == value.StrKind {
		return []string{v.Str()}
	}
	var texts []string
	for _, item := range v.Items() {
		texts = append(texts, item.Str())
	}
	return texts
}

// Discreet gives a fault in words that quote no secret among the fields.
func Discreet(fault *resource.FieldError, own value.Value) *resource.FieldError {
	if v, _ := own.Field(fault.Field); v.IsSecret() {
		return &resource.FieldError{Field: fault.Field, Message: "its secret value is not valid"}
	}
	return fault
}
