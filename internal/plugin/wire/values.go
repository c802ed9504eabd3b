package wire

import (
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"tend/internal/model/data"
	"tend/internal/model/schema"
	"tend/internal/model/types"
	"tend/internal/model/value"
	"tend/resource"
)

// Encode writes a value, with its secrets. A duration is its seconds, and a record lacks the fields that are unset.
func Encode(v value.Value) (json.RawMessage, error) {
	text, err := data.JSON.Encode(plain(v))
	return json.RawMessage(text), err
}

func plain(v value.Value) value.Value {
	switch v.Kind() {
	case value.DurationKind:
		if d := v.Duration(); d%time.Second != 0 {
			return value.Float(d.Seconds())
		}
		return value.Int(int64(v.Duration() / time.Second))
	case value.RecordKind:
		v = value.Record(slices.DeleteFunc(slices.Clone(v.Entries()), func(e value.Entry) bool { return e.Value.IsNull() })...)
	}
	return mapped(v, func(_ string, part value.Value) value.Value { return plain(part) })
}

// mapped changes each part of a container, and gives any other value as it is.
func mapped(v value.Value, change func(key string, part value.Value) value.Value) value.Value {
	items, entries := slices.Clone(v.Items()), slices.Clone(v.Entries())
	for i, item := range items {
		items[i] = change("", item)
	}
	for i, entry := range entries {
		entries[i].Value = change(entry.Key.Str(), entry.Value)
	}
	switch {
	case v.Kind() == value.ListKind:
		return value.List(items...)
	case data.IsKeyed(v):
		return value.Map(entries...)
	}
	return v
}

// Decode reads a value that is meant to have a type. What does not is left for the schema to refuse.
// For the sake of shell scripts, a string may spell a number or a bool, and the lines of a list.
func Decode(text json.RawMessage, t *types.Type) (value.Value, error) {
	v, err := data.JSON.Decode("", string(text))
	return typed(v, t), err
}

// DecodeFields reads an object of fields, as a record. No text is an empty one.
func DecodeFields(text json.RawMessage, fields *schema.Struct) (value.Value, error) {
	if len(text) == 0 {
		return value.Record(), nil
	}
	v, err := Decode(text, fields.Record())
	if err == nil && !data.IsKeyed(v) && !v.IsNull() {
		err = errors.New("must be an object")
	}
	return value.Record(v.Entries()...), err
}

func typed(v value.Value, t *types.Type) value.Value {
	if v = v.WithOrigin(nil); v.Kind() == value.StrKind {
		v = spelled(v, t)
	}
	if t.Kind == types.DurationKind && v.IsNumber() && math.Abs(v.Float()) < float64(math.MaxInt64/time.Second) {
		return value.Duration(Seconds(v.Float()))
	}
	if t.Kind == types.UnionKind {
		t = t.Choices[len(t.Choices)-1]
	}
	return mapped(v, func(key string, part value.Value) value.Value {
		if at := slices.IndexFunc(t.Fields, func(f types.Field) bool { return f.Name == key }); at >= 0 {
			return typed(part, t.Fields[at].Type)
		}
		if t.Elem != nil {
			return typed(part, t.Elem)
		}
		return typed(part, types.Any)
	})
}

func spelled(v value.Value, t *types.Type) value.Value {
	switch text := v.Str(); t.Kind {
	case types.BoolKind:
		if text == "true" || text == "false" {
			return value.Bool(text == "true")
		}
	case types.IntKind:
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return value.Int(n)
		}
	case types.FloatKind, types.DurationKind:
		if f, err := strconv.ParseFloat(text, 64); err == nil && !math.IsNaN(f) && !math.IsInf(f, 0) {
			return value.Float(f)
		}
	case types.ListKind:
		return value.Strs(strings.FieldsFunc(text, func(r rune) bool { return r == '\n' }))
	}
	return v
}

// Seconds gives the duration that a number of the protocol stands for.
func Seconds(n float64) time.Duration { return time.Duration(math.Round(n * float64(time.Second))) }

// Claims gives the list for each word with which a Field's claim may begin.
func Claims(r *resource.Relations) map[string]*[]resource.Claim {
	return map[string]*[]resource.Claim{"owns": &r.Owns, "edits": &r.Edits, "makes": &r.Makes, "needs": &r.Needs, "follows": &r.Follows}
}
