package stdlib

import (
	"fmt"
	"time"

	"tend/internal/host/facts"
	"tend/internal/lang/builtin"
	"tend/internal/lang/stdlib/source"
	"tend/internal/model/types"
	"tend/internal/model/value"
)

func hostModule() builtin.Module {
	funcs := []*builtin.Func{
		{
			Name: "name", Doc: "The node's name: `--name`, or else the hostname.", Example: `host.name`,
			Property: true, Result: types.Str,
			Call: func(c builtin.Context, _ []value.Value) (value.Value, error) {
				return c.Node().Own(value.Str(c.Node().Name)), nil
			},
		},
		{
			Name: "labels", Doc: "The node's labels, from `--label`.", Example: `host.labels["role"] ?? "base"`,
			Property: true, Result: types.Map(types.Str, types.Str),
			Call: func(c builtin.Context, _ []value.Value) (value.Value, error) {
				return c.Node().Own(builtin.FlagValues("label", c.Node().Labels)), nil
			},
		},
		{
			Name: "facts", Doc: "The custom facts, from the files and scripts in the node's facts folders.", Example: `host.facts["rack"] ?? "unknown"`,
			Property: true, Result: types.Map(types.Str, types.Any), Call: reads(source.CustomFacts{}),
		},
		{
			Name: "ec2", Doc: "What EC2 says of this instance, through IMDSv2. It is absent without `--aws-facts`.", Example: `host.ec2.region ?? "on-premises"`,
			Property: true, Result: facts.EC2Type(), Call: reads(source.EC2{}),
		},
	}
	for _, fact := range facts.Host() {
		input := source.HostFact(fact.Name)
		funcs = append(funcs, &builtin.Func{
			Name: fact.Name, Doc: fact.Doc, Example: input.String(), Property: true, Result: fact.Type, Call: reads(input),
		})
	}
	return builtin.Module{Name: "host", Doc: "Facts about this node, followed live. `tend facts` prints them all.", Funcs: funcs}
}

func netModule() builtin.Module {
	var funcs []*builtin.Func
	for _, fact := range facts.Network() {
		input := source.NetworkFact(fact.Name)
		funcs = append(funcs, &builtin.Func{Name: fact.Name, Doc: fact.Doc, Example: input.String(), Result: fact.Type, Call: reads(input)})
	}
	return builtin.Module{Name: "net", Doc: "The kernel's view of the network, followed live. Nothing here sends a packet.", Funcs: funcs}
}

func sysModule() builtin.Module {
	every := func(interval time.Duration) builtin.Param {
		return optional("every", types.Duration, value.Duration(interval))
	}
	return builtin.Module{
		Name: "sys", Doc: "How busy and how full the host is, sampled at the interval `every`. Sizes are in bytes. Pass a comparison through `time.sustained`, or it may flap.",
		Funcs: []*builtin.Func{
			{
				Name: "load", Doc: "Gives the load averages over one, five and fifteen minutes.", Example: `sys.load().five >= 0.0`, Gives: `true`,
				Params: params(every(5 * time.Second)), Result: facts.LoadType(),
				Call: func(c builtin.Context, args []value.Value) (value.Value, error) {
					return sample(c, args[0], func(s source.Sampled) builtin.Source { return source.LoadAverage{Sampled: s} })
				},
			},
			{
				Name: "memory", Doc: "Gives the use of memory and swap. Caches that the kernel can drop count as available.",
				Example: `sys.memory().used_percent <= 100.0`, Gives: `true`,
				Params: params(every(5 * time.Second)), Result: facts.MemoryType(),
				Call: func(c builtin.Context, args []value.Value) (value.Value, error) {
					return sample(c, args[0], func(s source.Sampled) builtin.Source { return source.Memory{Sampled: s} })
				},
			},
			{
				Name: "disk", Doc: "Gives the use of the filesystem that holds `path`, as `df` counts it. It is absent if there is no such path.",
				Example: `sys.disk("/").used_percent <= 100.0`, Gives: `true`,
				Params: params(param("path", types.Str), every(10*time.Second)), Result: facts.DiskType(),
				Call: func(c builtin.Context, args []value.Value) (value.Value, error) {
					p, err := place(c, args[0])
					if err != nil {
						return value.Value{}, err
					}
					return sample(c, args[1], func(s source.Sampled) builtin.Source { return source.Disk{Sampled: s, Path: p.Path} })
				},
			},
		},
	}
}

func reads(input builtin.Source) call {
	return func(c builtin.Context, _ []value.Value) (value.Value, error) { return c.Read(input) }
}

func sample(c builtin.Context, every value.Value, input func(source.Sampled) builtin.Source) (value.Value, error) {
	const shortest = 100 * time.Millisecond
	if every.Duration() < shortest {
		return value.Value{}, fmt.Errorf("every must be at least %s, not %s", shortest, every)
	}
	return c.Read(input(source.Sampled{Every: every.Duration()}))
}
