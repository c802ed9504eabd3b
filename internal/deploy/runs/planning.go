package runs

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"tend/internal/base/style"
	"tend/internal/model/deploy"
)

// The plan has the rest of what a policy found.
const (
	shownNodes      = 25
	shownViolations = 10
)

// rules are the policies that hold in an environment.
type rules struct {
	levels map[string]deploy.Level
	each   fingerprints
	// all is what a node's plan must have been judged by.
	all string
}

func rulesOf(policies []deploy.Policy, environment string) rules {
	r := rules{levels: map[string]deploy.Level{}, all: deploy.Fingerprint(policies, environment)}
	for _, policy := range policies {
		if policy.Covers(environment) {
			if r.each == nil {
				r.each = fingerprints{}
			}
			r.levels[policy.Name], r.each[policy.Name] = policy.Level, deploy.Fingerprint([]deploy.Policy{policy}, environment)
		}
	}
	return r
}

func (r rules) are(judged fingerprints) bool { return maps.Equal(r.each, judged) }

// dropStaleOverrides keeps an override from covering a later policy of the same name.
func (d *decider) dropStaleOverrides() {
	overrides := maps.Clone(d.run.Progress.Overrides)
	maps.DeleteFunc(overrides, func(name, fingerprint string) bool { return d.seen.policies.each[name] != fingerprint })
	d.run.Progress.Overrides = overrides
}

func (d *decider) askForPlans() {
	d.dropStaleOverrides()
	d.run.State, d.run.Reason, d.run.Policies, d.run.Plan = deploy.Planning, "", nil, ""
	d.run.Progress.Key, d.run.Progress.Judged = d.seen.spareKey, d.seen.policies.each
}

// planOf gives nil unless a node has answered, under the present policies.
func (d *decider) planOf(node string) *deploy.NodePlan {
	plan := d.seen.plans[node]
	if plan == nil || plan.Run != d.run.ID || plan.Error == "" && plan.Policies != d.seen.policies.all {
		return nil
	}
	return plan
}

// awaitPlans needs at least one, if the environment has a node: a policy that no node has tried has not been passed.
func (d *decider) awaitPlans() {
	answers, owed := 0, 0
	for name, node := range d.seen.nodes {
		if d.planOf(name) != nil {
			answers++
		} else if node.alive {
			owed++
		}
	}
	unanswered := answers == 0 && len(d.seen.nodes) > 0
	d.run.Reason = ""
	switch {
	case (owed > 0 || unanswered) && !d.lasted(planLimit, timer{what: "plans", specific: d.run.Progress.Key.Recipient}):
		if owed == 0 {
			d.run.Reason = "every node of the environment is offline"
		}
	case unanswered:
		d.end(deploy.Errored, fmt.Sprintf("no node of the environment gave a plan within %s", planLimit))
	default:
		d.groupPlans()
		d.judgePlans()
	}
}

func (d *decider) groupPlans() {
	d.plan = &deploy.FleetPlan{Run: d.run.ID, Groups: []deploy.PlanGroup{}}
	progress := &d.run.Progress
	progress.Key, progress.Changed, progress.Mute = planKey{}, nil, nil
	groups := map[*deploy.NodePlan]int{}
	var perhapsChanged []string
	for _, name := range slices.Sorted(maps.Keys(d.seen.nodes)) {
		plan := d.planOf(name)
		if plan == nil {
			if d.plan.Silent = append(d.plan.Silent, name); d.seen.nodes[name].alive {
				progress.Mute = append(progress.Mute, name)
			}
			continue
		}
		if _, known := groups[plan]; !known {
			groups[plan] = len(d.plan.Groups)
			d.plan.Groups = append(d.plan.Groups, deploy.PlanGroup{NodePlan: *plan})
		}
		group := &d.plan.Groups[groups[plan]]
		if group.Nodes = append(group.Nodes, name); plan.Omitted > 0 || slices.ContainsFunc(plan.Edits, isCertain) {
			progress.Changed = append(progress.Changed, name)
		} else if len(plan.Edits) > 0 {
			perhapsChanged = append(perhapsChanged, name)
		}
	}
	if progress.Changed == nil {
		progress.Changed = perhapsChanged
	}
}

// isCertain is false for what a node that collects, or reads a secret, says of every revision. As a canary, that node may try nothing new.
func isCertain(edit deploy.Edit) bool { return edit.Action != deploy.Unknown }

