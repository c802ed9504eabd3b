package trial

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"tend/internal/base/graph"
	"tend/internal/lang/builtin"
	"tend/internal/model/desired"
	"tend/internal/model/diag"
	"tend/internal/model/schema"
	"tend/internal/model/types"
	"tend/internal/model/value"
	"tend/resource"
)

// graphSource is what the questions of a test wait for. Its value is a function value that holds a *result.
type graphSource struct{}

func (graphSource) String() string                         { return "the graph under test" }
func (graphSource) Watches(*builtin.Host) []resource.Watch { return nil }

// Load is never called: the test sets the input once the graph is built.
func (graphSource) Load(context.Context, *builtin.Host) builtin.Reading { return builtin.Reading{} }

// result is the graph that the program under test came to.
type result struct {
	*desired.Graph
	kinds *schema.Set
}

type vertex = graph.Node[resource.ID, desired.Node, desired.Link]

func (r *result) Same(other value.Function) bool { return other == value.Function(r) }

// Module gives the built-ins that only tests have.
func Module() builtin.Module {
	one := []builtin.Param{{Name: "resource", Type: types.Ref}}
	two := []builtin.Param{{Name: "first", Type: types.Ref}, {Name: "second", Type: types.Ref}}
	return builtin.Module{Name: "graph", Doc: "Questions about the graph that a program comes to. Only tests can ask them.", Funcs: []*builtin.Func{
		{
			Name: "has", Doc: "Tells whether a resource or component instance is declared.",
			Example: `graph.has(@file["/etc/motd"])`, Params: one, Result: types.Bool,
			Call: asks(func(r *result, args []value.Value) (value.Value, error) {
				return value.Bool(r.Node(args[0].Ref().ID) != nil), nil
			}),
		},
		{
			Name: "names", Doc: "Lists, in order, the names of the declared resources of one kind.",
			Example: `graph.names("file")`, Params: []builtin.Param{{Name: "kind", Type: types.Str}}, Result: types.List(types.Str),
			Call: asks((*result).names),
		},
		{
			Name: "fields", Doc: "Gives all of a resource's fields, the common ones too. One that the program does not set has its default, or is null. `@kind[\"name\"].field` is short for reading one.",
			Example: `graph.fields(@file["/etc/motd"]).mode`, Params: one, Result: types.Any, Selects: true,
			Call: asks((*result).fields),
		},
		{
			Name: "exports", Doc: "Lists, in order, the names of the exported resources of one kind.",
			Example: `graph.exports("file")`, Params: []builtin.Param{{Name: "kind", Type: types.Str}}, Result: types.List(types.Str),
			Call: asks((*result).exports),
		},
		{
			Name: "exported", Doc: "Gives the fields that an export sets, and its `tags`, as they cross the cluster.",
			Example: `graph.exported(@file["/etc/backends/web1"]).content`, Params: one, Result: types.Any, Selects: true,
			Call: asks((*result).exported),
		},
		{
			Name: "before", Doc: "Tells whether `first` is always done before `second`: by a stated or inferred edge, through components, or through other resources.",
			Example: `graph.before(@dir["/etc/app"], @file["/etc/app/app.conf"])`, Params: two, Result: types.Bool,
			Call: asks(func(r *result, args []value.Value) (value.Value, error) { return r.leads(args, false) }),
		},
		{
			Name: "refreshes", Doc: "Tells whether a change to `first` refreshes `second`, directly or through components.",
			Example: `graph.refreshes(@file["/etc/app/app.conf"], @exec["reload"])`, Params: two, Result: types.Bool,
			Call: asks(func(r *result, args []value.Value) (value.Value, error) { return r.leads(args, true) }),
		},
		{
			Name: "held", Doc: "Tells whether a declared resource is held. The test must expect the hold, with `holds`.",
			Example: `graph.held(@file["/etc/motd"])`, Params: one, Result: types.Bool,
			Call: asks(func(r *result, args []value.Value) (value.Value, error) {
				v, err := r.declared(args[0])
				return value.Bool(err == nil && r.end(v).Value.Hold != nil), err
			}),
		},
	}}
}

func asks(answer func(*result, []value.Value) (value.Value, error)) func(builtin.Context, []value.Value) (value.Value, error) {
	return func(c builtin.Context, args []value.Value) (value.Value, error) {
		v, err := c.Read(graphSource{})
		if err != nil {
			return v, err
		}
		return answer(v.Func().(*result), args)
	}
}

// declared refuses what is not there, so that a slip in a name cannot make a negated question pass.
func (r *result) declared(ref value.Value) (*vertex, error) {
	id := ref.Ref().ID
	if v := r.Node(id); v != nil {
		return v, nil
	}
	missing := value.Unknownf(value.Invalid, "%s is not declared", id)
	missing.Hint = diag.DidYouMean(id.Name, r.namesOf(id.Kind))
	return nil, missing
}

// end gives the node that is done when the resource or component instance is.
func (r *result) end(v *vertex) *vertex { return cmp.Or(r.Node(desired.EndOf(v.Key)), v) }

func (r *result) namesOf(kind string) []string {
	var names []string
	for _, v := range r.Nodes() {
		if v.Key.Kind == kind {
			names = append(names, v.Key.Name)
		}
	}
	slices.Sort(names)
	return names
}

func (r *result) names(args []value.Value) (value.Value, error) {
	if kind := args[0].Str(); r.kinds.Kind(kind) == nil {
		return value.Value{}, fmt.Errorf("there is no kind %q; for a component, ask graph.has", kind)
	}
	return value.Strs(r.namesOf(args[0].Str())), nil
}

func (r *result) fields(args []value.Value) (value.Value, error) {
	v, err := r.declared(args[0])
	if err != nil {
		return value.Value{}, err
	}
	spec := v.Value.Spec
	switch {
	case spec == nil:
		return value.Value{}, fmt.Errorf("%s is a component: read its parameters and outputs by name", v.Key)
	case !spec.Known():
		return value.Value{}, fmt.Errorf("%s is held, so its fields are not known", v.Key)
	}
	return value.Record(slices.Concat(
		defaults(spec.Kind.Struct, schema.Encode(spec.Kind.New())), defaults(r.kinds.Common, schema.Encode(schema.DefaultCommon())),
		spec.Fields.Entries(), spec.CommonFields.Entries())...), nil
}

func defaults(described *schema.Struct, initial value.Value) []value.Entry {
	entries := make([]value.Entry, len(described.Fields))
	for i, field := range described.Fields {
		if entries[i].Key = value.Str(field.Name); field.Default != "" || field.Type == types.Bool {
			entries[i].Value, _ = initial.Field(field.Name)
		}
	}
	return entries
}

// leads tells whether a path leads from the first argument to the second. A refresh passes through no resource.
func (r *result) leads(args []value.Value, refresh bool) (value.Value, error) {
	from, err := r.declared(args[0])
	if err != nil {
		return value.Value{}, err
	}
	to, err := r.declared(args[1])
	if err != nil {
		return value.Value{}, err
	}
	seen := map[*vertex]bool{}
	for queue := []*vertex{r.end(from)}; len(queue) > 0 && !seen[to]; queue = queue[1:] {
		for _, edge := range queue[0].Out() {
			if seen[edge.To] || refresh && !edge.Value.Refresh {
				continue
			}
			if seen[edge.To] = true; !refresh || edge.To.Value.Spec == nil {
				queue = append(queue, edge.To)
			}
		}
	}
	return value.Bool(seen[to]), nil
}
