package manual

import (
	"fmt"
	"slices"
	"strings"

	"tend/internal/base/style"
)

const textWidth = 88

// Index gives a line for each topic, under its category.
func (all Topics) Index(s style.Style) string {
	var out strings.Builder
	for _, category := range []string{Kind, Module, Function, Component, Type} {
		if topics := all.where(func(t Topic) bool { return t.Category == category }); len(topics) > 0 {
			fmt.Fprintf(&out, "%s\n%s\n", s.Bold(strings.ToUpper(category)+"S"), topics.summaries())
		}
	}
	return out.String() + "For more: tend doc NAME\n"
}

func (all Topics) summaries() string {
	width := 0
	for _, topic := range all {
		width = max(width, len(topic.Name))
	}
	var out strings.Builder
	for _, topic := range all {
		line := fmt.Sprintf("  %-*s  %s", width, topic.Name, style.Printable(topic.Summary()))
		out.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return out.String()
}

func (all Topics) members(module Topic) Topics {
	return all.where(func(t Topic) bool { return t.Module == module.Name })
}

// Text gives the topics in full, for a terminal. A module only lists its functions.
func (all Topics) Text(s style.Style) string {
	var texts []string
	for _, topic := range all {
		switch listed := slices.ContainsFunc(all, func(t Topic) bool { return t.Category == Module && t.Name == topic.Module }); {
		case topic.Category == Module:
			texts = append(texts, topic.text(s), all.members(topic).summaries(), "For more: tend doc "+topic.Name+".NAME\n")
		case !listed:
			texts = append(texts, topic.text(s))
		}
	}
	return strings.Join(texts, "\n")
}

func (t Topic) text(s style.Style) string {
	var out strings.Builder
	fmt.Fprintln(&out, s.Bold(style.Printable(t.Usage)))
	if t.Doc != "" {
		fmt.Fprintf(&out, "\n%s", wrap(t.Doc, ""))
	}
	writeFields(&out, s, t.fieldHeading(), t.Fields)
	writeFields(&out, s, "Output", t.Outputs)
	if t.Example != "" {
		fmt.Fprintf(&out, "\n%s\n  %s\n", s.Bold("Example"), strings.ReplaceAll(t.example(), "\n", "\n  "))
	}
	if t.Source != nil {
		fmt.Fprintf(&out, "\n%s\n", s.Faint("Defined at "+style.Printable(t.Source.String())))
	}
	return out.String()
}

func writeFields(out *strings.Builder, s style.Style, heading string, fields []Field) {
	if heading == "" || len(fields) == 0 {
		return
	}
	fmt.Fprintf(out, "\n%s\n", s.Bold(heading+"s"))
	for _, field := range fields {
		fmt.Fprintf(out, "  %s %s\n%s", s.Accent(field.Name), s.Faint("("+style.Printable(field.terms())+")"), wrap(field.Doc, "      "))
	}
}

// wrap breaks the lines that are too long, and leaves the others as their author broke them.
func wrap(text, indent string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		line = style.Printable(strings.TrimRight(line, " \n"))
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
