package runs

import (
	"crypto/sha256"
	"encoding/json"
	"errors"

	"filippo.io/age"

	"tend/internal/base/style"
	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
	"tend/resource"
)

// Limits on what is kept of what nodes write.
const (
	mostMessage    = 500
	mostViolations = 100
	// planBudget is for the differing plans of a run. Past it they lose their effects, and past twice as much their edits.
	planBudget = 16 << 20
)

func clipID(id resource.ID) resource.ID {
	return resource.ID{Kind: style.Clip(id.Kind, 64), Name: style.Clip(id.Name, 256)}
}

func environmentOf(member fleet.Member) string {
	return deploy.EnvironmentOf(member.Labels)
}

// readReport makes a report that cannot be read into one that never settles.
func readReport(value []byte) deploy.Report {
	var report deploy.Report
	if err := json.Unmarshal(value, &report); err != nil || report.Version != deploy.Version {
		return deploy.Report{Version: deploy.Version, Troubles: []deploy.Trouble{{Key: "report", Message: "the node's report cannot be read"}}}
	}
	troubles := first(report.Troubles, deploy.MostTroubles)
	report.Paused = style.Clip(report.Paused, mostMessage)
	report.Troubles, report.Revision = nil, deploy.RevisionID(style.Clip(string(report.Revision), 128))
	for _, trouble := range troubles {
		trouble.Resource, trouble.Message = clipID(trouble.Resource), style.Clip(trouble.Message, mostMessage)
		report.Troubles = append(report.Troubles, trouble)
	}
	if report.Refusal != nil {
		report.Refusal.Reason, report.Refusal.Policy = style.Clip(report.Refusal.Reason, mostText), style.Clip(report.Refusal.Policy, 64)
	}
	return report
}

// reports has one environment's, by node.
type reports map[string]deploy.Report

func (r reports) take(store fleet.Store, environment string, entries []fleet.Entry, whole bool) {
	if whole {
		clear(r)
	}
	for _, entry := range entries {
		if node, ok := ownerOf(store, deploy.ReportClass, environment, entry); ok && entry.Version == 0 {
			delete(r, node)
		} else if ok {
			r[node] = readReport(entry.Value)
		}
	}
}

// ownerOf passes over the further keys that a node could make beneath its own.
func ownerOf(store fleet.Store, class, environment string, entry fleet.Entry) (node string, ok bool) {
	node = store.Owner(entry.Key)
	return node, node != "" && entry.Key == store.OwnKey(class, environment, node)
}

func (r reports) followers(members []fleet.Member, environment string) map[string]follower {
	nodes := make(map[string]follower, len(r))
	for _, member := range members {
		if report, follows := r[member.Name]; follows && environmentOf(member) == environment {
			nodes[member.Name] = follower{voter: member.Role != fleet.Client, alive: member.Alive, report: report}
		}
	}
	return nodes
}

// planReader opens the plans of one request, and gives one pointer for equal ones.
type planReader struct {
	run      int
	identity age.Identity
	known    map[[sha256.Size]byte]*deploy.NodePlan
	size     int
}

// read gives nil for a plan that answers another request.
func (p *planReader) read(sealed []byte) *deploy.NodePlan {
	plan, err := deploy.OpenPlan(sealed, p.identity)
	if errors.Is(err, deploy.ErrOtherRecipient) {
		return nil
	} else if err != nil {
		plan = deploy.NodePlan{Version: deploy.Version, Run: p.run, Error: "its plan cannot be read: " + err.Error()}
	}
	plan.Error, plan.Policies, plan.Omitted = style.Clip(plan.Error, 4*mostText), style.Clip(plan.Policies, 128), max(plan.Omitted, 0)
	plan.Verdicts = trimVerdicts(plan.Verdicts, mostViolations)
	for trimmed := 0; ; trimmed++ {
		sum, size := digest(plan)
		if known := p.known[sum]; known != nil {
			return known
		}
		switch {
		case trimmed == 0 && p.size+size > planBudget:
			plan.OmittedEffects, plan.Effects = plan.OmittedEffects+len(plan.Effects), nil
		case trimmed == 1 && p.size+size > 2*planBudget:
			plan.Omitted, plan.Edits, plan.Verdicts = plan.Omitted+len(plan.Edits), nil, trimVerdicts(plan.Verdicts, 1)
		default:
			p.known[sum], p.size = &plan, p.size+size
			return &plan
		}
	}
}

func trimVerdicts(verdicts []deploy.Verdict, most int) (trimmed []deploy.Verdict) {
	for _, verdict := range first(verdicts, mostPolicies) {
		kept := deploy.Verdict{Policy: style.Clip(verdict.Policy, 64), Level: deploy.Level(style.Clip(string(verdict.Level), 64)), Undecided: verdict.Undecided}
		for _, violation := range first(verdict.Violations, most) {
			kept.Violations = append(kept.Violations, deploy.Violation{Resource: clipID(violation.Resource), Message: style.Clip(violation.Message, mostMessage)})
		}
		trimmed = append(trimmed, kept)
	}
	return trimmed
}

func digest(plan deploy.NodePlan) (sum [sha256.Size]byte, size int) {
	text := encode(plan)
	return sha256.Sum256(text), len(text)
}
