package eval

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"tend/internal/lang/ir"
	"tend/internal/lang/syntax"
	"tend/internal/model/diag"
	"tend/internal/model/types"
	"tend/internal/model/value"
)

// conversion checks one value against a type, to any depth.
type conversion struct {
	*Evaluator
	at ir.Expr
	// path holds the keys that lead to the part in hand.
	path []value.Value
}

func (e *Evaluator) convert(x *ir.Convert, v value.Value) value.Value {
	if v.Unknown() != nil {
		return v
	}
	c := conversion{Evaluator: e, at: x}
	return e.sized(x, c.to(x.Type, v))
}

func (c *conversion) to(t *types.Type, v value.Value) value.Value {
	if t.Kind == types.OptionalKind && !v.IsNull() {
		t = t.Elem
	}
	if read, ok := respelled(t, v); ok {
		return like(v, read)
	}
	if !t.Admits(v) {
		return c.refuse(v, "expected %s, found %s", typeName(t), describe(v)).Value()
	}
	if u := c.spend(c.at, int64(v.Len())); u != nil {
		return u.Value()
	}
	switch t.Kind {
	case types.UnionKind:
		return c.toChoice(t, v)
	case types.FloatKind:
		return like(v, value.Float(v.Float()))
	case types.ListKind:
		return c.toList(t, v)
	case types.MapKind:
		return c.toMap(t, v)
	case types.RecordKind:
		return c.toRecord(t, v)
	}
	return v
}

// respelled reads "30s" as a duration, since data files have no other way to
// write one, and a decoded 80.0 as an int, since some exporters write every number so.
func respelled(t *types.Type, v value.Value) (value.Value, bool) {
	const largestExact = 1<<53 - 1
	switch {
	case t.Kind == types.DurationKind && v.Kind() == value.StrKind:
		d, ok := syntax.ParseDuration(v.Str())
		return value.Duration(d), ok
	case t.Kind == types.IntKind && v.Kind() == value.FloatKind && v.Origin() != nil:
		f := v.Float()
		return value.Int(int64(f)), f == math.Trunc(f) && math.Abs(f) <= largestExact
	}
	return v, false
}

// typeName avoids spelling out a record, which may be large.
func typeName(t *types.Type) string {
	for inner := t; inner != nil && inner.Name == ""; inner = inner.Elem {
		if inner.Kind == types.RecordKind {
			return map[types.Kind]string{types.ListKind: "list", types.MapKind: "map", types.RecordKind: "record", types.FuncKind: "fn"}[t.Kind]
		}
	}
	return t.String()
}

// like gives converted the origin of v, and its secrecy if no part carries that.
func like(v, converted value.Value) value.Value {
	return concealIf(v.IsSecret() && v.Len() == 0, converted).WithOrigin(v.Origin())
}

func (c *conversion) refuse(v value.Value, format string, args ...any) *value.Unknown {
	u := unknown(value.Invalid, c.at, format, args...)
	if from := v.Origin(); len(c.path) > 0 && (from == nil || from.Key == "") {
		var path strings.Builder
		for _, key := range c.path {
			fmt.Fprintf(&path, "[%s]", key)
		}
		u.Message += " at " + path.String()
	}
	return blame(u, v)
}

func (c *conversion) part(t *types.Type, key, v value.Value) value.Value {
	c.path = append(c.path, key)
	v = c.to(t, v)
	c.path = c.path[:len(c.path)-1]
	return v
}

// toChoice prefers the choice that leaves an int an int.
func (c *conversion) toChoice(t *types.Type, v value.Value) value.Value {
	if v.Kind() == value.IntKind && slices.Contains(t.Choices, types.Int) {
		return v
	}
	var result value.Value
	for _, choice := range t.Choices {
		if choice.Admits(v) {
			if result = c.to(choice, v); result.Unknown() == nil {
				break
			}
		}
	}
	return result
}

func (c *conversion) toList(t *types.Type, v value.Value) value.Value {
	if t.Elem.Kind == types.AnyKind {
		return v
	}
	converted := make([]value.Value, v.Len())
	for i, item := range v.Items() {
		if converted[i] = c.part(t.Elem, value.Int(int64(i)), item); converted[i].Unknown() != nil {
			return converted[i]
		}
	}
	return like(v, value.List(converted...))
}

func (c *conversion) toMap(t *types.Type, v value.Value) value.Value {
	entries := make([]value.Entry, v.Len())
	for i, entry := range v.Entries() {
		if !t.Key.Admits(entry.Key) {
			return c.refuse(entry.Value, "expected %s keys, found %s", t.Key, describe(entry.Key)).Value()
		}
		entries[i] = value.Entry{Key: entry.Key, Value: c.part(t.Elem, entry.Key, entry.Value)}
		if u := entries[i].Value.Unknown(); u != nil {
			if from := entry.Value.Origin(); entry.Value.IsNull() && from != nil && from.File != "" {
				hinted := *u
				hinted.Hint = `for null to remove a key, load the files with layers(…, nulls = "remove")`
				u = &hinted
			}
			return u.Value()
		}
	}
	return like(v, value.Map(entries...))
}

func (c *conversion) toRecord(t *types.Type, v value.Value) value.Value {
	for _, entry := range v.Entries() {
		if !slices.ContainsFunc(t.Fields, func(f types.Field) bool { return f.Name == entry.Key.Str() }) {
			return c.refuseKey(t, entry).Value()
		}
	}
	entries := make([]value.Entry, 0, len(t.Fields))
	for i := range t.Fields {
		field := &t.Fields[i]
		part, given := v.Field(field.Name)
		nullable := field.Type.Admits(value.Null())
		switch fallback := c.program.Defaults[field]; {
		case given && (!part.IsNull() || nullable || !field.Optional):
			part = c.part(field.Type, value.Str(field.Name), part)
		case fallback != nil:
			part = c.load(fallback, scope{})
		case !field.Optional:
			return c.refuse(v, "%s needs field %s", typeName(t), field.Name).Value()
		case !nullable:
			continue
		}
		if part.Unknown() != nil {
			return part
		}
		entries = append(entries, value.Field(field.Name, part))
	}
	return like(v, value.Record(entries...))
}

func (c *conversion) refuseKey(t *types.Type, entry value.Entry) *value.Unknown {
	u := c.refuse(entry.Value, "%s has no field %s", typeName(t), entry.Key)
	if !entry.Key.IsSecret() {
		names := make([]string, len(t.Fields))
		for i, field := range t.Fields {
			names[i] = field.Name
		}
		u.Hint = diag.DidYouMean(entry.Key.Str(), names)
	}
	return u
}
