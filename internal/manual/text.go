package manual

import (
	"fmt"
	"strings"

	"tend/internal/style"
)

const textWidth = 88

// Index gives a line for each topic, under its category.
func (all Topics) Index(s style.Style) string {
	width := 0
	for _, topic := range all {
		width = max(width, len(topic.Name))
	}
	var out strings.Builder
	for i, topic := range all {
		if i == 0 || topic.Category != all[i-1].Category {
			fmt.Fprintf(&out, "%s\n", s.Bold(strings.ToUpper(topic.Category)+"S"))
		}
		fmt.Fprintf(&out, "  %-*s  %s\n", width, topic.Name, topic.Summary())
	}
	out.WriteString("\nFor more: tend doc NAME\n")
	return out.String()
}

// Text gives the topics in full, for a terminal.
func (all Topics) Text(s style.Style) string {
	texts := make([]string, len(all))
	for i, topic := range all {
		var out strings.Builder
		fmt.Fprintf(&out, "%s\n\n%s", s.Bold(topic.Usage), wrap(topic.Doc, ""))
		writeFields(&out, s, "Fields", topic.Fields)
		writeFields(&out, s, "Outputs", topic.Outputs)
		if topic.Example != "" {
			fmt.Fprintf(&out, "\n%s\n  %s\n", s.Bold("Example"), strings.ReplaceAll(topic.Example, "\n", "\n  "))
		}
		texts[i] = out.String()
	}
	return strings.Join(texts, "\n")
}

func writeFields(out *strings.Builder, s style.Style, heading string, fields []Field) {
	if len(fields) > 0 {
		fmt.Fprintf(out, "\n%s\n", s.Bold(heading))
	}
	for _, field := range fields {
		fmt.Fprintf(out, "  %s %s\n%s", s.Accent(field.Name), s.Faint("("+field.terms()+")"), wrap(field.Doc, "      "))
	}
}

// wrap breaks the lines that are too long, and leaves the others as their author broke them.
func wrap(text, indent string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, " \n")
		for len(indent)+len(line) > textWidth+textWidth/4 || len(indent)+len(line) > textWidth && indent != "" {
			space := strings.LastIndexByte(line[:textWidth-len(indent)], ' ')
			if space <= 0 {
				break
			}
			out.WriteString(indent + line[:space] + "\n")
			line = line[space+1:]
		}
		out.WriteString(indent + line + "\n")
	}
	return out.String()
}
