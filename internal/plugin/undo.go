package plugin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"tend/internal/host/durable"
	"tend/internal/host/sealed"
	"tend/internal/host/sourcefiles"
	"tend/internal/model/schema"
	"tend/internal/model/value"
	"tend/internal/plugin/wire"
	"tend/resource"
)

const (
	priorVersion = 1
	// foundName is the file in an undo folder that has a prior's Found.
	foundName = "found.json.age"
)

// prior is a resource.Prior. It names the version of the plugin that last managed the resource, which is the one to undo it.
type prior struct {
	Version    int    `json:"version"`
	Digest     string `json:"plugin"`
	Executable string `json:"executable"`
	// Secrets names the fields that have held one. What was found of them is not shown.
	Secrets []string `json:"secrets,omitempty"`
	// Found is kept encrypted, since nothing tells whether it holds a secret.
	Found found `json:"-"`
}

// found is a plugin's answer to a capture.
type found struct {
	Fields json.RawMessage `json:"fields,omitempty"`
	Prior  json.RawMessage `json:"prior,omitempty"`
}

func readPrior(env *resource.Env, text resource.Prior) (p prior, err error) {
	if len(text) == 0 {
		return p, nil
	}
	if err := json.Unmarshal(text, &p); p.Version > priorVersion {
		return p, fmt.Errorf("its undo record has version %d, and this tend knows only %d", p.Version, priorVersion)
	} else if err != nil || p.Version != priorVersion {
		return p, errors.New("its undo record is damaged")
	}
	kept, err := sealed.ReadFile(env.StateDir, filepath.Join(env.UndoDir, foundName))
	if err != nil {
		return p, fmt.Errorf("cannot read its undo record: %w", err)
	}
	return p, json.Unmarshal(kept, &p.Found)
}

// undoable is the spec of a kind that answers captures.
type undoable struct{ *spec }

func (u undoable) Capture(ctx context.Context, env *resource.Env, earlier resource.Prior) (resource.Prior, error) {
	p, err := readPrior(env, earlier)
	if err != nil {
		return nil, err
	}
	plugin := u.kind.plugin
	if err := durable.MakeFolder(env.UndoDir); err != nil {
		return nil, err
	}
	// Fields say all there is, so the first ones stand.
	if p.Found.Fields == nil {
		if p.Found, err = u.capture(ctx, env, p.Found.Prior); err != nil {
			return nil, err
		}
		text, _ := json.Marshal(p.Found) // It was decoded from JSON.
		if err := sealed.WriteFile(env.StateDir, filepath.Join(env.UndoDir, foundName), text); err != nil {
			return nil, err
		}
	}
	if err := plugin.keep(env, p.Digest); err != nil {
		return nil, fmt.Errorf("cannot keep a copy of the plugin: %w", err)
	}
	p.Version, p.Digest, p.Executable = priorVersion, plugin.Digest, filepath.Base(plugin.Path)
	p.Secrets = slices.Compact(slices.Sorted(slices.Values(slices.Concat(p.Secrets, env.Secrets))))
	return json.Marshal(p)
}

func (u undoable) capture(ctx context.Context, env *resource.Env, earlier json.RawMessage) (found, error) {
	answer, err := run{u.spec, env}.ask(ctx, wire.Request{Op: wire.Capture, Prior: earlier})
	if err != nil {
		return found{}, err
	}
	if (answer.Fields == nil) == (answer.Prior == nil) {
		return found{}, u.kind.plugin.errorf(`its capture must give either "fields" or a "prior"`)
	}
	if _, err := fit(answer.Fields, u.kind.Struct); err != nil {
		return found{}, u.kind.plugin.errorf("its capture's fields: %v", err)
	}
	return found{answer.Fields, answer.Prior}, nil
}

func (u undoable) Undo(ctx context.Context, env *resource.Env, text resource.Prior) (resource.Plan, error) {
	return u.kind.plugin.undo(ctx, env, text)
}

// undo has the version that a prior names plan the way back. That need not be p.
func (p *Plugin) undo(ctx context.Context, env *resource.Env, text resource.Prior) (resource.Plan, error) {
	was, err := readPrior(env, text)
	if err != nil || was.Digest == "" {
		return resource.Plan{}, err
	}
	if was.Digest != p.Digest {
		if p, err = p.host.kept(env, was); err != nil {
			return resource.Plan{}, fmt.Errorf("cannot load the copy of its plugin: %w", err)
		}
	}
	k := p.byName[env.ID.Kind]
	if k == nil {
		return resource.Plan{}, p.errorf("it has no kind %s", env.ID.Kind)
	}
	fields, err := wire.DecodeFields(was.Found.Fields, k.Struct)
	if err != nil {
		return resource.Plan{}, err
	}
	entries := slices.Clone(fields.Entries())
	for _, name := range was.Secrets {
		for i := range entries {
			if entries[i].Key.Str() == name {
				entries[i].Value = entries[i].Value.Conceal()
			}
		}
	}
	// What is absent may lack required fields, and a later version may have dropped some.
	decoded, _ := k.Decode(env.ID.Name, value.Record(entries...))
	env.SecretMemo = env.SecretMemo || was.Secrets != nil
	r := run{&spec{*decoded.(schema.Untagged).Held(), k}, env}
	plan, err := r.plan(ctx, wire.Request{Undo: true, Prior: was.Found.Prior})
	if was.Secrets != nil {
		// The process may not have been sent the secret that it now finds, so it could not be scrubbed.
		for i, change := range plan.Changes {
			plan.Changes[i] = resource.Change{Field: change.Field, To: value.Redacted}
		}
	}
	return plan, err
}

// departed is the spec of a resource whose plugin may be gone. It can only be undone.
type departed struct {
	schema.Values
	host *Host
}

func (*departed) Scheduling() resource.Scheduling { return resource.Scheduling{Slow: true} }

var errDeparted = errors.New("its plugin is not part of the program")

func (*departed) Check(context.Context, *resource.Env) (resource.Plan, error) {
	return resource.Plan{}, errDeparted
}

func (*departed) Capture(context.Context, *resource.Env, resource.Prior) (resource.Prior, error) {
	return nil, errDeparted
}

func (d *departed) Undo(ctx context.Context, env *resource.Env, text resource.Prior) (resource.Plan, error) {
	return (&Plugin{host: d.host}).undo(ctx, env, text)
}

// Named gives a plugin's kind of which only the name is known.
func Named(name string) *schema.Kind { return named(name, nil) }

func named(name string, host *Host) *schema.Kind {
	identity, _, _ := describeField(wire.Field{Name: "name"}) // That is valid.
	return &schema.Kind{
		Kind:   resource.Kind{Name: name, New: func() resource.Spec { return &departed{host: host} }},
		Struct: &schema.Struct{}, Identity: identity, Undoable: true, Withdrawable: true, Plugin: schema.Plugin{Path: name},
	}
}

// Undoing gives the kinds for an engine, which looks up only those of resources that have left or are rolled back.
// It finds every kind of which a plugin has been kept in its kindDir. The Host may be nil.
func (h *Host) Undoing(builtin *schema.Set, kindDir func(kind string) string) *schema.Set {
	if h == nil {
		return builtin
	}
	return builtin.Otherwise(func(name string) *schema.Kind {
		if !schema.IsWord(name) || !sourcefiles.Exists(filepath.Join(kindDir(name), versionsName)) {
			return nil
		}
		return named(name, h)
	})
}
