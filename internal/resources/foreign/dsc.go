package foreign

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"tend/internal/host/command"
	"tend/internal/model/data"
	"tend/internal/model/value"
	"tend/resource"
)

type dsc struct {
	Label      string            `tend:"label,name" doc:"Any name for the instance."`
	Type       string            `tend:"type" doc:"The resource type, such as Example/Motd. Its manifest is looked for on DSC_RESOURCE_PATH, or else on PATH."`
	Manifest   string            `tend:"manifest,source" doc:"The manifest's file, in JSON or YAML. If it has several resources, type picks one."`
	Properties resource.Data     `tend:"properties" doc:"The desired state, as a record or a map."`
	Env        map[string]string `tend:"env" doc:"Environment variables to set for its commands, and for the search."`
	common
}

type dscOutputs struct {
	State resource.Data `tend:"state" doc:"The actual state, as test or get last gave it."`
}

func (s *dsc) Validate() error {
	faults := []error{s.validate(), validateKeyed("properties", s.Properties), command.ValidateEnv(s.Env)}
	if s.Type == "" && s.Manifest == "" {
		faults = append(faults, &resource.FieldError{Message: "a dsc resource must say which resource it uses", Hint: "set type or manifest"})
	} else if s.Type != "" && strings.Count(s.Type, "/") != 1 {
		faults = append(faults, resource.Invalid("type", "must have the form Owner.Group/Name"))
	}
	if exist := at(decoded(s.Properties), "_exist"); !exist.IsNull() && exist.Kind() != value.BoolKind {
		faults = append(faults, resource.Invalid("properties", "_exist must be true or false"))
	}
	return errors.Join(faults...)
}

func (s *dsc) Watches() []resource.Watch     { return s.watches(s.Manifest) }
func (s *dsc) Relations() resource.Relations { return s.relations(s.Manifest) }
func (*dsc) Scheduling() resource.Scheduling { return resource.Scheduling{Slow: true} }

func (s *dsc) Check(ctx context.Context, env *resource.Env) (resource.Plan, error) {
	m, err := s.findManifest()
	if err != nil {
		return resource.Plan{}, err
	}
	i := &instance{dsc: s, voice: s.voice(env), manifest: m, desired: value.Map(without(decoded(s.Properties))...)}
	if i.schema, err = i.loadSchema(ctx); err != nil {
		return resource.Plan{}, err
	}
	if err := i.schema.admits(i.desired); err != nil {
		return resource.Plan{}, fmt.Errorf("%s: %w", m.Type, err)
	}
	return s.plan(ctx, env, i, m.path, fmt.Sprint(m.Type, s.Properties.JSON, s.Env))
}

// instance is one use of a command resource.
type instance struct {
	*dsc
	voice    voice
	manifest *manifest
	schema   stateSchema
	desired  value.Value
	// foreseen is what the last rehearsal found.
	foreseen []resource.Change
	// stderr is that of the last command.
	stderr string
}

func (*instance) outputs(result string) any { return dscOutputs{resource.Data{JSON: result}} }

func (i *instance) loadSchema(ctx context.Context) (stateSchema, error) {
	root := decoded(resource.Data{JSON: string(i.manifest.Schema.Embedded)})
	var err error
	if op := i.manifest.Schema.Command; op != nil {
		var output string
		if output, err = i.invoke(ctx, "schema", op); err == nil {
			root, err = i.object("schema", output)
		}
	}
	return stateSchema{root, root}, err
}

func (i *instance) object(name, output string) (value.Value, error) {
	v, err := data.JSON.Decode("", output)
	if err != nil || !data.IsKeyed(v) {
		return v, i.nonsense(name, "it gave no JSON object", output)
	}
	return v, nil
}

func (i *instance) nonsense(name, fault, output string) error {
	err := i.voice.explain(fmt.Errorf("%s: %s: %s", i.manifest.Type, name, fault), "; standard output: ", output)
	return i.voice.withStderr(err, i.stderr)
}

func (i *instance) get(ctx context.Context) (value.Value, error) {
	output, err := i.invoke(ctx, "get", i.manifest.Get)
	if err != nil {
		return value.Null(), err
	}
	return i.object("get", output)
}

// test gives the actual state, and the properties that differ.
func (i *instance) test(ctx context.Context) (actual value.Value, differ []string, err error) {
	op, output := i.manifest.Test, ""
	if op != nil {
		if output, err = i.invoke(ctx, "test", op); err != nil {
			return actual, nil, err
		}
	}
	switch {
	case op != nil && op.Return == "stateAndDiff":
		state, rest, _ := strings.Cut(strings.TrimSpace(output), "\n")
		names, _ := data.JSON.Decode("", rest)
		if names.Kind() != value.ListKind {
			return actual, nil, i.nonsense("test", "its second line is no list of properties", output)
		}
		for _, name := range names.Items() {
			differ = append(differ, plain(name))
		}
		actual, err = i.object("test", state)
		return actual, differ, err
	case op != nil && (op.Return == "state" || strings.Contains(output, `"_inDesiredState"`)):
		actual, err = i.object("test", output)
	default:
		actual, err = i.get(ctx)
	}
	return actual, i.schema.differences(i.desired, actual), err
}

func (i *instance) rehearse(ctx context.Context) (answer, error) {
	actual, differ, err := i.test(ctx)
	if err != nil {
		return answer{}, err
	}
	right := len(differ) == 0
	if verdict := at(actual, "_inDesiredState"); i.manifest.Test != nil && !verdict.IsNull() {
		if right = verdict.Bool(); verdict.Kind() != value.BoolKind {
			return answer{}, i.nonsense("test", "_inDesiredState is neither true nor false", "")
		}
	}
	if i.foreseen = nil; !right {
		i.foreseen = i.changes(actual, differ)
	}
	return answer{i.foreseen, encoded(value.Map(without(actual, "_inDesiredState")...))}, nil
}

func (i *instance) changes(actual value.Value, differ []string) (changes []resource.Change) {
	for _, name := range differ {
		change := resource.Change{Field: cmp.Or(name, "state"), From: plain(at(actual, name)), To: plain(at(i.desired, name))}
		switch {
		case name == "_exist":
			change.From, change.To = fmt.Sprint(exists(actual)), fmt.Sprint(exists(i.desired))
		case i.schema.property(name).isWriteOnly():
			change.From, change.To = "", value.Redacted
		case strings.Contains(change.From+change.To, "\n"):
			change.Text = differing(change.From, change.To)
		}
		changes = append(changes, change)
	}
	if len(changes) == 0 {
		return []resource.Change{reported("")}
	}
	return changes
}

// perform ignores what set prints, since the check that follows asks again.
func (i *instance) perform(ctx context.Context) (answer, error) {
	m := i.manifest
	name, op := "set", m.Set
	if !exists(i.desired) && (op == nil || !op.HandlesExist) {
		name, op = "delete", m.Delete
	}
	if op == nil {
		return answer{}, resource.Untouched(fmt.Errorf("%s cannot be repaired, since its manifest has no %s", m.Type, name))
	}
	if _, err := i.invoke(ctx, name, op); err != nil {
		return answer{}, err
	}
	if i.foreseen != nil {
		return answer{changes: slices.Clone(i.foreseen)}, nil
	}
	actual, err := i.get(ctx)
	return answer{[]resource.Change{{Field: name, To: "was run"}}, encoded(actual)}, err
}
