package agent

import (
	"context"
	"errors"
	"time"

	"tend/internal/base/routine"
	"tend/internal/base/shortage"
	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
	"tend/internal/policy"
)

// planKey is all that calls for a new plan when it changes.
type planKey struct {
	request     deploy.PlanRequest
	environment string
	policies    string
}

// plan answers the order's request, beside the agent's other work.
func (a *Agent) plan(ctx context.Context) {
	var key planKey
	if news := a.inbox.peek(); news.order != nil && news.order.Plan != nil && news.policies != nil && !a.Silent {
		key = planKey{*news.order.Plan, a.environment, deploy.Fingerprint(a.record.Policies, a.environment)}
	}
	if key == a.planned {
		return
	}
	a.stopPlanning()
	if a.planned = key; key == (planKey{}) {
		return
	}
	ctx, a.stopPlanning = context.WithCancel(ctx)
	policies := a.compile(a.record.Policies)
	a.workers.Go(func() {
		defer a.unplanned.note(a.Log, nil)
		for {
			began := time.Now()
			err := a.answer(ctx, key, policies)
			if err == nil || ctx.Err() != nil {
				return
			}
			a.unplanned.note(a.Log.With("run", key.request.Run), err)
			routine.Sleep(ctx, pauseAfter(err, time.Since(began)))
		}
	})
}

func (a *Agent) answer(ctx context.Context, key planKey, policies *policy.Set) error {
	var plan deploy.NodePlan
	folder, err := a.fetch(ctx, key.request.Revision)
	if _, refused := errors.AsType[refusal](err); refused {
		plan.Error = err.Error()
	} else if err != nil {
		return err
	} else {
		plan = a.Host.Preview(ctx, Proposal{Folder: folder, Policies: policies, Reverts: key.request.Reverts})
	}
	if shortage.Explains(plan.Error) {
		return errors.New(plan.Error)
	}
	plan.Version, plan.Run, plan.Policies = deploy.Version, key.request.Run, key.policies
	sealed, err := deploy.SealPlan(plan, key.request.Recipient)
	if err = errors.Join(err, ctx.Err()); err != nil {
		return err
	}
	_, err = a.Store.Commit(ctx, nil, fleet.Write{Key: a.Store.OwnKey(deploy.PlanClass, key.environment, a.Node), Value: sealed})
	return err
}
