package conformance

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"

	"tend/internal/base/pathname"
	"tend/internal/model/core/inner"
	"tend/internal/model/schema"
	"tend/internal/model/value"
	"tend/resource"
)

// Resource is one declared resource, which a test drives as the engine would.
// Whatever it does, a secret that shows in a change, an error or the log fails the test.
type Resource struct {
	// Env may be changed between runs.
	Env resource.Env
	// Outputs are those of the last check.
	Outputs any

	t       T
	kind    *schema.Kind
	fields  value.Value
	secrets []string
	prior   resource.Prior
	log     *logBuffer
}

// Declare makes a resource of kind. The test ends if it is not valid.
func Declare(t T, kind resource.Kind, name string, fields Fields) *Resource {
	t.Helper()
	return DeclareAs(t, derive(t, kind), name, fields)
}

// DeclareAs is Declare for a kind that has its schema already.
func DeclareAs(t T, kind *schema.Kind, name string, fields Fields) *Resource {
	t.Helper()
	state := t.TempDir()
	r := &Resource{t: t, kind: kind, log: &logBuffer{}}
	r.Env = resource.Env{
		Log:      slog.New(slog.NewTextHandler(r.log, &slog.HandlerOptions{Level: slog.LevelDebug})),
		StateDir: filepath.Join(state, "kind"), UndoDir: filepath.Join(state, "undo"), Internal: inner.Env{MayPurge: true},
	}
	r.Manage()
	r.declare(name, fields)
	return r
}

// Sibling declares another resource of r's kind, with the same surroundings. It is cheap enough for thousands.
func (r *Resource) Sibling(name string, fields Fields) *Resource {
	r.t.Helper()
	sibling := &Resource{Env: r.Env, t: r.t, kind: r.kind, log: r.log}
	sibling.Env.Memo, sibling.Env.UndoDir = nil, fmt.Sprintf("%s-%p", r.Env.UndoDir, sibling)
	sibling.declare(name, fields)
	return sibling
}

// Redeclare changes the resource's fields, as a reload does.
func (r *Resource) Redeclare(fields Fields) {
	r.t.Helper()
	r.declare(r.Env.ID.Name, fields)
}

func (r *Resource) declare(name string, fields Fields) {
	r.t.Helper()
	r.fields = fields.record()
	name, err := validate(r.kind, name, r.fields)
	if err != nil {
		r.t.Fatalf("%s is not valid: %v", r.kind.Name, err)
	}
	r.Env.ID, r.Env.First, r.Env.Secrets = resource.ID{Kind: r.kind.Name, Name: name}, true, nil
	for _, entry := range r.fields.Entries() {
		if entry.Value.IsSecret() {
			r.Env.Secrets = append(r.Env.Secrets, entry.Key.Str())
		}
	}
	r.secrets = append(r.secrets, secretsIn(r.fields)...)
}

// Faults gives what a user would be told is wrong with a declaration, or nil.
func Faults(t T, kind resource.Kind, name string, fields Fields) error {
	t.Helper()
	_, err := validate(derive(t, kind), name, fields.record())
	return err
}

// Find picks a kind by name.
func Find(t T, kinds []resource.Kind, name string) resource.Kind {
	t.Helper()
	at := slices.IndexFunc(kinds, func(kind resource.Kind) bool { return kind.Name == name })
	if at < 0 {
		t.Fatalf("there is no kind %s", name)
	}
	return kinds[at]
}

func derive(t T, kind resource.Kind) *schema.Kind {
	t.Helper()
	set, err := schema.NewSet(kind)
	if err != nil {
		t.Fatal(err)
	}
	return set.Kind(kind.Name)
}

func validate(kind *schema.Kind, name string, fields value.Value) (canonical string, err error) {
	if canonical, err = kind.Canonical(name); err != nil {
		return "", err
	}
	spec, err := kind.Decode(canonical, fields)
	if validator, ok := spec.(resource.Validator); ok && err == nil {
		err = validator.Validate()
	}
	return canonical, err
}

// Manage says which paths the rest of the program claims.
func (r *Resource) Manage(paths ...string) {
	r.Env.Internal.Claims = func(path string) bool { return slices.Contains(paths, path) }
	r.Env.Internal.Manages = func(path string) bool {
		return slices.ContainsFunc(paths, func(claimed string) bool { return pathname.Within(claimed, path) })
	}
}

// Spec decodes a fresh spec.
func (r *Resource) Spec() resource.Spec {
	spec, _ := r.kind.Decode(r.Env.ID.Name, r.fields) // declare has seen it succeed
	return spec
}

// bareSpec holds only the name.
func (r *Resource) bareSpec() resource.Spec {
	spec, _ := r.kind.Decode(r.Env.ID.Name, value.Record()) // it lacks the required fields on purpose
	return spec
}

// Log gives all that the resource has logged.
func (r *Resource) Log() string { return r.log.String() }

// Plan checks the resource as a dry run does.
func (r *Resource) Plan() (resource.Plan, error) {
	r.t.Helper()
	env := r.Env
	env.DryRun = true
	return r.vet(r.Spec().Check(r.t.Context(), &env))
}

// Check checks the resource, for a plan that may be applied.
func (r *Resource) Check() (resource.Plan, error) {
	r.t.Helper()
	plan, err := r.vet(r.Spec().Check(r.t.Context(), &r.Env))
	r.Outputs = plan.Outputs
	return plan, err
}

// Capture records what is there now, as the engine does before each new spec with on_remove = "undo".
func (r *Resource) Capture() {
	r.t.Helper()
	undoer, ok := r.Spec().(resource.Undoer)
	if !ok {
		r.t.Fatalf("%s has no undo", r.kind.Name)
	}
	prior, err := undoer.Capture(r.t.Context(), &r.Env, r.prior)
	if err != nil || !json.Valid(prior) {
		r.t.Fatalf("capturing %s gave %q, %v", r.Env.ID, prior, err)
	}
	r.keepsSecrets("the undo record", string(prior))
	r.prior = prior
}

// PlanUndo plans the way back to what was captured, from nothing but the name and the record.
func (r *Resource) PlanUndo() (resource.Plan, error) {
	r.t.Helper()
	undoer, ok := r.bareSpec().(resource.Undoer)
	if !ok || r.prior == nil {
		return resource.Plan{}, errors.New("nothing was captured")
	}
	env := r.Env
	env.Secrets, env.Memo = nil, nil
	return r.vet(undoer.Undo(r.t.Context(), &env, r.prior))
}

// MustUndo plans the way back, applies it and plans again. It ends the test on an error.
func (r *Resource) MustUndo() []resource.Change {
	r.t.Helper()
	plan, err := r.PlanUndo()
	switch {
	case err != nil || len(plan.Changes) == 0:
	case plan.Step != nil:
		err = r.applyAll([]resource.Step{plan.Step})[0]
	default:
		err = plan.Apply(r.t.Context())
	}
	if err == nil {
		err = stillWrong(r.PlanUndo())
	}
	if err != nil {
		r.t.Fatalf("%s was not undone: %v", r.Env.ID, err)
	}
	return plan.Changes
}

// Summary spells changes for comparison, as in "mode: 0600 -> 0644; owner: -> ada".
func Summary(changes []resource.Change) string {
	parts := make([]string, len(changes))
	for i, change := range changes {
		parts[i] = strings.TrimSpace(change.Field+": "+change.From) + " -> " + change.To
	}
	return strings.Join(parts, "; ")
}
