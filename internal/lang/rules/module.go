package rules

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"tend/internal/lang/builtin"
	"tend/internal/model/types"
	"tend/internal/model/value"
	"tend/resource"
)

const moduleName = "policy"

// worldSource is the one source that a policy can read. Its value is a function value that holds the *judging.
type worldSource struct{}

func (worldSource) String() string                         { return "what the policy judges" }
func (worldSource) Watches(*builtin.Host) []resource.Watch { return nil }

// Load is never called, since the evaluator asks the judging.
func (worldSource) Load(context.Context, *builtin.Host) builtin.Reading { return builtin.Reading{} }

// ChangeType is that of an item of policy.changes.
func ChangeType() *types.Type {
	return types.Record(text("kind"), text("name"), text("action"),
		types.Field{Name: "fields", Type: types.List(types.Str)}, types.Field{Name: "irreversible", Type: types.Bool})
}

// ModuleType is that of an item of policy.modules.
func ModuleType() *types.Type { return types.Record(text("url"), text("ref"), text("commit")) }

func text(name string) types.Field { return types.Field{Name: name, Type: types.Str} }

// Module gives the built-ins that only policies have.
func Module() builtin.Module {
	return builtin.Module{Name: moduleName, Doc: "What a policy judges. Only policies can use it.", Funcs: []*builtin.Func{
		{
			Name: "resources", Doc: "Lists the resources of these kinds, or else of all kinds. That includes those in components, and those that are exported or collected. Each has `kind`, `name`, `exported`, `exporter`, `secrets` and the fields of its kind, as they will be enforced.",
			Example: `[f.name for f in policy.resources("file", "dir") if f.owner == "root"]`,
			Params:  []builtin.Param{{Name: "kinds", Type: types.Str, Variadic: true}}, Result: types.List(types.Ref),
			Call: asks((*judging).resources),
		},
		{
			Name: "changes", Doc: "What the plan would do. The `action` is \"add\", \"change\" or \"remove\".",
			Example: `[c.name for c in policy.changes if c.action == "remove"]`, Property: true, Result: types.List(ChangeType()),
			Call: asks((*judging).changes), Selects: true,
		},
		{
			Name: "modules", Doc: "The modules from git that the program imports, directly or not. The `url` has no `git+`, and `ref` is empty for the default branch.",
			Example: `[m.url for m in policy.modules]`, Property: true, Result: types.List(ModuleType()),
			Call: asks((*judging).modules),
		},
		{
			Name: "environment", Doc: "The node's environment.", Example: `policy.environment == "production"`, Property: true, Result: types.Str,
			Call: asks(func(j *judging, _ builtin.Context, _ []value.Value) (value.Value, error) {
				return value.Str(j.Environment), nil
			}),
		},
		{
			Name: "grants", Doc: "Tells whether a mode has any of the `permissions`. They are spelled as chmod adds them: \"o+w\", \"go+rwx\", \"ug+s\".",
			Example: `policy.grants(0o666, "o+w")`, Gives: `true`, Result: types.Bool,
			Params: []builtin.Param{{Name: "mode", Type: types.Int}, {Name: "permissions", Type: types.Str, Check: func(arg value.Value) error {
				_, err := permissionBits(arg.Str())
				return err
			}}},
			Call: func(_ builtin.Context, args []value.Value) (value.Value, error) {
				bits, err := permissionBits(args[1].Str())
				return value.Bool(args[0].Int()&bits != 0), err
			},
		},
	}}
}

func asks(answer func(*judging, builtin.Context, []value.Value) (value.Value, error)) func(builtin.Context, []value.Value) (value.Value, error) {
	return func(c builtin.Context, args []value.Value) (value.Value, error) {
		v, err := c.Read(worldSource{})
		if err != nil {
			return v, err
		}
		return answer(v.Func().(*judging), c, args)
	}
}

func (j *judging) resources(c builtin.Context, args []value.Value) (value.Value, error) {
	var kinds []string
	for _, kind := range args[0].Items() {
		if kinds = append(kinds, kind.Str()); j.kinds.Kind(kind.Str()) == nil {
			return value.Value{}, fmt.Errorf("there is no kind %s", kind)
		}
	}
	j.outcome.Undecided = j.outcome.Undecided || j.MoreResources
	key := strings.Join(kinds, " ")
	if list, made := j.lists[key]; made {
		return list, nil
	}
	var refs []value.Value
	for _, r := range j.Resources {
		if kinds == nil || slices.Contains(kinds, r.Kind()) {
			refs = append(refs, value.Reference(value.Ref{ID: r.ID}))
		}
	}
	j.lists[key] = value.List(refs...)
	return j.lists[key], c.Spend(int64(len(j.Resources)))
}

func (j *judging) changes(builtin.Context, []value.Value) (value.Value, error) {
	j.outcome.Undecided = j.outcome.Undecided || j.MoreChanges
	if j.changeList.IsNull() {
		items := make([]value.Value, len(j.Changes))
		for i, change := range j.Changes {
			items[i] = value.Record(
				value.Field("kind", value.Str(change.Kind)), value.Field("name", value.Str(change.Name)), value.Field("action", value.Str(change.Action)),
				value.Field("fields", value.Strs(change.Fields)), value.Field("irreversible", value.Bool(change.Irreversible)))
		}
		j.changeList = value.List(items...)
	}
	return j.changeList, nil
}

func (j *judging) modules(builtin.Context, []value.Value) (value.Value, error) {
	items := make([]value.Value, len(j.Modules))
	for i, m := range j.Modules {
		items[i] = value.Record(value.Field("url", value.Str(m.URL)), value.Field("ref", value.Str(m.Ref)), value.Field("commit", value.Str(m.Commit)))
	}
	return value.List(items...), nil
}

func permissionBits(spelled string) (int64, error) {
	classes, letters, _ := strings.Cut(spelled, "+")
	if classes == "" || letters == "" || strings.Trim(classes, "ugoa")+strings.Trim(letters, "rwxst") != "" {
		return 0, fmt.Errorf(`permissions are written like "o+w" or "ug+s", not %q`, spelled)
	}
	var who, what int64
	for _, class := range classes {
		who |= [...]int64{0o4700, 0o2070, 0o1007, 0o7777}[strings.IndexRune("ugoa", class)]
	}
	for _, letter := range letters {
		what |= [...]int64{0o444, 0o222, 0o111, 0o6000, 0o1000}[strings.IndexRune("rwxst", letter)]
	}
	if who&what == 0 {
		return 0, fmt.Errorf("%q names no permission", spelled)
	}
	return who & what, nil
}
