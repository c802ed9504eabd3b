package manual

import (
	"fmt"
	"slices"
	"strings"
)

// Markdown gives the topics in full. A function comes under the heading of its module.
func (all Topics) Markdown() string {
	var parts []string
	if overview := all.Overview(); len(overview) > 1 {
		parts = append(parts, overview.contents())
	}
	for _, topic := range all {
		parts = append(parts, topic.markdown()...)
		if topic.Category == Module {
			parts = append(parts, all.members(topic).links())
		}
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n") + "\n"
}

func (t Topic) markdown() []string {
	heading, language := "## ", "tend"
	if t.Module != "" {
		heading = "### "
	}
	if t.Category == Module {
		return []string{heading + t.Name, t.Doc}
	}
	parts := []string{heading + t.Name, "`" + t.Usage + "`", t.Doc, table(t.fieldHeading(), t.Fields), table("Output", t.Outputs)}
	if t.Category != Kind {
		language = "text" // It is an expression, not a program.
	}
	if t.Example != "" {
		parts = append(parts, fmt.Sprintf("```%s\n%s\n```", language, t.example()))
	}
	if t.Source != nil {
		parts = append(parts, fmt.Sprintf("Defined in `%s`.", t.Source.File))
	}
	return parts
}

func (t Topic) link() string {
	return fmt.Sprintf("[`%s`](#%s)", t.Name, strings.ToLower(strings.ReplaceAll(t.Name, ".", "")))
}

func (all Topics) links() string {
	links := make([]string, len(all))
	for i, topic := range all {
		links[i] = topic.link()
	}
	return strings.Join(links, ", ")
}

func (all Topics) contents() string {
	rows := []string{"| Name | Summary |", "|---|---|"}
	for _, topic := range all {
		rows = append(rows, row(topic.link(), topic.Summary()))
	}
	return strings.Join(rows, "\n")
}

func table(heading string, fields []Field) string {
	if heading == "" || len(fields) == 0 {
		return ""
	}
	rows := []string{row(heading, "Type", "Meaning"), "|---|---|---|"}
	for _, field := range fields {
		rows = append(rows, row("`"+field.Name+"`", field.terms(), field.Doc))
	}
	return strings.Join(rows, "\n")
}

func row(cells ...string) string {
	escape := strings.NewReplacer("|", `\|`, "\n", " ")
	for i, cell := range cells {
		cells[i] = escape.Replace(cell)
	}
	return "| " + strings.Join(cells, " | ") + " |"
}
