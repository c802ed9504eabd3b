package stdlib

import (
	"slices"
	"sync"

	"tend/internal/lang/builtin"
	"tend/internal/model/types"
	"tend/internal/model/value"
)

// call is the body of a built-in.
type call = func(c builtin.Context, args []value.Value) (value.Value, error)

// The types that signatures share.
var (
	typeT = types.Var("T")
	typeU = types.Var("U")
	typeK = types.Var("K")
	typeV = types.Var("V")
	listT = types.List(typeT)
	mapKV = types.Map(typeK, typeV)
	strs  = types.List(types.Str)
)

const (
	// bytesPerStep is how much text a built-in may scan or copy for one step.
	bytesPerStep = 64
	// slotSize is what value.Size counts for each value, whatever it holds.
	slotSize = 16
)

func params(list ...builtin.Param) []builtin.Param { return list }

func param(name string, t *types.Type) builtin.Param { return builtin.Param{Name: name, Type: t} }

// strParams makes required parameters of type str.
func strParams(names ...string) []builtin.Param {
	list := make([]builtin.Param, len(names))
	for i, name := range names {
		list[i] = param(name, types.Str)
	}
	return list
}

func optional(name string, t *types.Type, fallback value.Value) builtin.Param {
	return builtin.Param{Name: name, Type: t, Default: &fallback}
}

func variadic(name string, t *types.Type) builtin.Param {
	return builtin.Param{Name: name, Type: t, Variadic: true}
}

func field(name string, t *types.Type) types.Field { return types.Field{Name: name, Type: t} }

// linear charges for one pass over the arguments, and so suits a body whose
// work and result are at most a small multiple of their size.
func linear(body call) call {
	return func(c builtin.Context, args []value.Value) (value.Value, error) {
		var size int64
		for _, arg := range args {
			size += arg.Size()
		}
		if err := c.Spend(size / bytesPerStep); err != nil {
			return value.Value{}, err
		}
		result, err := body(c, args)
		if err != nil {
			return value.Value{}, err
		}
		return result, c.Reserve(result.Size())
	}
}

// pure is linear for a body that needs no context and cannot fail.
func pure(body func(args []value.Value) value.Value) call {
	return linear(func(_ builtin.Context, args []value.Value) (value.Value, error) { return body(args), nil })
}

// fallible is linear for a body that needs no context.
func fallible(body func(args []value.Value) (value.Value, error)) call {
	return linear(func(_ builtin.Context, args []value.Value) (value.Value, error) { return body(args) })
}

// mapText adapts a function from text to text.
func mapText(change func(string) string) call {
	return pure(func(args []value.Value) value.Value { return value.Str(change(args[0].Str())) })
}

// afford checks and charges for building count parts of the given size each.
func afford(c builtin.Context, count, size int64) error {
	const huge = 1 << 60
	total := int64(huge)
	if size == 0 || count < huge/size {
		total = count * size
	}
	if err := c.Reserve(total); err != nil {
		return err
	}
	return c.Spend(total / bytesPerStep)
}

// absent makes the error that ?? catches.
func absent(format string, args ...any) (value.Value, error) {
	return value.Value{}, value.Unknownf(value.Absent, format, args...)
}

// texts gives the items of a list of str.
func texts(list value.Value) []string {
	out := make([]string, list.Len())
	for i, item := range list.Items() {
		out[i] = item.Str()
	}
	return out
}

// chosenBy conceals a selection that a secret steered, since it would give the secret away.
func chosenBy(result value.Value, causes ...value.Value) value.Value {
	if slices.ContainsFunc(causes, value.Value.IsSecret) {
		return result.Conceal()
	}
	return result
}

// memo remembers the results of a costly pure function, and forgets them all when it grows large.
type memo[T any] struct {
	compute func(key string) (T, error)

	mu      sync.Mutex
	results map[string]T
}

func (m *memo[T]) get(key string) (T, error) {
	const capacity = 256
	m.mu.Lock()
	defer m.mu.Unlock()
	if result, found := m.results[key]; found {
		return result, nil
	}
	result, err := m.compute(key)
	if err != nil {
		return result, err
	}
	if m.results == nil || len(m.results) == capacity {
		m.results = map[string]T{}
	}
	m.results[key] = result
	return result, nil
}

// check tells whether a str argument has a result.
func (m *memo[T]) check(key value.Value) error {
	_, err := m.get(key.Str())
	return err
}
