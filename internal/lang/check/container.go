package check

import (
	"slices"

	"tend/internal/lang/ir"
	"tend/internal/lang/syntax"
	"tend/internal/model/types"
	"tend/internal/model/value"
)

// parts gives the key and item types that are expected of a container, each nil if any will do.
func parts(t *types.Type) (key, elem *types.Type) {
	if t == nil {
		return nil, nil
	}
	if t.Key != nil && t.Key.Kind != types.AnyKind {
		key = t.Key
	}
	if t.Elem.Kind != types.AnyKind {
		elem = t.Elem
	}
	return key, elem
}

func (c *checker) list(e *syntax.List, expected *types.Type) typed {
	_, elem := parts(expected)
	items, elem := c.unify(e.Items, elem, "an item")
	return typed{&ir.List{At: at(e), Items: items}, types.List(elem)}
}

func (c *checker) needKey(where syntax.Node, t *types.Type) {
	if !isScalar(t) && !dynamic(t) {
		c.report(where, "", "the key of a map must be a scalar, not %s", show(t))
	}
}

func (c *checker) mapLiteral(e *syntax.Map, expected *types.Type) typed {
	seen := map[value.Value]bool{}
	for _, key := range e.Keys {
		switch key := key.(type) {
		case *syntax.Ident:
			if key.Binding == nil {
				return c.fail(key, `a map's keys are expressions: write {"`+key.Name+`": …}, or the record {`+key.Name+" = …}", "%s is not defined", key.Name)
			}
		case *syntax.Literal:
			if seen[key.Value] {
				c.report(key, "", "key %s is given twice", key.Value)
			}
			seen[key.Value] = true
		}
	}
	keyType, elem := parts(expected)
	keys, keyType := c.unify(e.Keys, keyType, "a key")
	values, elem := c.unify(e.Values, elem, "a value")
	c.needKey(e.Keys[0], keyType)
	return typed{&ir.Map{At: at(e), Keys: keys, Values: values}, types.Map(keyType, elem)}
}

// distinct reports the fields that are given twice.
func (c *checker) distinct(fields []syntax.Field) {
	const few = 16
	var seen map[string]bool
	if len(fields) > few {
		seen = map[string]bool{}
	}
	for i := range fields {
		name := &fields[i].Name
		repeated := seen[name.Name]
		if seen != nil {
			seen[name.Name] = true
		} else {
			repeated = slices.ContainsFunc(fields[:i], func(f syntax.Field) bool { return f.Name.Name == name.Name })
		}
		if repeated && name.Name != "" {
			c.report(name, "", "%s is given twice", name.Name)
		}
	}
}

func (c *checker) record(e *syntax.Record, expected *types.Type) typed {
	c.distinct(e.Fields)
	lowered := &ir.Map{At: at(e), Record: true}
	for _, field := range e.Fields {
		lowered.Keys = append(lowered.Keys, constant(field.Name, value.Str(field.Name.Name)))
	}
	if expected != nil && expected.Kind == types.RecordKind {
		return c.recordOf(e, lowered, expected)
	}
	_, elem := parts(expected)
	fields := make([]types.Field, len(e.Fields))
	for i, field := range e.Fields {
		got := c.expr(field.Value, elem)
		if elem != nil {
			got = typed{c.coerce(field.Value, got, elem, field.Name.Name), elem}
		}
		lowered.Values = append(lowered.Values, got.expr)
		fields[i] = types.Field{Name: field.Name.Name, Type: got.typ}
	}
	return typed{lowered, types.Record(fields...)}
}

// recordOf checks a literal against a record type field by field, so that each error has its own place.
func (c *checker) recordOf(e *syntax.Record, lowered *ir.Map, t *types.Type) typed {
	errors := len(c.errors)
	for _, field := range e.Fields {
		name := field.Name.Name
		if i := fieldIndex(t.Fields, name); i >= 0 && t.Fields[i].Optional {
			lowered.Values = append(lowered.Values, c.wantOrNull(field.Value, t.Fields[i].Type, name))
		} else {
			lowered.Values = append(lowered.Values, c.want(field.Value, c.fieldType(field.Name, t, name), name))
		}
	}
	for _, field := range t.Fields {
		given := slices.ContainsFunc(e.Fields, func(f syntax.Field) bool { return f.Name.Name == field.Name })
		if !given && !field.Optional && len(c.errors) == errors {
			c.report(e, "", "%s needs field %s", show(t), field.Name)
		}
	}
	return typed{&ir.Convert{At: at(e), Value: lowered, Type: t}, t}
}

// loop checks a loop's header, and enters the scope of its variables. block is nil in a comprehension.
func (c *checker) loop(header syntax.Loop, block *ir.Block) ir.Loop {
	over := c.expr(header.Over, nil)
	key, elem := never, never
	switch t := asMap(over.typ); {
	case t == never:
	case t.Kind == types.ListKind:
		key, elem = types.Int, t.Elem
	case t.Kind == types.MapKind && header.Key == nil:
		c.report(header.Over, "write for key, value in …", "a loop over a map needs two names")
	case t.Kind == types.MapKind:
		key, elem = t.Key, t.Elem
	case dynamic(t):
		key, elem = types.Any, types.Any
	case t.Kind == types.OptionalKind:
		c.report(header.Over, nullHint, "cannot loop over %s", show(t))
	default:
		c.report(header.Over, "a loop needs a list or a map; range(n) counts", "cannot loop over %s", show(t))
	}
	c.enterScope()
	loop := ir.Loop{Over: over.expr}
	if header.Key != nil {
		loop.Key = c.define(block, header.Key, key).Var
	}
	loop.Value = c.define(block, header.Value, elem).Var
	return loop
}

func (c *checker) comprehension(e *syntax.Comprehension, expected *types.Type) typed {
	defer c.moveTo(c.place)()
	lowered := &ir.Comprehension{At: at(e)}
	for _, clause := range e.Clauses {
		next := ir.Clause{Loop: c.loop(clause.Loop, nil)}
		if clause.Cond != nil {
			next.Cond = c.condition(clause.Cond)
			c.present = c.present.assuming(clause.Cond, true)
		}
		lowered.Clauses = append(lowered.Clauses, next)
	}
	_, elem := parts(expecting(expected, types.ListKind, types.MapKind))
	values, elem := c.unify([]syntax.Expr{e.Value}, elem, "an item")
	if lowered.Value = values[0]; e.Key == nil {
		return typed{lowered, types.List(elem)}
	}
	key := c.expr(e.Key, nil)
	c.needKey(e.Key, key.typ)
	lowered.Key = key.expr
	return typed{lowered, types.Map(key.typ, elem)}
}
