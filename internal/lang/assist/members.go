package assist

import (
	"maps"
	"slices"

	"tend/internal/lang/resolve"
	"tend/internal/lang/syntax"
	"tend/internal/model/manual"
	"tend/internal/model/types"
)

// commonTopic is the topic of the fields that every resource has.
const commonTopic = "common"

// componentOf gives nil for a kind.
func componentOf(kind syntax.Qualified) (component *syntax.Component) {
	if binding := kind.Name.Binding; binding != nil {
		component, _ = binding.Node.(*syntax.Component)
	}
	return component
}

// kindFields lists the fields that a statement can have, other than a component's parameters.
func (v *View) kindFields(stmt *syntax.Resource) (fields []manual.Field) {
	if stmt.Kind.Name.Binding == nil {
		fields = v.kindTopic(stmt.Kind.Name.Name).Fields
	}
	return slices.Concat(v.kindTopic(stmt.Verb).Fields, fields, v.kindTopic(commonTopic).Fields)
}

func (v *View) fields(stmt *syntax.Resource) (symbols []Symbol) {
	if component := componentOf(stmt.Kind); component != nil {
		symbols = v.params(component.Params)
	}
	return assigned(append(symbols, each(v.kindFields(stmt), ofField)...))
}

// builtinPrefix gives the built-in module that an expression may name, which is "" for std.
func builtinPrefix(e syntax.Expr) (module string, ok bool) {
	switch e := e.(type) {
	case *syntax.Ident:
		if e.Name == "std" {
			return "", true
		}
		return e.Name, e.Binding == nil && e.Name != ""
	case *syntax.Member:
		outer, ok := builtinPrefix(e.Of)
		return e.Name.Name, ok && outer == ""
	}
	return "", false
}

// members lists what can follow an expression and a dot.
func (v *View) members(of syntax.Expr) []Symbol {
	if alias, ok := of.(*syntax.Ident); ok {
		if symbols, imported := v.exported(alias, resolve.Values); imported {
			return symbols
		}
	}
	if module, ok := builtinPrefix(of); ok {
		return v.builtins(module)
	}
	switch t := required(v.survey.TypeOf(of)); {
	case t.Kind == types.RecordKind:
		return v.recordFields(t)
	case t.Kind == types.RefKind && v.Policy:
		return v.policyFields(t)
	case t.Kind == types.RefKind:
		return v.outputs(t)
	}
	return nil
}

// required takes nil for any.
func required(t *types.Type) *types.Type {
	switch {
	case t == nil:
		return types.Any
	case t.Kind == types.OptionalKind:
		return t.Elem
	}
	return t
}

func (v *View) recordFields(record *types.Type) []Symbol {
	symbols := each(record.Fields, ofTyped)
	switch origin := v.survey.Origin(record).(type) {
	case *syntax.RecordType:
		for i, param := range origin.Fields {
			symbols[i] = v.param(param, record.Fields[i].Type)
			symbols[i].Sort = Field
		}
	case *syntax.Record:
		for i, field := range origin.Fields {
			symbols[i].At, symbols[i].Doc = field.Name.Span, v.doc(field.Name)
		}
	}
	return symbols
}

// literalFields lists the fields that a record may be written with.
func (v *View) literalFields(literal *syntax.Record) []Symbol {
	if t := required(v.survey.TypeOf(literal)); t.Kind == types.RecordKind {
		return v.recordFields(t)
	}
	return nil
}

// outputs lists what can be read from a reference. A test can read the fields too.
func (v *View) outputs(ref *types.Type) (symbols []Symbol) {
	switch kind, component := v.survey.Referent(ref); {
	case component != nil:
		if symbols = each(outputsOf(component), v.describe); v.Test != nil {
			symbols = append(symbols, v.params(component.Params)...)
		}
	case kind != nil:
		topic := v.kindTopic(kind.Name)
		if symbols = each(topic.Outputs, ofField); v.Test != nil {
			symbols = append(symbols, each(topic.Fields, ofField)...)
		}
	}
	return symbols
}

func (v *View) policyFields(ref *types.Type) []Symbol {
	fields, kinds := v.survey.PolicyFields(ref)
	described := v.kindTopic(commonTopic).Fields
	if len(kinds) == 1 {
		described = slices.Concat(v.kindTopic(kinds[0].Name).Fields, described)
	}
	return each(slices.Sorted(maps.Keys(fields)), func(name string) Symbol {
		symbol := ofTyped(types.Field{Name: name, Type: fields[name]})
		if i := slices.IndexFunc(described, func(f manual.Field) bool { return f.Name == name }); i >= 0 {
			symbol.Doc = described[i].Doc
		}
		return symbol
	})
}
