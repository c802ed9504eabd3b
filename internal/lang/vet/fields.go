package vet

import (
	"slices"
	"strings"

	"tend/internal/lang/ir"
	"tend/internal/model/decl"
	"tend/internal/model/diag"
	"tend/internal/model/schema"
	"tend/internal/model/value"
)

// literal gives the value of a constant, or of a list of them.
func literal(x ir.Expr) (value.Value, bool) {
	switch x := x.(type) {
	case *ir.Const:
		return x.Value, true
	case *ir.List:
		items := make([]value.Value, len(x.Items))
		for i, item := range x.Items {
			var ok bool
			if items[i], ok = literal(item); !ok {
				return value.Value{}, false
			}
		}
		return value.List(items...), true
	}
	return value.Value{}, false
}

// choices lists the expressions of which x gives one.
func choices(x ir.Expr) []ir.Expr {
	switch x := x.(type) {
	case *ir.Conditional:
		return append(choices(x.Then), choices(x.Else)...)
	case *ir.Binary:
		if x.Op == "??" {
			return append(choices(x.Left), choices(x.Right)...)
		}
	}
	return []ir.Expr{x}
}

// declaration is what the literals tell of a resource.
type declaration struct {
	kind   *schema.Kind
	name   string
	fields []decl.Field
	// partial is set if the name, or another field, is computed.
	partial bool
}

// literalFields has the kind judge the fields that are written out, and each choice of the others.
func literalFields(stmt *ir.Resource, topLevel bool) (faults diag.List) {
	d := declaration{kind: stmt.Target.Kind, name: "/name", partial: true}
	name, named := literal(stmt.Name)
	if named && stmt.Verb != ir.Collect {
		d.name, _ = d.kind.Canonical(name.Str()) // The checker has accepted it.
		d.partial = false
	}
	var chosen []decl.Field
	for _, field := range stmt.Fields {
		if d.kind.Field(field.Name) == nil {
			continue
		}
		if v, ok := literal(field.Value); ok && field.Role == ir.Plain {
			d.fields = append(d.fields, decl.Field{Name: field.Name, Value: v, Span: field.Span})
			continue
		}
		d.partial = true
		for _, choice := range choices(field.Value) {
			if v, ok := literal(choice); ok && field.Role == ir.Plain {
				chosen = append(chosen, decl.Field{Name: field.Name, Value: v, Span: choice.Where()})
			}
		}
	}
	// Evaluation always reaches a named resource at the top level.
	if !topLevel || !named {
		faults = d.faults(d.fields)
	}
	for _, choice := range chosen {
		faults = append(faults, d.faults(append(slices.Clip(d.fields), choice))...)
	}
	return faults
}

func (d declaration) faults(fields []decl.Field) (faults diag.List) {
	var entries []value.Entry
	spans := map[string]diag.Span{}
	for _, field := range fields {
		if !field.Value.IsNull() {
			entries, spans[field.Name] = append(entries, value.Field(field.Name, field.Value)), field.Span
		}
	}
	if entries == nil {
		return nil
	}
	spec, err := d.kind.Decode(d.name, value.Record(entries...))
	if err == nil {
		err = schema.Validate(spec)
	}
	known := func(field string) bool { return !spans[field].IsZero() }
	for _, fault := range schema.Faults(err) {
		// Of a part, only a demand on the value itself is sure to hold for the whole.
		if d.kind.Stands(fault, known) && (!d.partial || strings.HasPrefix(fault.Message, "must ")) {
			found := diag.Errorf(spans[fault.Field], "%s: %s", d.kind.Name, fault)
			found.Hint = fault.Hint
			faults = append(faults, found)
		}
	}
	return faults
}