func (d *decider) judgePlans() {
	for _, group := range d.plan.Groups {
		if group.Error != "" {
			d.end(deploy.Errored, fmt.Sprintf("%s cannot take the revision: %s", some(group.Nodes), style.Clip(group.Error, mostText)))
			return
		}
	}
	d.run.State = deploy.PolicyCheck
	for _, name := range slices.Sorted(maps.Keys(d.seen.policies.levels)) {
		d.run.Policies = append(slices.Clip(d.run.Policies), d.sumUp(name))
	}
}

// sumUp takes a policy's level from the cluster, never from a node.
func (d *decider) sumUp(policy string) deploy.PolicyResult {
	result := deploy.PolicyResult{Policy: policy, Level: d.seen.policies.levels[policy], Outcome: passed}
	if len(d.plan.Groups) == 0 {
		result.Outcome = undecided
	}
	for _, group := range d.plan.Groups {
		at := slices.IndexFunc(group.Verdicts, func(v deploy.Verdict) bool { return v.Policy == policy })
		if at < 0 {
			continue
		}
		verdict := group.Verdicts[at]
		if verdict.Undecided {
			result.Outcome = undecided
		}
		if verdict.Failed() {
			result.Nodes = append(result.Nodes, group.Nodes...)
		}
		for _, violation := range verdict.Violations {
			if len(result.Violations) < shownViolations && !slices.Contains(result.Violations, violation) {
				result.Violations = append(result.Violations, violation)
			}
		}
	}
	if len(result.Nodes) > 0 {
		slices.Sort(result.Nodes)
		result.Outcome, result.Nodes = failed, first(result.Nodes, shownNodes)
	}
	if result.Outcome != passed && d.run.Progress.Overrides[policy] != "" {
		result.Outcome = overridden
	}
	return result
}

func (d *decider) checkPolicies() {
	hard, soft := d.run.breach(deploy.HardMandatory), d.run.breach(deploy.SoftMandatory)
	switch {
	case hard != "":
		d.end(deploy.Errored, hard)
	case d.run.PlanOnly && soft != "":
		d.end(deploy.Discarded, "only a plan was asked for; "+soft)
	case d.run.PlanOnly:
		d.end(deploy.Discarded, "only a plan was asked for")
	case soft != "":
		d.run.State, d.run.Reason = deploy.AwaitingOverride, soft
	case !d.run.approved():
		d.run.State, d.run.Reason = deploy.AwaitingApproval, ""
	default:
		d.run.State, d.run.Reason = deploy.RollingOut, ""
	}
}

// awaitOverride holds a rollout for a policy that a node could decide only once the run had been approved.
func (d *decider) awaitOverride(node string) {
	refusal := d.seen.nodes[node].report.Refusal
	d.run.State, d.run.Reason = deploy.AwaitingOverride, node+" refused the revision: "+refusal.Reason
	result := deploy.PolicyResult{
		Policy: refusal.Policy, Level: deploy.SoftMandatory, Outcome: failed, Nodes: []string{node}, Violations: []deploy.Violation{{Message: refusal.Reason}},
	}
	// The policy may have been installed or changed since the plan.
	at, known := slices.BinarySearchFunc(d.run.Policies, result.Policy, func(r deploy.PolicyResult, name string) int { return strings.Compare(r.Policy, name) })
	rest := d.run.Policies[at:]
	if known {
		rest = rest[1:]
	}
	d.run.Policies = slices.Concat(d.run.Policies[:at], []deploy.PolicyResult{result}, rest)
	judged := fingerprints{}
	maps.Copy(judged, d.run.Progress.Judged)
	judged[result.Policy], d.run.Progress.Judged = d.seen.policies.each[result.Policy], judged
}

// dropObjections is for a rollout that goes on with no override, because the policy that held it has changed.
func (d *decider) dropObjections() {
	var results []deploy.PolicyResult
	for _, result := range d.run.Policies {
		switch level, installed := d.seen.policies.levels[result.Policy]; {
		case result.Level != deploy.SoftMandatory || result.Outcome != failed:
			results = append(results, result)
		case installed:
			results = append(results, deploy.PolicyResult{Policy: result.Policy, Level: level, Outcome: undecided})
		}
	}
	d.run.Policies = results
}

// breach describes the first policy of a level that has failed, if one has.
func (r *record) breach(level deploy.Level) string {
	for _, result := range r.Policies {
		if result.Level == level && result.Outcome == failed {
			violation := result.Violations[0]
			return fmt.Sprintf("the %s policy %s fails on %s: %s", level, result.Policy, some(result.Nodes), about(violation.Resource, violation.Message))
		}
	}
	return ""
}

func some(nodes []string) string {
	const named = 3
	if len(nodes) > named {
		return strings.Join(nodes[:named], ", ") + " and others"
	}
	return strings.Join(nodes, ", ")
}
