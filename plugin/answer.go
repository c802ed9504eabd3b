package plugin

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"tend/internal/model/schema"
	"tend/internal/model/value"
	"tend/internal/plugin/wire"
	"tend/resource"
)

// exchange is one request, and its answer so far.
type exchange struct {
	request wire.Request
	answer  wire.Answer
	kind    *schema.Kind
	spec    resource.Spec
	env     resource.Env
}

func answer(ctx context.Context, kinds *schema.Set, request wire.Request) wire.Answer {
	x := &exchange{request: request, answer: wire.Answer{ID: request.ID}, kind: kinds.Kind(request.Kind)}
	var err error
	switch {
	case request.Op == wire.Schema:
		x.answer.Manifest, err = describe(kinds)
	case x.kind == nil:
		err = fmt.Errorf("there is no kind %q", request.Kind)
	case request.Op == wire.Inventory:
		err = x.list(ctx)
	default:
		err = x.run(ctx)
	}
	if err != nil {
		x.answer.Error, x.answer.Missing, x.answer.Untouched = err.Error(), errors.Is(err, resource.ErrMissing), errors.Is(err, resource.ErrUntouched)
	}
	return x.answer
}

func (x *exchange) run(ctx context.Context) (err error) {
	r := &x.request
	if err := x.decode(); err != nil {
		return err
	}
	x.env = resource.Env{
		ID: resource.ID{Kind: r.Kind, Name: r.Name}, Log: slog.New(slog.NewTextHandler(os.Stderr, nil)), StateDir: r.StateDir, UndoDir: r.UndoDir,
		Refresh: r.Refresh, First: r.First, DryRun: r.DryRun, Secrets: r.Secrets, Memo: r.Memo,
	}
	defer func() { x.answer.Memo, x.answer.Secret = x.env.Memo, x.env.SecretMemo }()
	switch undoer, undoes := x.spec.(resource.Undoer); {
	case r.Op == wire.Watch:
		x.watch(nil)
	case r.Op == wire.Check:
		x.env.OnWatch = x.watch
		err = x.check(ctx)
	case r.Op == wire.Apply:
		err = x.apply(ctx)
	case r.Op == wire.Capture && undoes:
		x.answer.Prior, err = undoer.Capture(ctx, &x.env, r.Prior)
	default:
		err = fmt.Errorf("it has no operation %q", r.Op)
	}
	return err
}

func (x *exchange) decode() error {
	if x.request.Undo {
		x.spec = x.kind.Named(x.request.Name)
		return nil
	}
	fields, err := wire.DecodeFields(x.request.Fields, x.kind.Struct)
	if err != nil {
		return err
	}
	x.spec, err = x.kind.Decode(x.request.Name, fields)
	if validator, ok := x.spec.(resource.Validator); ok && err == nil {
		err = validator.Validate()
	}
	return err
}

// watch answers with the spec's own watches too, since an answer replaces them all.
func (x *exchange) watch(found []resource.Watch) {
	var all []resource.Watch
	if watched, ok := x.spec.(resource.Watched); ok {
		all = watched.Watches()
	}
	x.answer.Watch = nil
	for _, w := range append(all, found...) {
		if w.Feed == nil {
			x.answer.Watch = append(x.answer.Watch, wire.Watched{Path: w.Path, Scope: wire.Scopes()[w.Scope], Follow: w.Follow})
		}
	}
}

func (x *exchange) plan(ctx context.Context) (resource.Plan, error) {
	if undoer, ok := x.spec.(resource.Undoer); ok && x.request.Undo {
		return undoer.Undo(ctx, &x.env, x.request.Prior)
	}
	return x.spec.Check(ctx, &x.env)
}

func (x *exchange) check(ctx context.Context) error {
	plan, err := x.plan(ctx)
	if plan.Attempt != nil {
		return errors.New("its plan has an Attempt, which a plugin cannot make")
	}
	for _, c := range plan.Changes {
		change := wire.Change{Field: c.Field, From: c.From, To: c.To}
		if c.Text != nil {
			change.Before, change.After = c.Text.Before, c.Text.After
		}
		x.answer.Changes = append(x.answer.Changes, change)
	}
	// A map keeps the outputs that are null.
	outputs, fault := wire.Encode(value.Map(schema.Encode(plan.Outputs).Entries()...))
	x.answer.Outputs = outputs
	return errors.Join(err, fault)
}

// apply plans again, since a plan's functions cannot cross a pipe, and other requests may have come between.
func (x *exchange) apply(ctx context.Context) error {
	switch plan, err := x.plan(ctx); {
	case err != nil || len(plan.Changes) == 0:
		return err
	case plan.Apply != nil:
		return plan.Apply(ctx)
	case plan.Step != nil:
		return errors.Join(plan.Step.ApplyAll(ctx, []resource.Step{plan.Step})...)
	}
	return errors.New("its plan has changes, and no way to make them")
}

func (x *exchange) list(ctx context.Context) error {
	lister, ok := x.kind.New().(Lister)
	if !ok {
		return fmt.Errorf("%s has no inventory", x.kind.Name)
	}
	specs, err := lister.List(ctx, x.request.Within)
	if err != nil {
		return err
	}
	for _, spec := range specs {
		all, fresh := schema.Encode(spec), schema.Encode(x.kind.New())
		name, _ := all.Get(x.kind.Identity.Key)
		var set []value.Entry
		for _, field := range x.kind.Fields {
			v, _ := all.Get(field.Key)
			if unset, _ := fresh.Get(field.Key); field.Required || value.Compare(v, unset) != 0 {
				set = append(set, value.Entry{Key: field.Key, Value: v})
			}
		}
		fields, err := wire.Encode(value.Record(set...))
		if err != nil {
			return err
		}
		x.answer.Resources = append(x.answer.Resources, wire.Found{Name: name.Str(), Fields: fields})
	}
	return nil
}
