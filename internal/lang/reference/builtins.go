// Package reference describes built-ins, and what a program defines, as topics of the manual.
package reference

import (
	"strings"

	"tend/internal/lang/builtin"
	"tend/internal/model/manual"
)

// Builtins describes each module, followed by its functions.
func Builtins(modules []builtin.Module) manual.Topics {
	topics := manual.Topics{{
		Name: "vars", Category: manual.Function, Usage: "vars: map[str, str]", Result: "map[str, str]",
		Doc: "The variables that `--var` gives.", Example: `vars["env"] ?? "test"`,
	}}
	for _, module := range modules {
		if module.Name != "" {
			topics = append(topics, manual.Topic{Name: module.Name, Category: manual.Module, Usage: "module " + module.Name, Doc: module.Doc})
		}
		for _, fn := range module.Funcs {
			topics = append(topics, function(module.Name, fn))
		}
	}
	return topics
}

func function(module string, fn *builtin.Func) manual.Topic {
	topic := manual.Topic{
		Name: strings.TrimPrefix(module+"."+fn.Name, "."), Category: manual.Function, Module: module,
		Doc: fn.Doc, Result: fn.Result.String(), Example: fn.Example, Gives: fn.Gives,
	}
	for _, param := range fn.Params {
		field := manual.Field{Name: param.Name, Type: param.Type.String(), Required: param.Default == nil && !param.Variadic}
		if param.Default != nil {
			field.Default = param.Default.String()
		}
		if param.Variadic {
			field.Type += "…"
		}
		topic.Fields = append(topic.Fields, field)
	}
	if topic.Usage = signature(topic); fn.Property {
		topic.Usage = topic.Name + ": " + topic.Result
	}
	return topic
}

func signature(topic manual.Topic) string {
	params := make([]string, len(topic.Fields))
	for i, field := range topic.Fields {
		if params[i] = field.Name + ": " + field.Type; field.Default != "" {
			params[i] += " = " + field.Default
		}
	}
	return topic.Name + "(" + strings.Join(params, ", ") + ") -> " + topic.Result
}
