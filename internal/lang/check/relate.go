package check

import (
	"slices"

	"tend/internal/model/types"
)

// never is the type of an empty list's items, and of an expression that has been reported. It fits everywhere.
var never = &types.Type{Kind: types.AnyKind}

// fit tells how a value of one type can be used as another.
type fit uint8

const (
	exact fit = iota
	// converted means that it must be checked, or reshaped, when it is evaluated.
	converted
	misfit
)

// relation compares types. It remembers large ones, whose parts may be shared many times over.
type relation struct {
	fits  map[[2]*types.Type]fit
	joins map[[2]*types.Type]*types.Type
}

func fits(from, to *types.Type) fit { return new(relation).fit(from, to) }

func join(a, b *types.Type) *types.Type { return new(relation).join(a, b) }

func (r *relation) fit(from, to *types.Type) fit {
	switch {
	case from == to || from == never || to.Kind == types.AnyKind:
		return exact
	case from.Kind == types.AnyKind:
		if to.Kind == types.FuncKind {
			return misfit
		}
		return converted
	case from.Kind == types.UnionKind:
		return converted
	case to.Kind == types.OptionalKind:
		if from.Kind == types.NullKind {
			return exact
		}
		return r.fit(required(from), to.Elem)
	case to.Kind == types.UnionKind:
		best := misfit
		for _, choice := range to.Choices {
			best = min(best, r.fit(from, choice))
		}
		return best
	case from.Kind == types.IntKind && to.Kind == types.FloatKind:
		return converted
	case from.Kind == types.RecordKind && to.Kind == types.MapKind:
		return r.recordAsMap(from, to)
	case from.Kind == types.MapKind && to.Kind == types.RecordKind:
		return max(converted, r.fit(from.Key, types.Str))
	case from.Kind != to.Kind:
		return misfit
	}
	return r.partsFit(from, to)
}

func (r *relation) partsFit(from, to *types.Type) fit {
	switch to.Kind {
	case types.ListKind:
		return r.inner(from.Elem, to.Elem)
	case types.MapKind:
		return max(r.fit(from.Key, to.Key), r.inner(from.Elem, to.Elem))
	case types.RecordKind, types.FuncKind:
		pair := [2]*types.Type{from, to}
		result, found := r.fits[pair]
		if !found {
			if to.Kind == types.RecordKind {
				result = r.recordFits(from, to)
			} else {
				result = r.funcFits(from, to)
			}
			if r.fits == nil {
				r.fits = map[[2]*types.Type]fit{}
			}
			r.fits[pair] = result
		}
		return result
	}
	return exact
}

// inner is fit for a container's part: a function in there cannot be wrapped.
func (r *relation) inner(from, to *types.Type) fit {
	result := r.fit(from, to)
	if result == converted && required(to).Kind == types.FuncKind {
		return misfit
	}
	return result
}

func (r *relation) recordAsMap(from, to *types.Type) fit {
	result := converted
	for _, field := range from.Fields {
		result = max(result, r.fit(types.Str, to.Key), r.inner(field.Type, to.Elem))
	}
	return result
}

func (r *relation) recordFits(from, to *types.Type) fit {
	result, matched := exact, 0
	for _, field := range to.Fields {
		i := fieldIndex(from.Fields, field.Name)
		switch {
		case i < 0 && !field.Optional:
			return misfit
		case i < 0:
			result = max(result, converted)
			continue
		case field.Optional && mayBeNull(from.Fields[i].Type):
			result = max(result, converted, r.inner(from.Fields[i].Type, types.Optional(field.Type)))
		default:
			result = max(result, r.inner(from.Fields[i].Type, field.Type))
		}
		matched++
	}
	if matched < len(from.Fields) {
		return misfit
	}
	return result
}

func (r *relation) funcFits(from, to *types.Type) fit {
	if len(to.Fields) > len(from.Fields) {
		return misfit
	}
	result := r.fit(from.Elem, to.Elem)
	for i, param := range from.Fields {
		if i < len(to.Fields) {
			result = max(result, r.fit(to.Fields[i].Type, param.Type))
		}
		if !param.Optional && (i >= len(to.Fields) || to.Fields[i].Optional) {
			return misfit
		}
	}
	return result
}

