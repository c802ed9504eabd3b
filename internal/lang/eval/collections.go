package eval

import (
	"strings"

	"tend/internal/lang/ir"
	"tend/internal/model/diag"
	"tend/internal/model/value"
)

func (e *Evaluator) list(x *ir.List, in scope) value.Value {
	values, cause := e.all(x.Items, in)
	if cause != nil {
		return cause.Value()
	}
	return e.sized(x, value.List(values...))
}

func (e *Evaluator) keyed(x *ir.Map, in scope) value.Value {
	var cause *value.Unknown
	entries := make([]value.Entry, len(x.Keys))
	e.current.steps += int64(2 * len(entries))
	for i := range entries {
		entries[i] = value.Entry{Key: e.key(x.Keys[i], in), Value: e.eval(x.Values[i], in)}
		cause = worse(worse(cause, entries[i].Key.Unknown()), entries[i].Value.Unknown())
	}
	switch {
	case cause != nil:
		return cause.Value()
	case x.Record:
		return e.sized(x, value.Record(entries...))
	}
	return e.sized(x, value.Map(entries...))
}

func (e *Evaluator) key(x ir.Expr, in scope) value.Value {
	v := e.eval(x, in)
	if _, scalar := v.Text(); !scalar && v.Unknown() == nil {
		return mismatch(x, v, "a scalar as a key")
	}
	return v
}

// gathering is a comprehension in progress.
type gathering struct {
	*ir.Comprehension
	items   []value.Value
	entries []value.Entry
	size    int64
	secret  bool
	cause   *value.Unknown
}

func (e *Evaluator) comprehension(x *ir.Comprehension, in scope) value.Value {
	g := gathering{Comprehension: x}
	e.gather(&g, x.Clauses, in)
	switch {
	case g.cause != nil:
		return g.cause.Value()
	case x.Key != nil:
		return concealIf(g.secret, value.Map(g.entries...))
	}
	return concealIf(g.secret, value.List(g.items...))
}

func (e *Evaluator) gather(g *gathering, clauses []ir.Clause, in scope) {
	if len(clauses) == 0 {
		e.gatherOne(g, in)
		return
	}
	clause := &clauses[0]
	over := e.eval(clause.Over, in)
	if u := iterable(clause.Loop, over); u != nil {
		g.cause = worse(g.cause, u)
		return
	}
	for key, item := range over.All() {
		if g.cause = worse(g.cause, e.spend(g.Comprehension, 1)); g.cause != nil && g.cause.Reason == value.Invalid {
			return
		}
		inner := in.with(clause.Key, key).with(clause.Value, item)
		if clause.Cond != nil {
			keep := e.eval(clause.Cond, inner)
			if g.cause, g.secret = worse(g.cause, keep.Unknown()), g.secret || keep.IsSecret(); !keep.Bool() {
				continue
			}
		}
		e.gather(g, clauses[1:], inner)
	}
}

func (e *Evaluator) gatherOne(g *gathering, in scope) {
	v := e.eval(g.Value, in)
	g.size += v.Size()
	if g.Key == nil {
		g.items = append(g.items, v)
	} else {
		key := e.key(g.Key, in)
		g.entries, g.size, g.cause = append(g.entries, value.Entry{Key: key, Value: v}), g.size+key.Size(), worse(g.cause, key.Unknown())
	}
	g.cause = worse(worse(g.cause, v.Unknown()), e.reserve(g.Comprehension, g.size))
}

func index(at ir.Expr, of, key value.Value) value.Value {
	if u := worse(of.Unknown(), key.Unknown()); u != nil {
		return u.Value()
	}
	switch of.Kind() {
	case value.NullKind:
		return blame(unknown(value.Absent, at, "cannot read %s from null", key), of).Value()
	case value.ListKind:
		return concealIf(key.IsSecret(), item(at, of, key))
	case value.MapKind, value.RecordKind:
		if v, found := of.Get(key); found {
			return concealIf(key.IsSecret(), v)
		}
		return missingKey(at, of, key).Value()
	}
	return mismatch(at, of, "something that has "+key.String())
}

// item counts a negative index from the end.
func item(at ir.Expr, list, index value.Value) value.Value {
	if index.Kind() != value.IntKind {
		return blame(unknown(value.Invalid, at, "a list has no key %s", index), list).Value()
	}
	i, length := index.Int(), int64(list.Len())
	if i < 0 {
		i += length
	}
	if i < 0 || i >= length {
		return blame(unknown(value.Absent, at, "no index %s in a list of %d", index, length), list).Value()
	}
	return list.Items()[i]
}

func missingKey(at ir.Expr, of, key value.Value) *value.Unknown {
	// Most misses are caught by ??, so a suggestion must be cheap.
	const mostCandidates = 64
	if from := of.Origin(); from != nil && from.Flag != "" {
		u := unknown(value.Absent, at, "%s %s is not set", map[string]string{"var": "variable", "label": "label"}[from.Flag], key)
		u.Hint = FlagHint + from.Flag + " " + strings.Trim(key.String(), `"`) + "=VALUE, or give a default with ??"
		return u
	}
	u := blame(unknown(value.Absent, at, "no key %s", key), of)
	if !key.IsSecret() && of.Len() <= mostCandidates {
		var names []string
		for _, entry := range of.Entries() {
			if !entry.Key.IsSecret() {
				names = append(names, entry.Key.Str())
			}
		}
		u.Hint = diag.DidYouMean(key.Str(), names)
	}
	if u.Hint == "" {
		u.Hint = "give a default with ??"
	}
	return u
}
