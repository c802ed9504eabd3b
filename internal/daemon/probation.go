package daemon

import (
	"context"
	"errors"
	"maps"
	"slices"

	"tend/engine"
	"tend/engine/resource"
	"tend/internal/agent"
	"tend/internal/deploy"
	"tend/internal/policy"
	"tend/internal/report"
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

// beginProbation comes before the swap, while the program that it replaces still runs.
func (h *agentHost) beginProbation(swap agent.Swap) {
	if h.probation = nil; swap.Probation == nil {
		h.engine.Guard(nil)
		return
	}
	p := &probation{
		Probation: swap.Probation, comparison: h.compareWith(h.running.Load(), swap.Folder, swap.RollBack),
		run: swap.Release.Run, effects: map[resource.ID]deploy.Effect{},
	}
	h.probation = p
	h.engine.Guard(func(ctx context.Context, planned []report.Resource) (err error) {
		if !h.do(ctx, func() { err = h.admit(p, planned) }) {
			return ctx.Err()
		}
		return err
	})
}

func (h *agentHost) liftProbation() {
	h.probation.lifted, h.probation = true, nil
	h.engine.Guard(nil)
}

func (h *agentHost) admit(p *probation, planned []report.Resource) error {
	switch {
	case p.lifted:
		return nil
	case p != h.probation:
		return errReplaced
	}
	graph := h.running.Load().catalog.Graph()
	for _, change := range planned {
		spec := p.asked[change.ID].spec
		if node := graph.Node(change.ID); node != nil {
			spec = node.Value.Spec
		}
		// A purge may come round again, and what it deletes adds up.
		for _, earlier := range p.effects[change.ID].Changes {
			if !slices.Contains(change.Changes, earlier) {
				change.Changes = append(change.Changes, earlier)
			}
		}
		p.effects[change.ID] = deploy.Effect{Resource: change, Irreversible: spec != nil && engine.Irreversible(change.ID, spec, change.Leaving)}
	}
	return h.judge(p, policy.Applying)
}

// conclude is for a revision that has settled. While anything is held, is paused or has failed, more may follow, so the gate stays.
func (h *agentHost) conclude(p *probation) {
	if p != h.probation || h.judge(p, policy.Applied) != nil || h.running.Load().catalog.Held() {
		return
	}
	if now := h.engine.Snapshot(); now.Converged && now.Summary.Drifted == 0 {
		h.liftProbation()
	}
}

func (h *agentHost) judge(p *probation, stage policy.Stage) error {
	if p.breach != nil {
		return p.breach
	}
	running := h.running.Load()
	if p.edits == nil || p.editedAt != h.sent {
		p.edits, p.editedAt = p.comparison.edits(p.asked, running, nil), h.sent
	}
	subject := p.subject(running, &deploy.NodePlan{Edits: p.edits, Effects: slices.Collect(maps.Values(p.effects))})
	subject.Stage = stage
	p.breach = p.Review(p.Policies.Judge(subject), stage == policy.Applied)
	return p.breach
}