func mayBeNull(t *types.Type) bool { return t.Kind == types.OptionalKind || t.Kind == types.NullKind }

// required drops a type's ?.
func required(t *types.Type) *types.Type {
	if t.Kind == types.OptionalKind {
		return t.Elem
	}
	return t
}

// join gives a type that both fit, which is any if there is no better.
func (r *relation) join(a, b *types.Type) *types.Type {
	switch {
	case a == b || b == never:
		return a
	case a == never:
		return b
	case a.Kind == types.AnyKind || b.Kind == types.AnyKind:
		return types.Any
	case a.Kind == types.NullKind:
		return types.Optional(b)
	case b.Kind == types.NullKind:
		return types.Optional(a)
	case a.Kind == types.OptionalKind || b.Kind == types.OptionalKind:
		return types.Optional(r.join(required(a), required(b)))
	case isNumber(a) && isNumber(b):
		return types.Float
	case isKeyed(a) && isKeyed(b):
		return r.joinKeyed(a, b)
	case a.Kind != b.Kind:
		return types.Any
	case a.Kind == types.ListKind:
		return types.List(r.join(a.Elem, b.Elem))
	case a.Kind == types.RefKind:
		return types.Ref
	case r.fit(b, a) == exact:
		return a
	}
	return types.Any
}

func isNumber(t *types.Type) bool { return t.Kind == types.IntKind || t.Kind == types.FloatKind }
func isKeyed(t *types.Type) bool  { return t.Kind == types.MapKind || t.Kind == types.RecordKind }

func (r *relation) joinKeyed(a, b *types.Type) *types.Type {
	if a.Kind == types.MapKind || b.Kind == types.MapKind || (len(a.Fields) == 0) != (len(b.Fields) == 0) {
		a, b = r.asMap(a), r.asMap(b)
		return types.Map(r.join(a.Key, b.Key), r.join(a.Elem, b.Elem))
	}
	pair := [2]*types.Type{a, b}
	if r.joins[pair] == nil {
		joined := r.joinRecords(a, b)
		if r.joins == nil {
			r.joins = map[[2]*types.Type]*types.Type{}
		}
		r.joins[pair] = joined
	}
	return r.joins[pair]
}

// joinRecords makes a field that only one has optional.
func (r *relation) joinRecords(a, b *types.Type) *types.Type {
	switch {
	case a.Name != "" && r.fit(b, a) != misfit:
		return a
	case b.Name != "" && r.fit(a, b) != misfit:
		return b
	}
	fields := slices.Clone(a.Fields)
	for _, field := range b.Fields {
		if i := fieldIndex(a.Fields, field.Name); i >= 0 {
			fields[i].Type = r.join(fields[i].Type, field.Type)
			fields[i].Optional = fields[i].Optional || field.Optional
		} else {
			fields = append(fields, field)
		}
	}
	for i, field := range fields {
		if i >= len(a.Fields) || fieldIndex(b.Fields, field.Name) < 0 {
			fields[i].Type, fields[i].Optional = types.Optional(field.Type), true
		}
	}
	return types.Record(fields...)
}

// asMap gives the map type that a record can stand for.
func (r *relation) asMap(t *types.Type) *types.Type {
	if t.Kind != types.RecordKind {
		return t
	}
	key, elem := never, never
	for _, field := range t.Fields {
		key, elem = types.Str, r.join(elem, field.Type)
	}
	return types.Map(key, elem)
}

func asMap(t *types.Type) *types.Type { return new(relation).asMap(t) }

// show spells a type for a message, cut short where it is deep.
func show(t *types.Type) string { return shallow(t, 3).String() }

func shallow(t *types.Type, depth int) *types.Type {
	if t == nil || t.Name != "" || t.Elem == nil && t.Fields == nil {
		return t
	}
	if depth == 0 {
		return &types.Type{Name: "…"}
	}
	cut := *t
	cut.Elem, cut.Fields = shallow(t.Elem, depth-1), slices.Clone(t.Fields)
	for i := range cut.Fields {
		cut.Fields[i].Type = shallow(cut.Fields[i].Type, depth-1)
	}
	return &cut
}
