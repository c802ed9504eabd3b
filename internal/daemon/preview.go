package daemon

import (
	"context"
	"log/slog"
	"slices"

	"tend/internal/deploy/agent"
	"tend/internal/engine"
	"tend/internal/lang"
	"tend/internal/model/deploy"
	"tend/internal/model/desired"
	"tend/internal/model/fleet"
)

// previewer plans one revision.
type previewer struct {
	agent.Proposal
	// options are the daemon's, for a pass that watches, stores and logs nothing.
	options  Options
	live     *session
	running  *program
	readings lang.Readings
	comparison
	secrecy secrecy
}

// preview says what a revision would change. It may be called from any goroutine, and disturbs nothing.
// The caller sets the plan's Run and Policies, and drops it if ctx has ended.
func (s *session) preview(ctx context.Context, revision agent.Proposal) deploy.NodePlan {
	v := &previewer{Proposal: revision, options: *s.Options, live: s, running: s.running.Load()}
	v.options.Path, v.options.Labels, v.options.Log = v.Folder, s.labels(), slog.New(slog.DiscardHandler)
	v.options.Hub, v.options.ReadOnly = nil, true
	if !v.Trusted {
		v.options.Confine = v.Folder
	}
	v.readings, v.comparison = v.running.evaluation.Readings(), s.compareWith(v.running, v.Folder, v.Reverts)
	v.secrecy = v.findSecrets()

	var plan deploy.NodePlan
	compiled, err := compile(ctx, lang.New(v.options.Config), v.Folder)
	switch {
	case err != nil:
	case v.Trusted:
		plan, err = v.planTrusted(ctx, compiled)
	default:
		plan, err = v.planUntrusted(ctx, compiled)
	}
	if err != nil {
		plan = deploy.NodePlan{Error: err.Error()}
	}
	return v.tidy(plan)
}

func (v *previewer) planTrusted(ctx context.Context, compiled *lang.Program) (plan deploy.NodePlan, err error) {
	pass := newSession(&v.options)
	p, delta := pass.evaluate(ctx, compiled, nil, pass.seen, pass.inputChanged)
	defer p.close()
	if faults := p.rejections(ctx, v.running); len(faults) > 0 {
		return plan, faults
	}
	if plan.Effects, err = v.rehearse(ctx, pass, p, delta); err != nil {
		return plan, err
	}
	plan.Edits = v.edits(v.asked, p, nil)
	plan.Verdicts = v.Policies.Judge(v.subject(p, &plan))
	return plan, nil
}

// planUntrusted evaluates the revision twice. All that the submitter sees comes from the first time, when it can read
// nothing that the node keeps to itself. The second time it has what the running program has read, less the secrets, and gives only Effects.
func (v *previewer) planUntrusted(ctx context.Context, compiled *lang.Program) (plan deploy.NodePlan, err error) {
	before, after := v.evaluateBlind(ctx, v.running.compiled), v.evaluateBlind(ctx, compiled)
	defer before.close()
	defer after.close()
	if faults := after.rejections(ctx, before); len(faults) > 0 {
		return plan, faults
	}
	plan.Edits = v.edits(outlineOf(before), after, before.catalog)
	steady := v.steadySecrets(plan.Edits, before, after)
	plan.Edits = slices.DeleteFunc(plan.Edits, func(edit deploy.Edit) bool { return steady[edit.ID] })
	plan.Verdicts = v.Policies.Judge(v.subject(after, &plan))

	pass := newSession(&v.options)
	p, delta := pass.evaluate(ctx, compiled.Confined(v.readings), nil, pass.seen, pass.inputChanged)
	defer p.close()
	plan.Effects, err = v.rehearse(ctx, pass, p, delta)
	plan.Effects = withoutSteady(plan.Effects, steady, p)
	return plan, err
}

// evaluateBlind leaves pending the node's files and secrets, every resource's outputs, and what other nodes export or share.
func (v *previewer) evaluateBlind(ctx context.Context, compiled *lang.Program) *program {
	blind, seen := *v.live.Options, newObservations()
	blind.Fleet, seen.detached = &fleet.Link{}, true
	p, _ := blind.evaluate(ctx, compiled.Confined(lang.Readings{}), nil, seen, func() {})
	return p
}

// rehearse makes a dry run of p. It fails only if ctx ends.
func (v *previewer) rehearse(ctx context.Context, pass *session, p *program, delta desired.Delta) ([]deploy.Effect, error) {
	confined := func(spec *desired.Spec) bool { return v.sources.confined(spec) && !v.secrecy.isReachedBy(spec) }
	pass.startEngine(v.live.engine.Beside(engine.Preview{Trusted: v.Trusted, Confined: confined, Same: v.sources.same}))
	defer pass.engine.Stop()
	pass.running.Store(p)
	pass.send(engine.Update{Delta: delta, Spare: []string{v.Folder, pass.StateDir}})
	if err := pass.finish(ctx, func(engine.Progress) {}); err != nil {
		return nil, err
	}
	return v.effects(pass.engine.Snapshot(), p), nil
}
