package posted

import (
	"fmt"
	"strings"

	"tend/internal/model/value"
)

// Share gives the body of a share's notice, from its value as JSON.
func Share(json string) string { return fmt.Sprintf(`{"value":%s,"version":%d}`, json, version) }

// Shared reads the body of a node's share. One that cannot be read is null, so
// that it hides no other node's; its origin says why wherever it is used.
func Shared(name, node string, body []byte) value.Value {
	whole, err := open(body, "value")
	if err != nil {
		return value.Null().WithOrigin(&value.Origin{File: fmt.Sprintf("%s, which cannot be read: %v", shareOf(name, node), err)})
	}
	v, _ := whole.Field("value")
	return Attributed(name, node, v)
}

// Attributed has every part of a shared value name the node that it came from.
func Attributed(name, node string, v value.Value) value.Value {
	return attribute(v, shareOf(name, node), "")
}

func shareOf(name, node string) string { return fmt.Sprintf("share %q of node %s", name, node) }

func attribute(v value.Value, source, key string) value.Value {
	switch v.Kind() {
	case value.ListKind:
		items := make([]value.Value, v.Len())
		for i, item := range v.Items() {
			items[i] = attribute(item, source, fmt.Sprintf("%.100s[%d]", key, i))
		}
		v = value.List(items...)
	case value.MapKind, value.RecordKind:
		entries := make([]value.Entry, v.Len())
		for i, entry := range v.Entries() {
			// Each part has a copy of the way to it, so a long key would multiply a body's size.
			way := fmt.Sprintf("%.100s", key+"."+fmt.Sprintf("%.100s", entry.Key.Str()))
			entries[i] = value.Entry{Key: entry.Key, Value: attribute(entry.Value, source, way)}
		}
		v = value.Map(entries...)
	}
	return v.WithOrigin(&value.Origin{File: source, Key: strings.TrimPrefix(key, ".")})
}
