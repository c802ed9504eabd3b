package stdlib

import (
	"tend/internal/types"
	"tend/internal/value"
	"tend/lang/internal/builtin"
)

func listModule() builtin.Module {
	return builtin.Module{Name: "list", Doc: "Lists.", Funcs: []*builtin.Func{
		{
			Name: "first", Doc: "Gives the first item. It is absent if the list is empty.", Example: `list.first([3, 4])`, Gives: `3`,
			Params: params(param("items", listT)), Result: typeT, Selects: true,
			Call: func(_ builtin.Context, args []value.Value) (value.Value, error) {
				if args[0].Len() == 0 {
					return absent("the list is empty")
				}
				return args[0].Items()[0], nil
			},
		},
	}}
}

func sliceParams() []builtin.Param {
	return params(param("start", types.Int), optional("end", types.Optional(types.Int), value.Null()))
}

// sliceBounds fits the arguments of sliceParams to a length.
func sliceBounds(length int, start, end value.Value) (from, to int) {
	fit := func(n int64) int {
		if n < 0 {
			n += int64(length)
		}
		return int(min(max(n, 0), int64(length)))
	}
	if end.IsNull() {
		return fit(start.Int()), length
	}
	return fit(start.Int()), max(fit(start.Int()), fit(end.Int()))
}
