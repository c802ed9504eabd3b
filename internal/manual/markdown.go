package manual

import (
	"fmt"
	"strings"
)

// Markdown gives the topics in full.
func (all Topics) Markdown() string {
	texts := make([]string, len(all))
	for i, topic := range all {
		var out strings.Builder
		fmt.Fprintf(&out, "## %s\n\n`%s`\n\n%s\n", topic.Name, topic.Usage, topic.Doc)
		writeTable(&out, "Field", topic.Fields)
		writeTable(&out, "Output", topic.Outputs)
		if topic.Example != "" {
			fmt.Fprintf(&out, "\n```tend\n%s\n```\n", topic.Example)
		}
		texts[i] = out.String()
	}
	return strings.Join(texts, "\n")
}

func writeTable(out *strings.Builder, heading string, fields []Field) {
	if len(fields) > 0 {
		fmt.Fprintf(out, "\n| %s | Type | Meaning |\n|---|---|---|\n", heading)
	}
	cell := strings.NewReplacer("|", `\|`, "\n", " ")
	for _, field := range fields {
		fmt.Fprintf(out, "| `%s` | %s | %s |\n", field.Name, cell.Replace(field.terms()), cell.Replace(field.Doc))
	}
}
