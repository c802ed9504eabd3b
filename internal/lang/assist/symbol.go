package assist

import (
	"slices"
	"strings"

	"tend/internal/lang/check"
	"tend/internal/lang/reference"
	"tend/internal/lang/resolve"
	"tend/internal/lang/syntax"
	"tend/internal/model/diag"
	"tend/internal/model/manual"
	"tend/internal/model/types"
)

// Sort tells what a Symbol is.
type Sort uint8

// The sorts of symbol.
const (
	Variable Sort = iota
	Function
	Module
	Kind
	Type
	Field
	Keyword
	Choice
	Resource
	File
)

// Symbol is something that a program can name.
type Symbol struct {
	Name string
	Sort Sort
	// Usage is one line, with the type. Doc is Markdown.
	Usage, Doc string
	// Suffix is inserted after a name that is completed.
	Suffix string
	// At is zero for what is built in.
	At diag.Span
	// Params are those of a function.
	Params []Symbol

	// topic is set for what the manual describes.
	topic func() manual.Topic
}

// Markdown describes the symbol in full.
func (s Symbol) Markdown() string {
	if s.topic != nil {
		return manual.Topics{s.topic()}.Markdown()
	}
	return strings.TrimSpace("```tend\n" + s.Usage + "\n```\n\n" + s.Doc)
}

func each[T any](all []T, describe func(T) Symbol) []Symbol {
	symbols := make([]Symbol, len(all))
	for i, one := range all {
		symbols[i] = describe(one)
	}
	return symbols
}

func words(sort Sort, names ...string) []Symbol {
	return each(names, func(name string) Symbol { return Symbol{Name: name, Sort: sort, Usage: name} })
}

// assigned makes the symbols complete to `name = `.
func assigned(fields []Symbol) []Symbol {
	return each(fields, func(s Symbol) Symbol {
		s.Sort, s.Suffix = Field, " = "
		return s
	})
}

func startOf(path string) diag.Span { return diag.Span{File: &diag.File{Name: path}} }

func ofTopic(topic manual.Topic) Symbol {
	s := Symbol{Name: strings.TrimPrefix(topic.Name, topic.Module+"."), Usage: topic.Usage, Doc: topic.Doc, topic: func() manual.Topic { return topic }}
	switch {
	case topic.Category == manual.Kind:
		s.Sort = Kind
	case topic.Category == manual.Module:
		s.Sort, s.topic = Module, nil
	case strings.HasPrefix(topic.Usage, topic.Name+"("):
		s.Sort, s.Params = Function, each(topic.Fields, ofField)
	}
	return s
}

func ofField(field manual.Field) Symbol {
	s := Symbol{Name: field.Name, Sort: Field, Usage: field.Name + ": " + field.Type, Doc: field.Doc}
	if field.Default != "" {
		s.Usage += " = " + field.Default
	}
	if len(field.Enum) > 0 {
		s.Doc += "\n\nOne of `\"" + strings.Join(field.Enum, "\"`, `\"") + "\"`."
	}
	return s
}

func ofTyped(field types.Field) Symbol {
	return Symbol{Name: field.Name, Sort: Field, Usage: strings.TrimPrefix(field.Name+": "+check.Show(field.Type), ": ")}
}

func (v *View) doc(node syntax.Node) string {
	if file := v.files[node.Where().File]; file != nil {
		return reference.Doc(file, node)
	}
	return ""
}

