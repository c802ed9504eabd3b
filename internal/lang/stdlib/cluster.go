package stdlib

import (
	"errors"

	"tend/internal/lang/builtin"
	"tend/internal/lang/stdlib/source"
	"tend/internal/model/types"
	"tend/internal/model/value"
)

func clusterModule() builtin.Module {
	return builtin.Module{
		Name: "cluster", Doc: "What this node knows of its peers, followed live. In an outage it is the last that was known, across restarts too. A lone node is a cluster of one.",
		Funcs: []*builtin.Func{
			{
				Name: "members", Doc: "The cluster's nodes, in the order of their names. `role` is `\"voter\"`, `\"learner\"` or `\"client\"`. " +
					"`labels` were vouched for when the node joined. `address` is the host that it listens on, with no port, or null if it has none.",
				Example:  `[m.name for m in cluster.members if m.alive]`,
				Property: true, Result: types.List(source.MemberType()), Call: reads(source.Members{}),
			},
			{
				Name: "shared", Doc: "Gives what each node offers with `share` under a name, by the node's name. " +
					"Like decoded data, a value is checked where it is used, and a fault names its node. One that cannot be read is null.",
				Example: `[web.address for _, web in cluster.shared("web")]`,
				Params:  strParams("name"), Result: types.Map(types.Str, types.Any),
				Call: func(c builtin.Context, args []value.Value) (value.Value, error) {
					if args[0].Str() == "" || args[0].IsSecret() {
						return value.Value{}, errors.New("the name of a share must be neither empty nor secret")
					}
					return c.Read(source.Shared{Name: args[0].Str()})
				},
			},
		},
	}
}
