// Package manual is the reference that `tend doc` prints, made from the schemas and sources themselves.
package manual

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"tend/internal/model/diag"
	"tend/internal/model/posted"
	"tend/internal/model/schema"
)

// The categories of topic.
const (
	Kind      = "kind"
	Module    = "module"
	Function  = "function"
	Component = "component"
	Type      = "type"
)

// Topic describes one thing that a program can use.
type Topic struct {
	Name     string `json:"name"`
	Category string `json:"category"`
	// Module is set for a function of a built-in module, and Source for what a program defines.
	Module string         `json:"module,omitempty"`
	Source *diag.Position `json:"source,omitempty"`
	// Usage shows how it is written.
	Usage   string  `json:"usage"`
	Doc     string  `json:"doc"`
	Fields  []Field `json:"fields,omitempty"`
	Outputs []Field `json:"outputs,omitempty"`
	// Result is the type that a function gives.
	Result  string `json:"result,omitempty"`
	Example string `json:"example,omitempty"`
	// Gives, unless empty, is an expression that equals a function's Example.
	Gives string `json:"gives,omitempty"`
}

// Field describes a field, a parameter or an output.
type Field struct {
	Name     string   `json:"name"`
	Type     string   `json:"type"`
	Required bool     `json:"required,omitempty"`
	Default  string   `json:"default,omitempty"`
	Enum     []string `json:"enum,omitempty"`
	Doc      string   `json:"doc"`
}

// Topics is a part of the manual.
type Topics []Topic

func (all Topics) where(keep func(Topic) bool) Topics {
	return slices.DeleteFunc(append(Topics{}, all...), func(t Topic) bool { return !keep(t) })
}

// Of gives the topics of one category. Functions come with their modules.
func (all Topics) Of(category string) Topics {
	return all.where(func(t Topic) bool { return t.Category == category || t.Category == Module && category == Function })
}

// Overview leaves out the functions for which their module stands.
func (all Topics) Overview() Topics { return all.where(func(t Topic) bool { return t.Module == "" }) }

// Named gives the topics of one name, a module with its functions. If there are none, the name may lack its prefix.
func (all Topics) Named(name string) (Topics, error) {
	name = strings.TrimPrefix(name, "std.")
	found := all.where(func(t Topic) bool { return t.Name == name || t.Module == name })
	if len(found) == 0 {
		found = all.where(func(t Topic) bool { return strings.HasSuffix(t.Name, "."+name) })
	}
	if len(found) > 0 {
		return found, nil
	}
	names := make([]string, len(all))
	for i, topic := range all {
		names[i] = topic.Name
	}
	unknown := diag.Diagnostic{Message: fmt.Sprintf("nothing is named %q", name), Hint: diag.DidYouMean(name, names)}
	if ours := schema.ForeignKind(name); slices.Contains(names, ours) {
		unknown.Hint = fmt.Sprintf("did you mean %q?", ours)
	}
	return nil, fmt.Errorf("%s; `tend doc` lists all there is", unknown)
}

// Summary gives the first sentence of the topic's doc.
func (t Topic) Summary() string {
	paragraph, _, _ := strings.Cut(t.Doc, "\n\n")
	sentence, _, _ := strings.Cut(strings.Join(strings.Fields(paragraph), " "), ". ")
	return strings.TrimSuffix(sentence, ".")
}

// Kinds describes each kind, and the fields that they all have.
func Kinds(kinds *schema.Set) Topics {
	topics := Topics{commonTopic(kinds), collectTopic()}
	for _, kind := range kinds.Kinds() {
		if kind.Name == posted.ExportKind {
			topics = append(topics, exportTopic(kind))
		} else {
			topics = append(topics, kindTopic(kind))
		}
	}
	return topics
}

// Plugged describes the kinds that come from plugins.
func Plugged(kinds *schema.Set) (topics Topics) {
	for _, kind := range kinds.Kinds() {
		if kind.IsPlugged() {
			topics = append(topics, kindTopic(kind))
		}
	}
	return topics
}

func kindTopic(kind *schema.Kind) Topic {
	abilities := strings.TrimSpace("The name is its " + kind.Identity.Name + ". " + kind.Identity.Doc)
	if kind.Refreshable {
		abilities += " It acts on refreshes."
	}
	if !kind.Undoable {
		abilities += " It has nothing to undo, so `on_remove` has no effect."
	}
	if kind.IsPlugged() {
		abilities += " It comes from the plugin `" + filepath.Base(kind.Plugin.Path) + "`."
	}
	return Topic{
		Name: kind.Name, Category: Kind, Usage: fmt.Sprintf("%s %q { … }", kind.Name, strings.ToUpper(kind.Identity.Name)),
		Doc: strings.TrimSpace(kind.Doc) + "\n\n" + abilities + collecting(kind), Example: strings.TrimSpace(kind.Example),
		Fields: fieldsOf(kind.Struct), Outputs: fieldsOf(kind.OutputFields),
	}
}

func commonTopic(kinds *schema.Set) Topic {
	const references = "ref or list[ref]"
	edges := []Field{
		{Name: "after", Type: references, Doc: "Run after these."},
		{Name: "before", Type: references, Doc: "Run before these."},
		{Name: "notify", Type: references, Doc: "Run before these, and refresh them after a change."},
		{Name: "subscribe", Type: references, Doc: "Run after these, and be refreshed when one changes."},
	}
	return Topic{
		Name: "common", Category: Kind, Usage: `KIND "NAME" { … }`,
		Doc:    "The fields that every resource has. On a component they apply to all inside it, unless it has a parameter of the same name.",
		Fields: append(edges, fieldsOf(kinds.Common)...),
	}
}

func fieldsOf(described *schema.Struct) []Field {
	if described == nil {
		return nil
	}
	var fields []Field
	for _, f := range described.Fields {
		fields = append(fields, Field{Name: f.Name, Type: f.Type.String(), Required: f.Required, Default: f.Default, Enum: f.Enum, Doc: f.Doc})
	}
	return fields
}

// fieldHeading says what the topic's fields are, or is empty if its Usage has said all about them.
func (t Topic) fieldHeading() string {
	switch {
	case t.Category == Kind || t.Category == Type:
		return "Field"
	case t.Category == Component || slices.ContainsFunc(t.Fields, func(f Field) bool { return f.Doc != "" }):
		return "Parameter"
	}
	return ""
}

// example gives the example, with what it comes to.
func (t Topic) example() string {
	if t.Gives == "" {
		return t.Example
	}
	return t.Example + "\n# gives " + t.Gives
}

// terms says what a field takes.
func (f Field) terms() string {
	terms := f.Type
	if len(f.Enum) > 0 {
		terms = `"` + strings.Join(f.Enum, `", "`) + `"`
	}
	switch {
	case f.Required:
		terms += "; required"
	case f.Default != "":
		terms += "; default " + f.Default
	}
	return terms
}
