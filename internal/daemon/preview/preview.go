// Package preview says what a revision would change on this node, and disturbs nothing.
package preview

import (
	"context"
	"log/slog"
	"slices"

	"tend/internal/daemon/program"
	"tend/internal/daemon/session"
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
	// config is the daemon's, for a pass that watches, stores and logs nothing.
	config   session.Config
	live     *session.Session
	running  *program.Program
	readings lang.Readings
	Comparison
	secrecy secrecy
}

// Plan may be called from any goroutine. config is that of the live session, with the labels that the node has now.
// The caller sets the plan's Run and Policies, and drops it if ctx has ended.
func Plan(ctx context.Context, live *session.Session, config lang.Config, revision agent.Proposal) deploy.NodePlan {
	v := &previewer{Proposal: revision, live: live, running: live.Running()}
	v.config = session.Config{Config: config, Path: v.Folder, Log: slog.New(slog.DiscardHandler)}
	v.config.Hub, v.config.ReadOnly = nil, true
	if !v.Trusted {
		v.config.Confine = v.Folder
	}
	v.readings, v.Comparison = v.running.Evaluation.Readings(), Compare(live.Engine, v.running, v.Folder, v.Reverts)
	v.secrecy = v.findSecrets()

	var plan deploy.NodePlan
	compiled, err := program.Compile(ctx, lang.New(v.config.Config), v.Folder)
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
	pass := session.New(v.config)
	p, delta := program.Evaluate(ctx, compiled, pass.Setting(nil))
	defer p.Close()
	if faults := p.Rejections(ctx, v.running); len(faults) > 0 {
		return plan, faults
	}
	if plan.Effects, err = v.rehearse(ctx, pass, p, delta); err != nil {
		return plan, err
	}
	plan.Edits = v.Edits(p)
	plan.Verdicts = v.Policies.Judge(v.Subject(p, &plan))
	return plan, nil
}

// planUntrusted evaluates the revision twice. All that the submitter sees comes from the first time, when it can read
// nothing that the node keeps to itself. The second time it has what the running program has read, less the secrets, and gives only Effects.
func (v *previewer) planUntrusted(ctx context.Context, compiled *lang.Program) (plan deploy.NodePlan, err error) {
	before, after := v.evaluateBlind(ctx, v.running.Compiled), v.evaluateBlind(ctx, compiled)
	defer before.Close()
	defer after.Close()
	if faults := after.Rejections(ctx, before); len(faults) > 0 {
		return plan, faults
	}
	plan.Edits = v.edits(outlineOf(before), after, before.Catalog)
	steady := v.steadySecrets(plan.Edits, before, after)
	plan.Edits = slices.DeleteFunc(plan.Edits, func(edit deploy.Edit) bool { return steady[edit.ID] })
	plan.Verdicts = v.Policies.Judge(v.Subject(after, &plan))

	pass := session.New(v.config)
	p, delta := program.Evaluate(ctx, compiled.Confined(v.readings), pass.Setting(nil))
	defer p.Close()
	if faults := p.Evaluation.Faults(); faults != nil {
		return plan, faults
	}
	plan.Effects, err = v.rehearse(ctx, pass, p, delta)
	plan.Effects = withoutSteady(plan.Effects, steady, p)
	return plan, err
}

// evaluateBlind leaves pending the node's files and secrets, every resource's outputs, and what other nodes export or share.
func (v *previewer) evaluateBlind(ctx context.Context, compiled *lang.Program) *program.Program {
	blind := program.Setting{Fleet: &fleet.Link{}, Seen: program.NewObservations(program.Mode{Detached: true}), Wake: func() {}}
	p, _ := program.Evaluate(ctx, compiled.Confined(lang.Readings{}), blind)
	return p
}

// rehearse makes a dry run of p. It fails only if ctx ends.
func (v *previewer) rehearse(ctx context.Context, pass *session.Session, p *program.Program, delta desired.Delta) ([]deploy.Effect, error) {
	confined := func(spec *desired.Spec) bool { return v.sources.confined(spec) && !v.secrecy.isReachedBy(spec) }
	beside := v.live.Engine.Beside(engine.Preview{Trusted: v.Trusted, Confined: confined, Same: v.sources.same})
	run, err := pass.Rehearse(ctx, p, beside, engine.Update{Delta: delta, Spare: []string{v.Folder, v.config.StateDir}})
	if err != nil {
		return nil, err
	}
	return v.effects(run, p), nil
}
