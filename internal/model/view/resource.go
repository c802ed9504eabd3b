// Package view shows a resource to policies as it will be enforced: with its
// defaults, each field in one form, and no secret.
package view

import (
	"slices"

	"tend/internal/model/core"
	"tend/internal/model/posted"
	"tend/internal/model/schema"
	"tend/internal/model/types"
	"tend/internal/model/value"
	"tend/resource"
)

// Declared is what a program asks of one resource.
type Declared struct {
	ID resource.ID
	// Fields and Common are records of the kind's own fields and of the common ones, as they are written.
	Fields, Common value.Value
	// Partial is set if a field that is not among them is unknown, rather than unset.
	Partial bool
	// Exporter is empty unless the resource is collected.
	Exporter string
}

// Resource is one resource as policies see it. It is for one goroutine.
type Resource struct {
	Declared
	set *schema.Set
	// kind and name are those of what is exported, for an export.
	kind *schema.Kind
	name string
	// written and enforced are null until a field is read.
	written, enforced value.Value
}

// New shows a resource, whose kind is in set.
func New(set *schema.Set, declared Declared) *Resource {
	r := &Resource{Declared: declared, set: set, kind: set.Kind(declared.ID.Kind), name: declared.ID.Name}
	if r.ID.Kind == posted.ExportKind {
		if id := posted.Exported(r.name); set.Kind(id.Kind) != nil {
			r.kind, r.name = set.Kind(id.Kind), id.Name
		}
	}
	return r
}

// Kind gives the kind that policies see.
func (r *Resource) Kind() string { return r.kind.Name }

func (r *Resource) exported() bool { return r.kind.Name != r.ID.Kind }

// Field gives a field. It is pending while it is not known, absent if the kind has none, and an error if it is secret.
func (r *Resource) Field(name string) value.Value {
	switch name {
	case "kind":
		return value.Str(r.kind.Name)
	case "name":
		return value.Str(r.name)
	case "exported":
		return value.Bool(r.exported())
	case "exporter":
		if r.Exporter == "" {
			return value.Null()
		}
		return value.Str(r.Exporter)
	}
	if r.enforced.IsNull() {
		r.decode()
	}
	v, found := r.enforced.Field(name)
	written, _ := r.written.Field(name)
	switch {
	case !found:
		return value.Unknownf(value.Absent, "the kind %s has no field %s", r.kind.Name, name).Value()
	case written.IsSecret():
		return value.Unknownf(value.Invalid, "%s holds a secret, which a policy cannot read; ask first whether %q is in its secrets", name, name).Value()
	case r.Partial && written.IsNull() && name != r.kind.Identity.Name:
		return value.Unknownf(value.Pending, "%s of %s is not known yet", name, r.ID).Value()
	}
	return v
}

// Forget frees what reading its fields has taken.
func (r *Resource) Forget() { r.written, r.enforced = value.Null(), value.Null() }

func (r *Resource) decode() {
	own := r.Fields
	if r.exported() {
		body, _ := own.Field(posted.BodyField)
		export, _ := posted.DecodeExport([]byte(body.Str())) // One that is held has no body, and so no known field.
		own = export.Fields
	}
	r.written = value.Record(slices.Concat(own.Entries(), r.Common.Entries())...)
	// What does not decode is the catalog's to report.
	spec, _ := r.kind.Decode(r.name, own)
	common, _ := r.set.DecodeCommon(r.Common)

	decoded := encode(spec, common)
	entries := []value.Entry{value.Field(r.kind.Identity.Name, value.Str(r.name))}
	var secrets []string
	for _, field := range slices.Concat(r.kind.Fields, r.set.Common.Fields) {
		v, _ := decoded.Get(field.Key)
		if written, _ := r.written.Get(field.Key); written.IsSecret() {
			secrets = append(secrets, field.Name)
		} else if written.IsNull() {
			v = unset(field, v)
		}
		entries = append(entries, value.Entry{Key: field.Key, Value: v})
	}
	if effective, ok := spec.(core.Effective); ok {
		entries = append(entries, schema.Encode(effective.Effective(func(field string) bool { return slices.Contains(secrets, field) })).Entries()...)
	}
	r.enforced = value.Record(append(entries, value.Field("secrets", value.Strs(secrets)))...)
}

func encode(spec resource.Spec, common schema.Common) value.Value {
	return value.Record(slices.Concat(schema.Encode(spec).Entries(), schema.Encode(common).Entries())...)
}

// unset gives a field that the program leaves out, from what a fresh spec has in it.
func unset(field *schema.Field, preset value.Value) value.Value {
	switch t := canonical(field.Type); {
	case field.Default != "", t == types.Bool:
		return preset
	case t.Kind == types.ListKind:
		return value.List()
	case t.Kind == types.MapKind:
		return value.Map()
	}
	return value.Null()
}
