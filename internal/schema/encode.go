package schema

import (
	"reflect"
	"strings"
	"time"

	"tend/internal/value"
)

// Encode gives a plan's outputs as a record, or null if there are none.
func Encode(outputs any) value.Value { return encode(reflect.ValueOf(outputs)) }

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
