package plugin

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"tend/internal/base/style"
	"tend/internal/model/schema"
	"tend/internal/model/types"
	"tend/internal/model/value"
	"tend/internal/plugin/wire"
	"tend/resource"
)

// ownFolder is the plugin's part of a folder that tend uses too.
const ownFolder = "/own"

// spec is one resource of a plugin's kind.
type spec struct {
	schema.Values
	kind *kind
}

func (k *kind) newSpec() resource.Spec {
	s := &spec{schema.Values{Fields: k.defaults}, k}
	if k.Undoable {
		return undoable{s}
	}
	return s
}

// Scheduling has resources wait for their plugin in the scheduler, so that one which hangs takes up one worker.
func (s *spec) Scheduling() resource.Scheduling {
	d := &s.kind.declared
	return resource.Scheduling{Slow: true, Poll: wire.Seconds(d.Poll), Timeout: wire.Seconds(d.Timeout), Lock: "plugin:" + s.kind.plugin.family()}
}

func (s *spec) Relations() (r resource.Relations) {
	d, lists := &s.kind.declared, wire.Claims(&r)
	claim := func(claims []string, names value.Value) {
		if names.Kind() != value.ListKind {
			names = value.List(names)
		}
		for _, text := range claims {
			verb, class, _ := strings.Cut(text, " ")
			for _, name := range names.Items() {
				// A conflict over a claim shows its name.
				if name.Str() == "" || name.IsSecret() {
					continue
				}
				made := resource.Claim{Class: class, Name: name.Str()}
				*lists[verb] = append(*lists[verb], made)
				if made.IsPath() && verb != "needs" && verb != "follows" && made.Name != "/" {
					r.Needs = append(r.Needs, resource.Path(path.Dir(made.Name)))
				}
			}
		}
	}
	claim(d.Identity.Claims, value.Str(s.Name))
	for _, field := range d.Fields {
		names, _ := s.Fields.Field(field.Name)
		claim(field.Claims, names)
	}
	state, _ := s.Fields.Field("state")
	r.Absent = state.Str() == "absent"
	return r
}

// Watches has the paths that the resource provides. The plugin is asked for any others.
func (s *spec) Watches() (watches []resource.Watch) {
	r := s.Relations()
	for _, claim := range slices.Concat(r.Owns, r.Edits, r.Makes) {
		if w := (resource.Watch{Path: claim.Name}); claim.IsPath() && !slices.Contains(watches, w) {
			watches = append(watches, w)
		}
	}
	return watches
}

func (s *spec) Check(ctx context.Context, env *resource.Env) (resource.Plan, error) {
	r := run{spec: s, env: env}
	if env.First && env.OnWatch != nil {
		if _, err := r.ask(ctx, wire.Request{Op: wire.Watch}); err != nil {
			return resource.Plan{}, err
		}
	}
	return r.plan(ctx, wire.Request{})
}

// run is one spec in one Env.
type run struct {
	*spec
	env *resource.Env
}

// ask fills in a request, and does what any answer may call for. The answer is there with a refusal too.
func (r run) ask(ctx context.Context, request wire.Request) (answer reply, err error) {
	env := r.env
	request.Kind, request.Name, request.Memo = r.kind.Name, r.Name, env.Memo
	request.DryRun, request.Refresh, request.First = env.DryRun, env.Refresh, env.First
	if request.StateDir = env.StateDir + ownFolder; env.UndoDir != "" {
		request.UndoDir = env.UndoDir + ownFolder
	}
	for name, field := range r.Fields.All() {
		if field.IsSecret() {
			request.Secrets = append(request.Secrets, name.Str())
		}
	}
	if request.Fields, err = wire.Encode(r.Fields); err != nil {
		return answer, resource.Untouched(fmt.Errorf("cannot send its fields to the plugin: %w", err))
	}
	secrets := secretsIn(r.Fields)
	if env.SecretMemo || len(secrets) > 0 {
		secrets = slices.Concat(secrets, stringsIn(request.Memo), stringsIn(request.Prior))
	}
	answer, err = r.kind.plugin.call(ctx, request, secrets, env.Log)
	if env.SecretMemo = env.SecretMemo || answer.Secret; len(answer.Memo) > 0 {
		env.Memo = answer.Memo
	}
	if answer.Watch != nil {
		err = errors.Join(err, r.watch(answer.Watch))
	}
	return answer, err
}

