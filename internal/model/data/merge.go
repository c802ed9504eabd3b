package data

import (
	"slices"

	"tend/internal/model/value"
)

// IsKeyed reports whether v is a map or a record.
func IsKeyed(v value.Value) bool { return v.Kind() == value.MapKind || v.Kind() == value.RecordKind }

// Merge lays over on top of base: maps and records merge key by key, and
// anything else is replaced. If joinLists is set, it merges two lists instead.
// Every part keeps its origin and its secrecy.
func Merge(base, over value.Value, joinLists func(base, over []value.Value) []value.Value) value.Value {
	if joinLists != nil && base.Kind() == value.ListKind && over.Kind() == value.ListKind {
		return value.List(joinLists(base.Items(), over.Items())...).WithOrigin(over.Origin())
	}
	if !IsKeyed(base) || !IsKeyed(over) {
		return over
	}
	entries := slices.Grow(slices.Clone(base.Entries()), over.Len())
	for _, entry := range over.Entries() {
		if earlier, found := base.Get(entry.Key); found {
			entry.Value = Merge(earlier, entry.Value, joinLists)
		}
		entries = append(entries, entry)
	}
	merged := value.Map
	if base.Kind() == value.RecordKind && over.Kind() == value.RecordKind {
		merged = value.Record
	}
	if over.Origin() == nil {
		return merged(entries...).WithOrigin(base.Origin())
	}
	return merged(entries...).WithOrigin(over.Origin())
}

// WithoutNulls drops the keys whose value is null from a decoded map, and from the maps in it. Lists stay as they are.
func WithoutNulls(v value.Value) value.Value {
	if v.Kind() != value.MapKind {
		return v
	}
	entries := make([]value.Entry, 0, v.Len())
	for _, entry := range v.Entries() {
		if !entry.Value.IsNull() {
			entries = append(entries, value.Entry{Key: entry.Key, Value: WithoutNulls(entry.Value)})
		}
	}
	return value.Map(entries...).WithOrigin(v.Origin())
}
