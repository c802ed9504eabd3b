package catalog

import (
	"errors"
	"fmt"
	"slices"

	"tend/internal/model/decl"
	"tend/internal/model/desired"
	"tend/internal/model/diag"
	"tend/internal/model/schema"
	"tend/internal/model/value"
	"tend/resource"
)

// merge brings a vertex up to date with its declarations, and reports whether it now bears on others differently.
func (c *Catalog) merge(v *vertex) (moved bool) {
	e := &v.Value
	e.unmerged = false
	delete(c.invalid, v)
	c.touch(v)
	slices.SortStableFunc(e.declarations, func(a, b *statement) int {
		switch {
		case a.retained == b.retained:
			return a.span().Compare(b.span())
		case a.retained:
			return 1
		}
		return -1
	})
	if declared := len(e.declarations) > 0; declared != e.declared {
		e.declared = declared
		c.presenceChanged(v)
	}
	e.collected = e.declared && e.declarations[0].isGuest()
	var spec *desired.Spec
	if kind := c.kinds.Kind(v.Key.Kind); kind != nil && e.declared {
		spec = c.specOf(v, kind)
	}
	return c.reclaim(v, spec)
}

// effective gives the declarations that count: retained ones only where there is no other.
func (e *entry) effective() []*statement {
	if i := slices.IndexFunc(e.declarations, func(s *statement) bool { return s.retained }); i > 0 {
		return e.declarations[:i]
	}
	return e.declarations
}

// hold gives the cause of the first held declaration, or nil.
func (e *entry) hold() *value.Unknown {
	for _, s := range e.effective() {
		if s.Hold != nil {
			return s.Hold.Cause
		}
	}
	return nil
}

// mergedField is a field with the declaration that set it.
type mergedField struct {
	decl.Field
	in *decl.Resource
}

func (c *Catalog) specOf(v *vertex, kind *schema.Kind) *desired.Spec {
	e := &v.Value
	var room [8]mergedField
	fields, invalid := e.mergeFields(room[:0])
	partial := e.hold() != nil
	spec := e.lastGood()
	if partial || invalid != nil || !spec.Known() || spec.Kind.Plugin != kind.Plugin || !hasFields(spec, fields) {
		var err error
		own, common := c.split(fields, kind)
		spec, err = c.decode(kind, v.Key.Name, own, common)
		for _, fault := range schema.Faults(err) {
			if !partial || kind.Stands(fault, func(name string) bool { return fieldIndex(fields, name) >= 0 }) {
				invalid = append(invalid, locate(fault, fields, e.first()))
			}
		}
	}
	if invalid != nil {
		c.invalid[v] = invalid
	}
	if partial || invalid != nil {
		return c.fallback(v, kind)
	}
	if len(e.declarations) == 1 {
		c.fold(e.declarations[0], spec)
	}
	return spec
}

// hasFields reports whether a spec has just these.
func hasFields(spec *desired.Spec, fields []mergedField) bool {
	if fieldCount(spec) != len(fields) {
		return false
	}
	for i := range fields {
		has := fieldAt(spec, i)
		if at := fieldIndex(fields, has.Key.Str()); at < 0 || !value.Identical(fields[at].Value, has.Value) {
			return false
		}
	}
	return true
}

// mergeFields appends the fields of all declarations to an empty list.
func (e *entry) mergeFields(fields []mergedField) (_ []mergedField, disagreements diag.List) {
	for _, s := range e.effective() {
		r, earlier := s.Resource(), len(disagreements)
		for _, field := range r.Fields {
			i := fieldIndex(fields, field.Name)
			switch {
			case i < 0:
				fields = append(fields, mergedField{field, r})
			case field.Name == "tags":
				fields[i].Value = union(fields[i].Value, field.Value)
			case value.Compare(fields[i].Value, field.Value) != 0:
				disagreements = append(disagreements, disagreement(fields[i], mergedField{field, r}))
			case field.Value.IsSecret():
				fields[i].Value = field.Value
			}
		}
		// Folding has lost the order of the fields.
		slices.SortStableFunc(disagreements[earlier:], func(a, b diag.Diagnostic) int { return a.Span.Compare(b.Span) })
	}
	return fields, disagreements
}

