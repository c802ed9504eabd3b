package engine

import (
	"context"
	"errors"
	"fmt"

	"tend/internal/host/sealed"
	"tend/internal/host/state"
	"tend/internal/model/core"
	"tend/resource"
)

func (t *task) capturePrior(ctx context.Context) error {
	store := t.engine.config.Store
	// The removal of an earlier undo folder may still be queued.
	if len(t.prior) == 0 {
		if err := store.SyncRemoval(t.env.ID); err != nil {
			return err
		}
	}
	t.justCaptured, t.undosSeen = true, t.engine.undosEnded.Load()
	return t.keepPrior(t.decoded.(resource.Undoer).Capture(ctx, &t.env, t.prior))
}

// extendPrior has the way back cover what the task's plan is about to change. The job syncs it.
func (t *task) extendPrior(ctx context.Context) (_ bool, err error) {
	extender, extends := t.decoded.(core.Extender)
	switch {
	case !extends || t.duty != enforce || t.env.UndoDir == "" || len(t.prior) == 0 || t.withdrawing:
	case t.undosSeen != t.engine.undosEnded.Load():
		// What an undo has put back within its reach is no drift, and may be the only copy.
		err = t.capturePrior(ctx)
	case !t.justCaptured:
		err = t.keepPrior(extender.Extend(ctx, &t.env, t.prior))
	}
	return true, err
}

// keepPrior stores what a capture gave.
func (t *task) keepPrior(prior resource.Prior, err error) error {
	if t.losesWayBack(err) {
		t.capture = false
		return nil
	} else if err != nil {
		return fmt.Errorf("cannot save what is there for undo: %w", err)
	}
	t.capture, t.prior = false, prior
	t.engine.config.Store.Update(t.env.ID, func(r *state.Record) {
		if r.Undo.Armed {
			r.Undo.Prior = prior
		}
	})
	return nil
}

// losesWayBack reports whether an error has shown that what was saved for undo is gone for good, which no retry would mend.
func (t *task) losesWayBack(err error) bool {
	return errors.Is(err, sealed.ErrLost) && t.election == "" && !t.reverts && !t.env.DryRun &&
		t.engine.config.Store.LoseWayBack(t.env.ID, t.redactor().text(err.Error())) == nil
}