// stringsIn lists what may be secret in a plugin's own JSON.
func stringsIn(text []byte) []string {
	v, _ := wire.Decode(text, types.Any) // With no text, it has none.
	return value.SecretTexts(v.Conceal())
}

func secretsIn(v value.Value) (secrets []string) {
	if !v.IsSecret() {
		return nil
	}
	if text, isScalar := v.Text(); isScalar {
		return []string{text}
	}
	for _, item := range v.Items() {
		secrets = append(secrets, secretsIn(item)...)
	}
	for _, entry := range v.Entries() {
		secrets = append(secrets, secretsIn(entry.Value)...)
	}
	return secrets
}

func (r run) watch(watched []wire.Watched) error {
	watches := make([]resource.Watch, len(watched))
	for i, w := range watched {
		scope := slices.Index(wire.Scopes(), w.Scope)
		if !path.IsAbs(w.Path) || scope < 0 && w.Scope != "" {
			return r.kind.plugin.errorf("a watch needs an absolute path, and its scope is entry, children or tree")
		}
		watches[i] = resource.Watch{Path: path.Clean(w.Path), Scope: resource.Scope(max(scope, 0)), Follow: w.Follow}
	}
	r.env.Watch(watches...)
	return nil
}

// plan makes a check. The apply that may follow has the same request.
func (r run) plan(ctx context.Context, request wire.Request) (plan resource.Plan, err error) {
	request.Op = wire.Check
	answer, err := r.ask(ctx, request)
	if answer.Watch != nil && r.env.OnWatch != nil {
		// It has read what was not watched yet.
		answer, err = r.ask(ctx, request)
	}
	request.Op, request.Changed = wire.Apply, answer.changed
	for _, change := range answer.Changes {
		if change.Field == "" {
			return resource.Plan{}, r.kind.plugin.errorf("a change must name its field")
		}
		plan.Changes = append(plan.Changes, r.change(change))
	}
	plan.Apply = func(ctx context.Context) error {
		_, err := r.ask(ctx, request)
		return err
	}
	if request.Undo {
		return plan, err
	}
	outputs, fault := r.outputs(answer.Answer, err == nil && len(plan.Changes) == 0)
	if !outputs.IsNull() {
		plan.Outputs = outputs
	}
	return plan, errors.Join(err, fault)
}

func (r run) change(c wire.Change) resource.Change {
	change := resource.Change{Field: oneLine(c.Field), From: oneLine(c.From), To: oneLine(c.To)}
	if field, _ := r.Fields.Field(c.Field); field.IsSecret() {
		// What was there before may be an earlier secret.
		if change.To = value.Redacted; c.From != "" {
			change.From = value.Redacted
		}
	} else if c.Before != c.After && !r.Fields.IsSecret() {
		change.Text = &resource.Text{Before: c.Before, After: c.After}
	}
	return change
}

func oneLine(text string) string {
	const longest = 200
	text = style.Clip(text, longest)
	return style.Harmless(strings.ReplaceAll(text, "\n", `\n`))
}

// outputs gives null unless all are there, which they must be once they are due.
func (r run) outputs(answer wire.Answer, due bool) (value.Value, error) {
	described := r.kind.OutputFields
	if described == nil {
		described = &schema.Struct{}
	}
	given, err := fit(answer.Outputs, described)
	if err != nil {
		return value.Null(), r.kind.plugin.errorf("outputs: %v", err)
	}
	for _, field := range described.Fields {
		if _, found := given.Field(field.Name); !found && due {
			return value.Null(), r.kind.plugin.errorf("its check gave no output %s", field.Name)
		} else if !found {
			return value.Null(), nil
		}
	}
	if given.Len() == 0 {
		return value.Null(), nil
	}
	return given, nil
}

// fit reads some of a struct's fields from a plugin. Its errors quote no value, which may be secret.
func fit(text []byte, described *schema.Struct) (value.Value, error) {
	given, err := wire.DecodeFields(text, described)
	if err != nil {
		return given, err
	}
	entries := slices.Clone(given.Entries())
	for i, entry := range entries {
		field := described.Field(entry.Key.Str())
		if field == nil {
			return given, fmt.Errorf("%s is not in the schema", entry.Key)
		}
		if entry.Value.IsNull() {
			continue
		}
		if _, err := field.Fit(entry.Value.Conceal()); err != nil {
			return given, fmt.Errorf("%s %w", field.Name, err)
		}
		entries[i].Value, _ = field.Fit(entry.Value)
	}
	return value.Record(entries...), nil
}
