package reference

import (
	"slices"
	"strings"

	"tend/internal/lang/resolve"
	"tend/internal/lang/syntax"
	"tend/internal/model/manual"
	"tend/internal/model/types"
)

// TypeOf gives the type of a defined name.
type TypeOf func(*syntax.Ident) *types.Type

// Program describes the components, functions and types of a checked program.
// Those of an imported file have the prefix by which it is imported.
func Program(program *resolve.Program, typeOf TypeOf) manual.Topics {
	var topics manual.Topics
	prefixes := map[*resolve.Module]string{program.Entry: ""}
	for _, module := range slices.Backward(program.Modules) {
		d := describer{module.File, typeOf}
		for _, stmt := range module.File.Body.Stmts {
			if stmt, ok := stmt.(*syntax.Import); ok && prefixes[program.Imports[stmt]] == "" {
				prefixes[program.Imports[stmt]] = resolve.Alias(stmt).Name + "."
			}
			if topic, ok := d.definition(prefixes[module], stmt); ok {
				topic.Doc, topic.Source = module.File.Doc(stmt), new(stmt.Where().Position())
				topics = append(topics, topic)
			}
		}
	}
	slices.SortStableFunc(topics, func(a, b manual.Topic) int { return strings.Compare(a.Category+" "+a.Name, b.Category+" "+b.Name) })
	return topics
}

type describer struct {
	file   *syntax.File
	typeOf TypeOf
}

func (d describer) definition(prefix string, stmt syntax.Stmt) (topic manual.Topic, ok bool) {
	switch stmt := stmt.(type) {
	case *syntax.Component:
		topic = manual.Topic{Name: prefix + stmt.Name.Name, Category: manual.Component, Fields: d.params(stmt.Params), Outputs: d.outputs(stmt)}
		topic.Usage = topic.Name + ` "NAME" { … }`
	case *syntax.Func:
		topic = manual.Topic{Name: prefix + stmt.Name.Name, Category: manual.Function, Fields: d.params(stmt.Lambda.Params)}
		topic.Result = d.typeOf(stmt.Name).Elem.String()
		topic.Usage = signature(topic)
	case *syntax.TypeDef:
		topic = manual.Topic{Name: prefix + stmt.Name.Name, Category: manual.Type}
		topic.Usage = "type " + topic.Name + " = " + d.spelling(stmt.Type)
		if record, isRecord := stmt.Type.(*syntax.RecordType); isRecord {
			topic.Usage, topic.Fields = "type "+topic.Name+" = { … }", d.params(record.Fields)
			for i, field := range d.typeOf(stmt.Name).Fields {
				topic.Fields[i].Type, topic.Fields[i].Required = field.Type.String(), !field.Optional
			}
		}
	default:
		return topic, false
	}
	return topic, true
}

func (d describer) params(params []*syntax.Param) (fields []manual.Field) {
	for _, param := range params {
		field := manual.Field{Name: param.Name.Name, Doc: d.doc(param)}
		if t := d.typeOf(param.Name); t != nil {
			field.Type, field.Required = t.String(), param.Default == nil && t.Kind != types.OptionalKind
		}
		if param.Default != nil {
			field.Default = d.spelling(param.Default)
		}
		fields = append(fields, field)
	}
	return fields
}

func (d describer) outputs(component *syntax.Component) (fields []manual.Field) {
	for _, stmt := range component.Body.Stmts {
		if let, ok := stmt.(*syntax.Let); ok && let.Output {
			fields = append(fields, manual.Field{Name: let.Name.Name, Type: d.typeOf(let.Name).String(), Doc: d.doc(let)})
		}
	}
	return fields
}

// doc gives the comment above a node, or else the one after it if it has its line to itself.
func (d describer) doc(node syntax.Node) string {
	if above := d.file.Doc(node); above != "" {
		return above
	}
	text, at := d.file.Source.Text, node.Where()
	before := text[strings.LastIndexByte(text[:at.Start], '\n')+1 : at.Start]
	after, _, _ := strings.Cut(text[at.End:], "\n")
	if comment, found := strings.CutPrefix(strings.TrimLeft(after, ", \t"), "#"); found && strings.TrimSpace(before) == "" {
		return strings.TrimSpace(comment)
	}
	return ""
}

// spelling gives a node as it is written, or its first line if it takes several.
func (d describer) spelling(node syntax.Node) string {
	text, _, cut := strings.Cut(syntax.Text(node), "\n")
	if cut {
		return text + "…" + syntax.Text(node)[len(syntax.Text(node))-1:]
	}
	return text
}