func fieldIndex(fields []mergedField, name string) int {
	return slices.IndexFunc(fields, func(f mergedField) bool { return f.Name == name })
}

// union joins tags, each given as one or as a list.
func union(sides ...value.Value) value.Value {
	var items []value.Value
	for _, side := range sides {
		if side.Kind() != value.ListKind {
			side = value.List(side)
		}
		items = append(items, side.Items()...)
	}
	slices.SortFunc(items, value.Compare)
	return value.List(slices.CompactFunc(items, value.Identical)...)
}

func disagreement(first, second mergedField) diag.Diagnostic {
	d := diag.Errorf(second.Span, "conflicting declarations of %s: %s is %s here%s", second.in.Title(), second.Name, second.Value, second.Value.Origin().Mention())
	d.Notes = append(second.in.Chain(), diag.Note{Span: first.Span, Message: fmt.Sprintf("but %s here%s", first.Value, first.Value.Origin().Mention())})
	d.Notes = append(d.Notes, first.in.Chain()...)
	d.Hint = "two declarations merge only where no field disagrees"
	return d
}

// split gives the kind's own fields and the common ones, as records.
func (c *Catalog) split(fields []mergedField, kind *schema.Kind) (own, common value.Value) {
	owned := 0
	for _, field := range fields {
		if kind.Field(field.Name) != nil {
			owned++
		}
	}
	ownEntries := make([]value.Entry, 0, owned)
	var commonEntries []value.Entry
	for _, field := range fields {
		if known := kind.Field(field.Name); known != nil {
			ownEntries = append(ownEntries, value.Entry{Key: known.Key, Value: field.Value})
		} else {
			commonEntries = append(commonEntries, value.Field(field.Name, field.Value))
		}
	}
	if commonEntries != nil {
		common = value.Record(commonEntries...)
	}
	return value.Record(ownEntries...), common
}

func (c *Catalog) decode(kind *schema.Kind, name string, own, common value.Value) (*desired.Spec, error) {
	c.decoded++
	settings := c.defaultCommon
	decoded, err := kind.Decode(name, own)
	if err == nil {
		err = schema.Validate(decoded)
	}
	if !common.IsNull() {
		given, commonErr := c.kinds.DecodeCommon(common)
		settings, err = &given, errors.Join(err, commonErr, kind.Admits(&given))
	}
	if err != nil {
		return nil, err
	}
	spec := c.specs.Make(kind, name, decoded, common, settings)
	if spec.Fault != nil {
		return nil, spec.Fault
	}
	spec.Fields, spec.Ordinal = own, c.decoded
	return spec, nil
}

// lastGood gives the spec that the engine has, or nil. The program's own resources and guests never take over each other's.
func (e *entry) lastGood() *desired.Spec {
	if e.node.Collected != e.collected {
		return nil
	}
	return e.node.Spec
}

// fallback gives the spec for a held resource: its last good one, or what its name alone tells.
// A guest's does not outlast a reload, which may be just what refuses it.
func (c *Catalog) fallback(v *vertex, kind *schema.Kind) *desired.Spec {
	if last := v.Value.lastGood(); last != nil && (!v.Value.collected || c.previous == nil) {
		return last
	}
	return c.nameOnly(v.Key, kind)
}

func (c *Catalog) nameOnly(id resource.ID, kind *schema.Kind) *desired.Spec {
	return c.specs.Make(kind, id.Name, kind.Named(id.Name), value.Null(), c.defaultCommon)
}

func locate(fault *resource.FieldError, fields []mergedField, first *decl.Resource) diag.Diagnostic {
	at := mergedField{decl.Field{Span: first.Span}, first}
	if i := fieldIndex(fields, fault.Field); i >= 0 {
		at = fields[i]
	}
	if at.Value.IsSecret() {
		fault = &resource.FieldError{Field: fault.Field, Message: "its secret value is not valid"}
	}
	d := diag.Errorf(at.Span, "%s: %s%s", first.Title(), fault, at.Value.Origin().Mention())
	d.Hint, d.Notes = fault.Hint, at.in.Chain()
	return d
}
