package catalog

import (
	"errors"
	"fmt"
	"slices"

	"tend/engine/resource"
	"tend/internal/decl"
	"tend/internal/desired"
	"tend/internal/diag"
	"tend/internal/schema"
	"tend/internal/value"
)

// merge brings a vertex up to date with its declarations.
func (c *Catalog) merge(v *vertex) {
	e := &v.Value
	e.unmerged, e.invalid = false, nil
	c.touch(v)
	slices.SortStableFunc(e.declarations, func(a, b *statement) int {
		switch {
		case a.retained == b.retained:
			return a.Resource.Span.Compare(b.Resource.Span)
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
	if kind := c.kinds.Kind(v.Key.Kind); kind != nil && e.declared {
		e.spec = c.specOf(v, kind)
	} else {
		e.spec = nil
	}
	c.reclaim(v)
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
	fields := e.mergeFields()
	own, common := c.split(fields, kind)
	partial := e.hold() != nil
	last := c.lastGood(v.Key, e.collected)
	if !partial && e.invalid == nil && last.Known() && last.Kind.Plugin == kind.Plugin &&
		value.Identical(last.Fields, own) && value.Identical(last.CommonFields, common) {
		return last
	}
	spec, err := c.decode(kind, v.Key.Name, own, common)
	for _, fault := range schema.Faults(err) {
		if !partial || kind.Stands(fault, func(name string) bool { return fieldIndex(fields, name) >= 0 }) {
			e.invalid = append(e.invalid, locate(fault, fields, e.declarations[0].Resource))
		}
	}
	if partial || e.invalid != nil {
		return c.fallback(v.Key, kind, e.collected)
	}
	return spec
}

func (e *entry) mergeFields() []mergedField {
	fields := make([]mergedField, 0, len(e.declarations[0].Resource.Fields))
	for _, s := range e.effective() {
		for _, field := range s.Resource.Fields {
			i := fieldIndex(fields, field.Name)
			switch {
			case i < 0:
				fields = append(fields, mergedField{field, s.Resource})
			case field.Name == "tags":
				fields[i].Value = union(fields[i].Value, field.Value)
			case value.Compare(fields[i].Value, field.Value) != 0:
				e.invalid = append(e.invalid, disagreement(fields[i], mergedField{field, s.Resource}))
			case field.Value.IsSecret():
				fields[i].Value = field.Value
			}
		}
	}
	return fields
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
	ownEntries := make([]value.Entry, 0, len(fields))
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
	spec := &desired.Spec{Kind: kind, Fields: own, CommonFields: common, Common: c.defaultCommon, Ordinal: c.decoded}
	decoded, err := kind.Decode(name, own)
	if validator, ok := decoded.(resource.Validator); ok && err == nil {
		err = validator.Validate()
	}
	if !common.IsNull() {
		settings, commonErr := c.kinds.DecodeCommon(common)
		spec.Common, err = &settings, errors.Join(err, commonErr, kind.Admits(&settings))
	}
	if err != nil {
		return nil, err
	}
	spec.Relations, spec.Scheduling = schema.Traits(decoded)
	return spec, nil
}

// lastGood gives the spec that the engine has for id, or nil. The program's own resources and guests never take over each other's.
func (c *Catalog) lastGood(id resource.ID, collected bool) *desired.Spec {
	source := c
	if c.previous != nil {
		source = c.previous
	}
	if node := source.published.Node(id); node != nil && node.Value.Collected == collected {
		return node.Value.Spec
	}
	return nil
}

// fallback gives the spec for a held resource: its last good one, or what its name alone tells.
// A guest's does not outlast a reload, which may be just what refuses it.
func (c *Catalog) fallback(id resource.ID, kind *schema.Kind, collected bool) *desired.Spec {
	if last := c.lastGood(id, collected); last != nil && (!collected || c.previous == nil) {
		return last
	}
	return c.nameOnly(id, kind)
}

func (c *Catalog) nameOnly(id resource.ID, kind *schema.Kind) *desired.Spec {
	relations, _ := schema.Traits(kind.Named(id.Name))
	return &desired.Spec{Kind: kind, Common: c.defaultCommon, Relations: relations}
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
