// Package probation shows policies what a revision really changes, as that comes to light.
package probation

import (
	"slices"

	"tend/internal/daemon/preview"
	"tend/internal/deploy/agent"
	"tend/internal/engine"
	"tend/internal/model/deploy"
	"tend/internal/model/desired"
	"tend/internal/model/diag"
	"tend/internal/model/report"
	"tend/resource"
)

// Probation is what one revision has changed so far.
type Probation struct {
	*agent.Probation
	preview.Comparison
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

// resume gives nil if the probation had been lifted. The program that the revision replaced is gone, so the edits stay as they were at first.
func (p *Probation) resume(from docket) (*Probation, error) {
	head, effects, err := from.reopen(p.run)
	if err != nil {
		return nil, diag.List{{Message: "it was restarted, and the policies cannot be shown what the revision had changed: " + err.Error()}}
	} else if head == nil {
		return nil, nil
	}
	if p.edits, p.Undone = head.Edits, nil; head.Reverts {
		p.Undone = map[resource.ID]bool{}
	}
	for _, id := range head.Undone {
		p.Undone[id] = true
	}
	for _, effect := range effects {
		p.effects[effect.ID] = effect
	}
	return p, nil
}

// isIrreversible has no spec for what has left the program before a restart.
func (p *Probation) isIrreversible(change report.Resource, spec *desired.Spec) bool {
	if spec != nil {
		return engine.Irreversible(change.ID, spec, change.Leaving)
	}
	at, found := slices.BinarySearchFunc(p.edits, change.ID, deploy.Edit.Compare)
	return found && p.edits[at].Irreversible
}
