package engine

import (
	"slices"
	"strconv"
	"strings"

	"tend/engine/resource"
	"tend/internal/value"
)

// shortestScrubbed keeps a secret such as "1" from garbling every message, and so giving itself away.
const shortestScrubbed = 4

func secretFields(fields value.Value) []string {
	if !fields.IsSecret() {
		return nil
	}
	var names []string
	for _, field := range fields.Entries() {
		if field.Value.IsSecret() {
			names = append(names, field.Key.Str())
		}
	}
	return names
}

// redactor takes a resource's secrets out of what its kind says. It backs up
// the kind's own care, which a tool's error message can defeat.
type redactor struct {
	fields  []string
	secrets []string
}

func (t *task) redactor() redactor {
	r := redactor{fields: t.env.Secrets}
	r.collect(t.spec.Fields)
	slices.SortFunc(r.secrets, func(a, b string) int { return len(b) - len(a) })
	return r
}

func (r *redactor) collect(v value.Value) {
	if !v.IsSecret() {
		return
	}
	for _, item := range v.Items() {
		r.collect(item)
	}
	for _, entry := range v.Entries() {
		r.collect(entry.Value)
	}
	text, _ := v.Text()
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); len(line) >= shortestScrubbed {
			quoted := strconv.Quote(line)
			r.secrets = append(r.secrets, line, quoted[1:len(quoted)-1])
		}
	}
}

func (r redactor) text(text string) string {
	for _, secret := range r.secrets {
		text = strings.ReplaceAll(text, secret, value.Redacted)
	}
	return text
}

func (r redactor) changes(changes []resource.Change) []resource.Change {
	if len(r.fields) == 0 {
		return changes
	}
	safe := make([]resource.Change, len(changes))
	for i, change := range changes {
		safe[i] = resource.Change{Field: change.Field, From: r.text(change.From), To: r.text(change.To)}
		if slices.Contains(r.fields, change.Field) {
			if safe[i].To = value.Redacted; change.From != "" {
				safe[i].From = value.Redacted
			}
		}
	}
	return safe
}
