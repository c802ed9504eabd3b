package engine

import (
	"slices"
	"strings"

	"tend/engine/resource"
	"tend/internal/value"
)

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
	return redactor{fields: t.env.Secrets, secrets: value.SecretTexts(t.spec.Fields)}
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
