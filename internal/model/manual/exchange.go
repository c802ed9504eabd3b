package manual

import (
	"fmt"
	"slices"
	"strings"

	"tend/internal/model/confine"
	"tend/internal/model/posted"
	"tend/internal/model/schema"
)

// exportTopic describes the statement, since nobody declares the kind itself.
func exportTopic(kind *schema.Kind) Topic {
	return Topic{
		Name: kind.Name, Category: Kind, Usage: `export KIND "NAME" { … }`, Doc: kind.Doc, Example: kind.Example,
		Fields: slices.DeleteFunc(fieldsOf(kind.Struct), func(f Field) bool { return f.Name == posted.BodyField }),
	}
}

func collectTopic() Topic {
	const words = "str or list[str]"
	return Topic{
		Name: "collect", Category: Kind, Usage: `collect KIND "PATTERN" { … }`,
		Doc: "Declares the resources that nodes export, where their names match a pattern.\n\n" +
			"Any field of the kind overrides the exporter's, and edges and common fields apply to each resource. " +
			"An export that sets a field which is not harmless for its kind is refused. " +
			"One that vanishes is undone: `on_remove` is `\"undo\"` unless it is set.",
		Example: `collect file "/etc/haproxy/backends/*" { tagged = "web", labels = {role = "web"} }`,
		Fields: []Field{
			{Name: "tagged", Type: words, Doc: "Take only the exports that have all these tags."},
			{Name: "labels", Type: "map[str, str]", Doc: "Take only the exports of nodes that were admitted with all these labels."},
			{Name: "allow", Type: words, Doc: "What else an exporter may set: fields of the kind, before, notify, subscribe, and setuid for such modes."},
		},
	}
}

// collecting says what a collector of the kind accepts, where that is anything.
func collecting(kind *schema.Kind) (text string) {
	rule := confine.Rules()[kind.Name]
	if rule.Target != "" {
		text = fmt.Sprintf(" A collector must fix its `%s`.", rule.Target)
	}
	if rule.Harmless != nil {
		text += fmt.Sprintf(" An export may set `%s` without being allowed to.", strings.Join(rule.Harmless, "` and `"))
	}
	return text
}
