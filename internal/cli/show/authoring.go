package show

import (
	"cmp"
	"fmt"
	"strings"

	"tend/internal/base/style"
	"tend/internal/cli/puppet"
	"tend/internal/lang"
)

// Modules has a line for each.
func Modules(s style.Style, modules []lang.Module) string {
	if len(modules) == 0 {
		return "no modules\n"
	}
	var out strings.Builder
	for _, m := range modules {
		out.WriteString(moduleLine(s, m) + "\n")
	}
	return out.String()
}

func moduleLine(s style.Style, m lang.Module) string {
	if m.Fault != "" {
		return fmt.Sprintf("%s %.12s %s", s.Bad("broken "), m.Commit, style.Printable(m.Fault))
	}
	line := fmt.Sprintf("%s %.12s %s", s.Good(fmt.Sprintf("%-7s", cmp.Or(m.Action, "ok"))), m.Commit, style.Printable(m.String()))
	if m.Was != "" {
		line += s.Faint(fmt.Sprintf(" (was %.12s)", m.Was))
	}
	return line
}

// ImportNotes gives each note once, with the resources that it is about. What was left out comes last, where it is seen.
func ImportNotes(result *puppet.Result, s style.Style) string {
	var out, leftOut strings.Builder
	var messages []string
	subjects := map[string][]string{}
	for _, note := range result.Notes {
		subject := note.Resource
		if note.Place != "" {
			subject += " (" + note.Place + ")"
		}
		if note.Untranslated {
			fmt.Fprintf(&leftOut, "%s %s: %s\n", s.Bad("not translated:"), subject, note.Message)
			continue
		}
		if subjects[note.Message] == nil {
			messages = append(messages, note.Message)
		}
		subjects[note.Message] = append(subjects[note.Message], subject)
	}
	for _, message := range messages {
		fmt.Fprintf(&out, "note: %s\n  %s\n", message, strings.Join(subjects[message], "\n  "))
	}
	return fmt.Sprintf("%s%s%d translated, %d not translated\n", &out, &leftOut, result.Translated, result.Untranslated)
}
