package pauses

import (
	"context"
	"fmt"

	"tend/internal/daemon/why"
	"tend/internal/model/deploy"
	"tend/internal/model/diag"
	"tend/internal/model/pause"
	"tend/resource"
)

// Pause takes effect even if it cannot be saved: a full disk is one of the reasons to pause.
func (k *Keeper) Pause(ctx context.Context, p pause.Pause) (receipt pause.Receipt, err error) {
	if err := k.checkTarget(p.Target); err != nil {
		return receipt, err
	}
	receipt.Pause = p
	k.mu.Lock()
	if len(k.book.own) >= pause.Most {
		k.mu.Unlock()
		return receipt, fmt.Errorf("%w: %w", deploy.ErrConflict, pause.ErrTooMany)
	}
	k.book.own = append(k.book.own, p)
	k.apply()
	k.note("pause", p, p.By, p.Reason)
	if err := k.saveOwn(); err != nil {
		receipt.Warning = "it is in force, but will not survive a restart until it can be saved: " + err.Error()
	}
	k.mu.Unlock()

	ctx, cancel := context.WithTimeout(ctx, stillPatience)
	defer cancel()
	effect := k.effectOf(ctx, p)
	receipt.Resources, receipt.Finishing = effect.Resources, effect.Finishing
	return receipt, nil
}

func (k *Keeper) effectOf(ctx context.Context, p pause.Pause) pause.Effect {
	const mostNamed = 10
	effect := pause.Effect{Resources: k.Session.Engine.Covered(p.Target)}
	finishing := k.Session.Engine.AwaitStill(ctx, p.Target)
	for _, id := range finishing[:min(len(finishing), mostNamed)] {
		effect.Finishing = append(effect.Finishing, id.String())
	}
	return effect
}

// checkTarget refuses a slip of the fingers, which would leave an operator believing that tend keeps still.
func (k *Keeper) checkTarget(target pause.Target) error {
	if target.IsWhole() {
		return nil
	}
	var tags []string
	r, named := k.Session.Report(), target.Resource == resource.ID{}
	for _, entry := range r.Resources {
		if target.Covers(entry.ID, entry.Tags) {
			return nil
		}
		tags, named = append(tags, entry.Tags...), named || entry.ID == target.Resource
	}
	if !named {
		return why.NoSuchResource(k.Name, k.Session.Running(), target.Resource, r)
	}
	return why.NotFound(fmt.Sprintf("%s covers no resource", target), diag.DidYouMean(target.Tag, tags))
}

// Resume ends a pause that the node keeps itself, or one of a cluster that it has left. While
// the node is cut off it also lifts one of the cluster's, until it is in contact again.
func (k *Keeper) Resume(_ context.Context, id, by, reason string) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	p, found := k.book.own.Find(id)
	if footing := k.Node.Footing(); !found && footing != nil && (footing.Departed != "" || !k.inContact()) {
		p, found = k.book.heard.Find(id)
	}
	if !found {
		return fmt.Errorf("%w: %s keeps no pause %.64q", deploy.ErrNotFound, k.Name, id)
	}
	others := func(p pause.Pause) bool { return p.ID != id }
	action := "resume"
	if !p.Local {
		action = "lift pause"
	}
	k.note(action, p, by, reason)
	if k.book.own = k.book.own.Where(others); !p.Local {
		k.book.heard = k.book.heard.Where(others)
		k.saveHeard()
	}
	k.apply()
	if err := k.saveOwn(); err != nil {
		return fmt.Errorf("it is resumed, but until that can be saved a restart would bring the pause back: %w", err)
	}
	return nil
}
