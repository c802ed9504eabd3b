package stdlib

import (
	"tend/internal/types"
	"tend/internal/value"
	"tend/lang/internal/builtin"
)

func hostModule() builtin.Module {
	return builtin.Module{Name: "host", Doc: "Facts about this node.", Funcs: []*builtin.Func{
		{
			Name: "name", Doc: "The node's name: `--name`, or else the hostname.", Example: `host.name`,
			Property: true, Result: types.Str,
			Call: func(c builtin.Context, _ []value.Value) (value.Value, error) { return value.Str(c.Node().Name), nil },
		},
	}}
}
