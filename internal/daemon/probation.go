package daemon

import (
	"context"
	"errors"
	"maps"
	"slices"

	"tend/internal/deploy/agent"
	"tend/internal/engine"
	"tend/internal/model/deploy"
	"tend/internal/model/desired"
	"tend/internal/model/diag"
	"tend/internal/model/report"
	"tend/internal/policy"
	"tend/resource"
)

var errReplaced = errors.New("its revision has been replaced")

// probation shows policies what a revision really changes, as that comes to light. It belongs to the loop.
type probation struct {
	*agent.Probation
	comparison
	run int
	// effects has the changes that have been let through.
	effects map[resource.ID]deploy.Effect
	// edits is as of the update that editedAt counts.
	edits    []deploy.Edit
	editedAt int
	// breach stops every change after the first that was refused.
	breach error
	lifted bool
}

// prepareProbation comes before the swap, while the program that it replaces still runs. It gives nil if there is nothing to watch.
func (h *agentHost) prepareProbation(swap agent.Swap, candidate *program) (*probation, error) {
	if swap.Probation == nil {
		return nil, nil
	}
	p := &probation{
		Probation: swap.Probation, comparison: h.compareWith(h.running.Load(), swap.Folder, swap.RollBack),
		run: swap.Release.Run, effects: map[resource.ID]deploy.Effect{},
	}
	if p.Resumed {
		return p.resume(docketIn(h.StateDir))
	}
	p.edits = p.comparison.edits(p.asked, candidate, nil)
	return p, docketIn(h.StateDir).open(docketHead{Run: p.run, Edits: p.edits, Reverts: p.undone != nil, Undone: slices.Collect(maps.Keys(p.undone))})
}

// resume gives nil if the probation had been lifted. The program that the revision replaced is gone, so the edits stay as they were at first.
func (p *probation) resume(from docket) (*probation, error) {
	head, effects, err := from.reopen(p.run)
	if err != nil {
		return nil, diag.List{{Message: "it was restarted, and the policies cannot be shown what the revision had changed: " + err.Error()}}
	} else if head == nil {
		return nil, nil
	}
	if p.edits, p.undone = head.Edits, nil; head.Reverts {
		p.undone = map[resource.ID]bool{}
	}
	for _, id := range head.Undone {
		p.undone[id] = true
	}
	for _, effect := range effects {
		p.effects[effect.ID] = effect
	}
	return p, nil
}

// beginProbation takes what prepareProbation gave for the swap.
func (h *agentHost) beginProbation(swap agent.Swap, p *probation) {
	if h.probation = p; p == nil {
		if h.dropGate(); swap.Probation != nil {
			_ = swap.Probation.Review(nil, true) // With no verdicts, nothing fails.
		}
		return
	}
	h.engine.Guard(func(ctx context.Context, planned []report.Resource) (err error) {
		if !h.do(ctx, func() { err = h.admit(p, planned) }) {
			return ctx.Err()
		}
		return err
	})
}

func (h *agentHost) liftProbation() {
	h.probation.lifted, h.probation = true, nil
	h.dropGate()
}

func (h *agentHost) dropGate() {
	h.engine.Guard(nil)
	docketIn(h.StateDir).close()
}

func (h *agentHost) admit(p *probation, planned []report.Resource) error {
	switch {
	case p.lifted:
		return nil
	case p != h.probation:
		return errReplaced
	}
	declared := h.running.Load().catalog
	effects := make([]deploy.Effect, len(planned))
	for i, change := range planned {
		spec := p.asked[change.ID].spec
		if node, found := declared.Published(change.ID); found {
			spec = node.Spec
		}
		// A purge may come round again, and what it deletes adds up.
		for _, earlier := range p.effects[change.ID].Changes {
			if !slices.Contains(change.Changes, earlier) {
				change.Changes = append(change.Changes, earlier)
			}
		}
		effects[i] = deploy.Effect{Resource: change, Irreversible: p.isIrreversible(change, spec)}
		p.effects[change.ID] = effects[i]
	}
	if err := h.judge(p, policy.Applying); err != nil {
		return err
	}
	return docketIn(h.StateDir).add(effects)
}

// isIrreversible has no spec for what has left the program before a restart.
func (p *probation) isIrreversible(change report.Resource, spec *desired.Spec) bool {
	if spec != nil {
		return engine.Irreversible(change.ID, spec, change.Leaving)
	}
	at, found := slices.BinarySearchFunc(p.edits, change.ID, deploy.Edit.Compare)
	return found && p.edits[at].Irreversible
}

// conclude is for a revision that has settled. While anything is held, is paused or has failed, more may follow, so the gate stays.
func (h *agentHost) conclude(p *probation) {
	if p != h.probation || h.judge(p, policy.Applied) != nil || h.running.Load().catalog.Held() {
		return
	}
	if now := h.engine.Snapshot(); now.Converged && now.Summary.Drifted+now.Summary.Unknown == 0 {
		h.liftProbation()
	}
}

func (h *agentHost) judge(p *probation, stage policy.Stage) error {
	if p.breach != nil {
		return p.breach
	}
	running := h.running.Load()
	if !p.Resumed && p.editedAt != h.sent {
		p.edits, p.editedAt = p.comparison.edits(p.asked, running, nil), h.sent
	}
	subject := p.subject(running, &deploy.NodePlan{Edits: p.edits, Effects: slices.Collect(maps.Values(p.effects))})
	subject.Stage = stage
	p.breach = p.Review(p.Policies.Judge(subject), stage == policy.Applied)
	return p.breach
}
