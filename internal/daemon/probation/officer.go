package probation

import (
	"context"
	"errors"
	"maps"
	"slices"

	"tend/internal/daemon/preview"
	"tend/internal/daemon/program"
	"tend/internal/daemon/session"
	"tend/internal/deploy/agent"
	"tend/internal/model/deploy"
	"tend/internal/model/report"
	"tend/internal/policy"
	"tend/resource"
)

// Officer keeps the running revision's probation. Its methods belong to the session's goroutine.
type Officer struct {
	Session  *session.Session
	StateDir string
	// Do has the session's goroutine make a call, and reports whether it did before ctx ended.
	Do func(ctx context.Context, call func()) bool

	current *Probation
}

// Current is nil unless policies watch the running revision's changes.
func (o *Officer) Current() *Probation { return o.current }

var errReplaced = errors.New("its revision has been replaced")

// Prepare comes before the swap, while the program that it replaces still runs. It gives nil if there is nothing to watch.
func (o *Officer) Prepare(swap agent.Swap, candidate *program.Program) (*Probation, error) {
	if swap.Probation == nil {
		return nil, nil
	}
	p := &Probation{
		Probation: swap.Probation, Comparison: preview.Compare(o.Session.Engine, o.Session.Running(), swap.Folder, swap.RollBack),
		run: swap.Release.Run, effects: map[resource.ID]deploy.Effect{},
	}
	if p.Resumed {
		return p.resume(docketIn(o.StateDir))
	}
	p.edits = p.Edits(candidate)
	return p, docketIn(o.StateDir).open(docketHead{Run: p.run, Edits: p.edits, Reverts: p.Undone != nil, Undone: slices.Collect(maps.Keys(p.Undone))})
}

// Begin takes what Prepare gave for the swap.
func (o *Officer) Begin(swap agent.Swap, p *Probation) {
	if o.current = p; p == nil {
		if o.dropGate(); swap.Probation != nil {
			_ = swap.Probation.Review(nil, true) // With no verdicts, nothing fails.
		}
		return
	}
	o.Session.Engine.Guard(func(ctx context.Context, planned []report.Resource) (err error) {
		if !o.Do(ctx, func() { err = o.admit(p, planned) }) {
			return ctx.Err()
		}
		return err
	})
}

// Commit lifts the probation of a run, if it has one.
func (o *Officer) Commit(run int) {
	if o.current != nil && o.current.run == run {
		o.lift()
	}
}

func (o *Officer) lift() {
	o.current.lifted, o.current = true, nil
	o.dropGate()
}

func (o *Officer) dropGate() {
	o.Session.Engine.Guard(nil)
	docketIn(o.StateDir).close()
}

func (o *Officer) admit(p *Probation, planned []report.Resource) error {
	switch {
	case p.lifted:
		return nil
	case p != o.current:
		return errReplaced
	}
	declared := o.Session.Running().Catalog
	effects := make([]deploy.Effect, len(planned))
	for i, change := range planned {
		spec := p.Before(change.ID)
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
	if err := o.judge(p, policy.Applying); err != nil {
		return err
	}
	return docketIn(o.StateDir).add(effects)
}

// Conclude is for a revision that has settled. While anything is held, is paused or has failed, more may follow, so the gate stays.
func (o *Officer) Conclude(p *Probation) {
	if p != o.current || o.judge(p, policy.Applied) != nil || o.Session.Running().Catalog.Held() {
		return
	}
	if now := o.Session.Engine.Snapshot(); now.Converged && now.Summary.Drifted+now.Summary.Unknown == 0 {
		o.lift()
	}
}

func (o *Officer) judge(p *Probation, stage policy.Stage) error {
	if p.breach != nil {
		return p.breach
	}
	running := o.Session.Running()
	if !p.Resumed && p.editedAt != o.Session.Sent() {
		p.edits, p.editedAt = p.Edits(running), o.Session.Sent()
	}
	subject := p.Subject(running, &deploy.NodePlan{Edits: p.edits, Effects: slices.Collect(maps.Values(p.effects))})
	subject.Stage = stage
	p.breach = p.Review(p.Policies.Judge(subject), stage == policy.Applied)
	return p.breach
}
