package conformance

import (
	"fmt"
	"time"

	"tend/internal/model/value"
)

// Fields are a resource's fields as a program would give them. Each is a
// string, bool, int, float64, time.Duration, []string, Fields or value.Value.
type Fields map[string]any

// Secret gives a secret string, for use in Fields.
func Secret(text string) value.Value { return value.Str(text).Conceal() }

func (f Fields) record() value.Value {
	entries := make([]value.Entry, 0, len(f))
	for name, field := range f {
		entries = append(entries, value.Field(name, valueOf(field)))
	}
	return value.Record(entries...)
}

func valueOf(field any) value.Value {
	switch field := field.(type) {
	case string:
		return value.Str(field)
	case bool:
		return value.Bool(field)
	case int:
		return value.Int(int64(field))
	case float64:
		return value.Float(field)
	case time.Duration:
		return value.Duration(field)
	case []string:
		return value.Strs(field)
	case Fields:
		return field.record()
	case value.Value:
		return field
	}
	panic(fmt.Sprintf("the language has no value for a %T", field))
}

// secretsIn lists the secret strings in v.
func secretsIn(v value.Value) (secrets []string) {
	if v.IsSecret() && v.Str() != "" {
		return []string{v.Str()}
	}
	for _, item := range v.Items() {
		secrets = append(secrets, secretsIn(item)...)
	}
	for _, entry := range v.Entries() {
		secrets = append(secrets, secretsIn(entry.Value)...)
	}
	return secrets
}