// describe takes a name that is bound.
func (v *View) describe(name *syntax.Ident) Symbol {
	name = name.Binding.Name
	t := v.survey.TypeOfName(name)
	s := Symbol{Name: name.Name, Usage: name.Name + ": " + check.Show(t), At: name.Span}
	if t != nil && t.Kind == types.FuncKind {
		s.Sort, s.Params = Function, each(t.Fields, ofTyped)
		s.Usage = signature(s, t)
	}
	switch node := name.Binding.Node.(type) {
	case *syntax.Let:
		if _, plain := node.Value.(*syntax.Literal); plain {
			s.Usage += " = " + reference.Spelling(node.Value)
		}
		s.Doc = v.doc(node)
	case *syntax.Param:
		s = v.param(node, t)
	case *syntax.Func:
		if s.Doc = v.doc(node); s.Sort == Function {
			s.Params = v.params(node.Lambda.Params)
			s.Usage = "fn " + signature(s, t)
		}
	case *syntax.TypeDef:
		s.Sort, s.Usage, s.Doc = Type, syntax.Text(node), v.doc(node)
	case *syntax.Import:
		s.Sort, s.Usage = Module, syntax.Text(node)
		if module := v.Resolved.Imports[node]; module != nil {
			s.At = startOf(module.Path)
		}
	case *syntax.Component:
		if name != node.Name {
			s.Doc = "The name of this instance."
			break
		}
		return v.component(node)
	}
	return s
}

func signature(function Symbol, t *types.Type) string {
	params := make([]string, len(function.Params))
	for i, param := range function.Params {
		params[i] = param.Usage
	}
	return function.Name + "(" + strings.Join(params, ", ") + ") -> " + check.Show(t.Elem)
}

func (v *View) field(param *syntax.Param, t *types.Type) manual.Field {
	field := manual.Field{Name: param.Name.Name, Type: check.Show(t), Doc: v.doc(param), Required: t == nil || t.Kind != types.OptionalKind}
	if param.Default != nil {
		field.Default, field.Required = reference.Spelling(param.Default), false
	}
	return field
}

func (v *View) param(param *syntax.Param, t *types.Type) Symbol {
	s := ofField(v.field(param, t))
	s.Sort, s.At = Variable, param.Name.Span
	return s
}

func (v *View) params(params []*syntax.Param) []Symbol {
	return each(params, func(param *syntax.Param) Symbol { return v.param(param, v.survey.TypeOfName(param.Name)) })
}

func outputsOf(component *syntax.Component) (outputs []*syntax.Ident) {
	for _, stmt := range component.Body.Stmts {
		if let, ok := stmt.(*syntax.Let); ok && let.Output && let.Name.Binding != nil {
			outputs = append(outputs, let.Name)
		}
	}
	return outputs
}

func (v *View) component(node *syntax.Component) Symbol {
	s := Symbol{Name: node.Name.Name, Sort: Kind, Usage: node.Name.Name + ` "NAME" { … }`, Doc: v.doc(node), At: node.Name.Span}
	s.topic = func() manual.Topic {
		topic := manual.Topic{Name: s.Name, Category: manual.Component, Usage: s.Usage, Doc: s.Doc}
		for _, param := range node.Params {
			topic.Fields = append(topic.Fields, v.field(param, v.survey.TypeOfName(param.Name)))
		}
		for _, output := range outputsOf(node) {
			topic.Outputs = append(topic.Outputs, manual.Field{Name: output.Name, Type: check.Show(v.survey.TypeOfName(output)), Doc: v.doc(output.Binding.Node)})
		}
		return topic
	}
	return s
}

// defined describes what some statements define in one namespace.
func (v *View) defined(stmts []syntax.Stmt, space resolve.Namespace) []Symbol {
	var names []*syntax.Ident
	for _, stmt := range stmts {
		if name, in := definitionOf(stmt); name != nil && in == space && name.Binding != nil {
			names = append(names, name)
		}
	}
	return each(names, v.describe)
}

// definitionOf gives nil for a statement that defines no name that its block can use.
func definitionOf(stmt syntax.Stmt) (*syntax.Ident, resolve.Namespace) {
	switch stmt := stmt.(type) {
	case *syntax.Let:
		if !stmt.Output {
			return stmt.Name, resolve.Values
		}
	case *syntax.Func:
		return stmt.Name, resolve.Values
	case *syntax.TypeDef:
		return stmt.Name, resolve.Types
	case *syntax.Component:
		return stmt.Name, resolve.Kinds
	}
	return nil, resolve.Values
}

func (v *View) kindTopic(name string) manual.Topic {
	if i := slices.IndexFunc(v.kindTopics(), func(t manual.Topic) bool { return t.Name == name }); i >= 0 {
		return v.kindTopics()[i]
	}
	return manual.Topic{}
}
