package engine

import (
	"slices"
	"sync"

	"tend/internal/model/desired"
	"tend/internal/model/value"
	"tend/resource"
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
	engine  *Engine
}

func (t *task) redactor() redactor {
	return redactor{fields: t.env.Secrets, secrets: value.SecretTexts(t.spec.Fields), engine: t.engine}
}

// text is for an error, which may quote the secrets of other resources too.
func (r redactor) text(text string) string {
	secrets := slices.Concat(r.secrets, r.engine.secrets.texts())
	// A program that refuses a password may quote it without the rest of its line.
	if read := r.engine.config.Secrets; read != nil {
		secrets = append(secrets, foreignTexts(read())...)
	}
	return value.Scrub(text, secrets)
}

func (r redactor) changes(changes []resource.Change) []resource.Change {
	if len(r.fields) == 0 {
		return changes
	}
	safe := make([]resource.Change, len(changes))
	for i, change := range changes {
		safe[i] = resource.Change{Field: change.Field, From: value.Scrub(change.From, r.secrets), To: value.Scrub(change.To, r.secrets)}
		if slices.Contains(r.fields, change.Field) {
			if safe[i].To = value.Redacted; change.From != "" {
				safe[i].From = value.Redacted
			}
		}
	}
	return safe
}

// shortestForeign keeps the commonplace lines of a file that holds a secret from garbling other resources' errors.
const shortestForeign = 8

func foreignTexts(secrets []value.Value) []string {
	return slices.DeleteFunc(value.SecretTexts(secrets...), func(text string) bool { return len(text) < shortestForeign })
}

// secretIndex knows all resources' secrets, since a program that refuses its configuration
// quotes a line that another resource wrote. Workers read it while the driver changes it.
type secretIndex struct {
	mu    sync.Mutex
	specs map[*desired.Spec]struct{}
	// known is nil until it is asked for after a change.
	known []string
}

func hasSecret(spec *desired.Spec) bool { return spec != nil && spec.Fields.IsSecret() }

// replace takes the secrets of fresh in place of those of old. Either may be nil.
func (index *secretIndex) replace(old, fresh *desired.Spec) {
	if !hasSecret(old) && !hasSecret(fresh) {
		return
	}
	index.mu.Lock()
	defer index.mu.Unlock()
	if index.known = nil; index.specs == nil {
		index.specs = map[*desired.Spec]struct{}{}
	}
	if delete(index.specs, old); hasSecret(fresh) {
		index.specs[fresh] = struct{}{}
	}
}

func (index *secretIndex) texts() []string {
	index.mu.Lock()
	defer index.mu.Unlock()
	if index.known == nil {
		var fields []value.Value
		for spec := range index.specs {
			fields = append(fields, spec.Fields)
		}
		index.known = foreignTexts(fields)
	}
	return index.known
}
