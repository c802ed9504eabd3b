package schema

import (
	"reflect"
	"strings"
	"time"

	"tend/internal/model/data"
	"tend/internal/model/value"
	"tend/resource"
)

// Encode gives a tagged struct, such as a plan's outputs, as a record. It gives null for nil.
// For a kind with no struct, it takes a record or an Untagged.
func Encode(outputs any) value.Value {
	switch held := outputs.(type) {
	case value.Value:
		return held
	case Untagged:
		return held.Held().Fields
	}
	return encode(reflect.ValueOf(outputs))
}

func encode(v reflect.Value) value.Value {
	switch v.Kind() {
	case reflect.Bool:
		return value.Bool(v.Bool())
	case reflect.Int, reflect.Int64:
		if v.Type() == reflect.TypeFor[time.Duration]() {
			return value.Duration(time.Duration(v.Int()))
		}
		return value.Int(v.Int())
	case reflect.Float64:
		return value.Float(v.Float())
	case reflect.String:
		return value.Str(v.String())
	case reflect.Pointer:
		return encode(v.Elem())
	case reflect.Slice:
		items := make([]value.Value, v.Len())
		for i := range items {
			items[i] = encode(v.Index(i))
		}
		return value.List(items...)
	case reflect.Map:
		var entries []value.Entry
		for key, item := range v.Seq2() {
			entries = append(entries, value.Field(key.String(), encode(item)))
		}
		return value.Map(entries...)
	case reflect.Struct:
		if special, ok := encodeSpecial(v); ok {
			return special
		}
		var entries []value.Entry
		for _, field := range reflect.VisibleFields(v.Type()) {
			if name, _, _ := strings.Cut(field.Tag.Get("tend"), ","); name != "" {
				entries = append(entries, value.Field(name, encode(v.FieldByIndex(field.Index))))
			}
		}
		return value.Record(entries...)
	}
	return value.Null()
}

// encodeSpecial gives a command as the words that are run, and data as what it holds.
func encodeSpecial(v reflect.Value) (_ value.Value, ok bool) {
	if command, ok := reflect.TypeAssert[resource.Command](v); ok {
		if command.Script != "" {
			return value.Strs([]string{"sh", "-c", command.Script}), true
		}
		return value.Strs(command.Argv), true
	}
	if held, ok := reflect.TypeAssert[resource.Data](v); ok {
		decoded, _ := data.JSON.Decode("", held.JSON) // It fails only while it is unset, and is then null.
		return decoded, true
	}
	return value.Null(), false
}
