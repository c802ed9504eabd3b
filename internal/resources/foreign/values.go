package foreign

import (
	"slices"

	"tend/internal/model/data"
	"tend/internal/model/value"
	"tend/resource"
)

// decoded gives a field's data, which is null while it is unset.
func decoded(field resource.Data) value.Value {
	v, _ := data.JSON.Decode("", field.JSON) // It fails only while it is unset.
	return v
}

// encoded is for what was decoded from JSON or YAML.
func encoded(v value.Value) string {
	text, _ := data.JSON.Encode(v)
	return text
}

func validateKeyed(name string, field resource.Data) error {
	if v := decoded(field); !v.IsNull() && !data.IsKeyed(v) {
		return resource.Invalid(name, "must be a record or a map")
	}
	return nil
}

// at gives the value under some keys, or null.
func at(v value.Value, keys ...string) value.Value {
	for _, key := range keys {
		v, _ = v.Field(key)
	}
	return v
}

// without gives the entries of v, less some.
func without(v value.Value, keys ...string) []value.Entry {
	return slices.DeleteFunc(slices.Clone(v.Entries()), func(e value.Entry) bool { return slices.Contains(keys, e.Key.Str()) })
}

// plain gives a scalar as it is, and anything else as JSON.
func plain(v value.Value) string {
	if v.IsNull() {
		return ""
	}
	if text, isScalar := v.Text(); isScalar {
		return text
	}
	return encoded(v)
}
