package runs

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"tend/internal/model/deploy"
)

// An act is what a person does to a run. Like decide, it is pure.
type act func(env *environment, run *record, decision deploy.Decision) error

func words(state deploy.State) string { return strings.ReplaceAll(string(state), "_", " ") }

// override covers a policy that is undecided, too: a node would otherwise stop the rollout to ask.
func override(_ *environment, run *record, _ deploy.Decision) error {
	if run.State != deploy.AwaitingOverride && run.State != deploy.AwaitingApproval {
		return conflict("run %d is not awaiting an override; its state is %s", run.ID, words(run.State))
	}
	overrides := fingerprints{}
	run.Policies = slices.Clone(run.Policies)
	for i, result := range run.Policies {
		if result.Level == deploy.SoftMandatory && (result.Outcome == failed || result.Outcome == undecided) {
			run.Policies[i].Outcome, overrides[result.Policy] = overridden, run.Progress.Judged[result.Policy]
		}
	}
	if len(overrides) == 0 {
		return conflict("run %d has nothing to override; it is awaiting approval", run.ID)
	}
	maps.Copy(overrides, run.Progress.Overrides)
	run.State, run.Reason, run.Progress.Overrides = deploy.AwaitingApproval, "", overrides
	if run.approved() {
		run.State = deploy.RollingOut
	}
	return nil
}

func approve(_ *environment, run *record, _ deploy.Decision) error {
	if run.State != deploy.AwaitingApproval {
		return conflict("run %d is not awaiting approval; its state is %s", run.ID, words(run.State))
	}
	run.State, run.Progress.Approved = deploy.RollingOut, true
	return nil
}

func discard(env *environment, run *record, decision deploy.Decision) error {
	reason := "discarded by " + decision.By
	if decision.Reason != "" {
		reason += ": " + decision.Reason
	}
	switch {
	case run.State.Ended() || run.State == deploy.RollingBack:
		return conflict("run %d can no longer be discarded; its state is %s", run.ID, words(run.State))
	case run.begun():
		run.halt(reason)
	default:
		env.end(run, deploy.Discarded, reason, decision.At)
	}
	return nil
}

// revert makes a run the rollback of an environment, and puts it first. An active run goes back into the queue.
func revert(env *environment, active, run *record) error {
	switch {
	case active != nil && active.Reverts != 0:
		return conflict("run %d is already rolling %s back", active.ID, env.Name)
	case active != nil && active.State == deploy.RollingBack:
		return conflict("run %d is being rolled back; wait for it to end", active.ID)
	case active != nil && active.begun():
		return conflict("run %d is rolling out; to take it back, run: tend deploys discard %d", active.ID, active.ID)
	case len(env.Lineage) < 2:
		return conflict("%s has no earlier revision to go back to", env.Name)
	}
	present, earlier := env.Lineage[len(env.Lineage)-1], env.Lineage[len(env.Lineage)-2]
	run.Revision, run.Reverts, run.Progress.Overrides = earlier.Revision, present.Run, earlier.Overrides
	env.Queue = slices.Concat([]int{run.ID}, env.Queue)
	if active != nil {
		// Its plan will differ, so what was decided about this one is void.
		active.State, active.Reason, active.Plan, active.Policies = deploy.Queued, fmt.Sprintf("gave way to the rollback of run %d", present.Run), "", nil
		active.Progress = progress{Preapproved: active.Progress.Preapproved}
	}
	return nil
}
