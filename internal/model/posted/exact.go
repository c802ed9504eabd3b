package posted

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"tend/internal/model/data"
	"tend/internal/model/value"
)

// What JSON has no form for is an object with one of these keys, which no record's field can be named.
const (
	bytesKey    = "$bytes"
	durationKey = "$duration"
	mapKey      = "$map"
)

// spell gives plain data from which unspell makes v again, with its very types.
func spell(v value.Value, depth int) (value.Value, error) {
	marked := func(key string, inner value.Value) value.Value { return value.Record(value.Field(key, inner)) }
	inner := func(part value.Value) (value.Value, error) { return spell(part, depth+1) }
	switch {
	case v.IsSecret():
		return value.Value{}, errors.New("it holds a secret")
	case depth > data.MaxDepth:
		return value.Value{}, fmt.Errorf("it nests more than %d deep", data.MaxDepth)
	case v.Kind() == value.StrKind && !utf8.ValidString(v.Str()):
		return marked(bytesKey, value.Str(base64.StdEncoding.EncodeToString([]byte(v.Str())))), nil
	case v.Kind() == value.DurationKind:
		return marked(durationKey, value.Str(v.Duration().String())), nil
	case v.Kind() == value.MapKind:
		pairs := make([]value.Value, v.Len())
		for i, entry := range v.Entries() {
			pairs[i] = value.List(entry.Key, entry.Value)
		}
		spelled, err := inner(value.List(pairs...))
		return marked(mapKey, spelled), err
	}
	return eachPart(v, inner)
}

func unspell(v value.Value) (value.Value, error) {
	if entries := v.Entries(); len(entries) == 1 && strings.HasPrefix(entries[0].Key.Str(), "$") {
		return unmark(entries[0].Key.Str(), entries[0].Value)
	}
	return eachPart(v.WithOrigin(nil), unspell)
}

func unmark(key string, inner value.Value) (value.Value, error) {
	malformed := fmt.Errorf("it holds a malformed %s", value.Str(key))
	switch {
	case key == bytesKey && inner.Kind() == value.StrKind:
		if raw, err := base64.StdEncoding.DecodeString(inner.Str()); err == nil {
			return value.Str(string(raw)), nil
		}
	case key == durationKey:
		if d, err := time.ParseDuration(inner.Str()); err == nil {
			return value.Duration(d), nil
		}
	case key == mapKey && inner.Kind() == value.ListKind:
		pairs, err := unspell(inner)
		entries := make([]value.Entry, pairs.Len())
		for i, pair := range pairs.Items() {
			if len(pair.Items()) != 2 {
				return value.Value{}, malformed
			}
			entries[i] = value.Entry{Key: pair.Items()[0], Value: pair.Items()[1]}
		}
		return value.Map(entries...), err
	}
	return value.Value{}, malformed
}

// eachPart changes the items of a list, or the values of what has keys, which it makes a record.
func eachPart(v value.Value, change func(value.Value) (value.Value, error)) (_ value.Value, err error) {
	switch v.Kind() {
	case value.ListKind:
		items := make([]value.Value, v.Len())
		for i, item := range v.Items() {
			if items[i], err = change(item); err != nil {
				return value.Value{}, err
			}
		}
		return value.List(items...), nil
	case value.MapKind, value.RecordKind:
		entries := make([]value.Entry, v.Len())
		for i, entry := range v.Entries() {
			entries[i].Key = entry.Key
			if entries[i].Value, err = change(entry.Value); err != nil {
				return value.Value{}, err
			}
		}
		return value.Record(entries...), nil
	}
	return v, nil
}
