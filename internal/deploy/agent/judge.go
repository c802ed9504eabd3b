package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"tend/internal/model/deploy"
	"tend/internal/policy"
)

// breach is the verdict of a policy that a revision may not break, and does.
type breach deploy.Verdict

func (b breach) Error() string {
	first := b.Violations[0]
	return fmt.Sprintf("it breaks the %s policy %s: %s", b.Level, b.Policy, about(first.Resource, first.Message))
}

// overridable names the policy, if an override would lift it.
func (b breach) overridable() string {
	if b.Level != deploy.SoftMandatory {
		return ""
	}
	return b.Policy
}

// worstBreach puts a hard one first, since no override is worth waiting for then. It is nil if there is none.
func worstBreach(verdicts []deploy.Verdict, overridden []string) (worst *breach) {
	for _, verdict := range slices.Backward(verdicts) {
		if verdict.Failed() && policy.Binds(verdict.Policy, verdict.Level, overridden) && (worst == nil || worst.Level != deploy.HardMandatory || verdict.Level == worst.Level) {
			worst = new(breach(verdict))
		}
	}
	return worst
}

// judge decides what the fleet's plan could not: with the revision's commands and reads, and for a node that gave no plan.
// Even this plan is only a forecast, so the policies go on watching.
func (a *Agent) judge(ctx context.Context, folder string, next record) (*Probation, error) {
	if err := a.refreshPolicies(ctx); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(a.record.Policies, func(p deploy.Policy) bool {
		return p.Covers(a.environment)
	}) {
		return nil, nil
	}
	plan := a.Host.Preview(ctx, Proposal{Folder: folder, Trusted: true, Policies: a.policies, Reverts: next.Undoes})
	switch broken := worstBreach(plan.Verdicts, next.Current.Overridden); {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case plan.Error != "":
		return nil, refuse(errors.New(plan.Error))
	case broken != nil:
		return nil, refusal{*broken}
	}
	for _, verdict := range plan.Verdicts {
		if verdict.Failed() && verdict.Level == deploy.Advisory {
			a.Log.Warn(describe(next.Current) + " goes ahead, though " + plainly(breach(verdict).Error()))
		}
	}
	return a.probation(next.Current, false), nil
}

// probation is nil if no policy needs to watch a release.
func (a *Agent) probation(release deploy.Release, resumed bool) *Probation {
	watching := a.policies.BeyondWarden(release.Overridden)
	if watching == nil {
		return nil
	}
	return &Probation{Policies: watching, Resumed: resumed, Review: a.review}
}

// refreshPolicies is for when the watch on the policies is behind that on the order.
func (a *Agent) refreshPolicies(ctx context.Context) error {
	listing, cancel := a.whileConnected(ctx)
	defer cancel()
	entries, err := a.Store.List(listing, deploy.PoliciesPrefix)
	if err != nil {
		return err
	}
	if installed := decodePolicies(entries); !samePolicies(installed, a.record.Policies) {
		a.inbox.change(func(n *news) { n.policies = &installed })
		return errOvertaken
	}
	return nil
}

// review is called by the host.
func (a *Agent) review(verdicts []deploy.Verdict, settled bool) error {
	if broken := worstBreach(verdicts, nil); broken != nil {
		a.inbox.change(func(n *news) { n.breach = broken })
		return broken
	}
	if settled {
		a.inbox.change(func(n *news) { n.cleared = true })
	}
	return nil
}

// onProbation makes even a stable release a trial on this node, which needs a way back from it.
func (r record) onProbation(before record) record {
	if r.Trial == nil {
		r.Trial = &trial{Previous: before.Current, PreviousSource: before.Source, Passed: true}
	}
	r.Trial.Judging = true
	return r
}

// under gives the record with other policies. A refusal over a soft-mandatory one lasts only while that stays as it is.
func (r record) under(policies []deploy.Policy) record {
	isOther := func(p deploy.Policy) bool { return p.Name != r.Overridable }
	if !samePolicies(slices.DeleteFunc(slices.Clone(r.Policies), isOther), slices.DeleteFunc(slices.Clone(policies), isOther)) {
		r.Refused, r.Reason, r.Overridable = deploy.Release{}, "", ""
	}
	r.Policies, r.Barred = policies, false
	return r
}
