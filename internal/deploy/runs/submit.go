package runs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"tend/internal/model/deploy"
)

const (
	mostEnvironments = 256
	mostQueued       = 50
)

// ledgerWithRoom is for a change that may bring an environment into being.
func (s *Service) ledgerWithRoom(ctx context.Context, name string) (ledger, error) {
	l, err := s.ledger(ctx, name)
	if err != nil || l.guard.Version != 0 {
		return l, err
	}
	others, err := s.store.Keys(ctx, environmentsPrefix)
	if len(others) >= mostEnvironments {
		err = conflict("there are %d environments, which is the limit", len(others))
	}
	return l, err
}

// Submit lets a run from git supersede those from git that are still queued.
func (s *Service) Submit(ctx context.Context, name string, revision deploy.RevisionID, request deploy.Request, approve bool, act deploy.Act) (deploy.Run, error) {
	if stored, err := s.shelf.Has(ctx, revision); err != nil {
		return deploy.Run{}, err
	} else if !stored {
		return deploy.Run{}, fmt.Errorf("%w: the revision %.80q is not stored", deploy.ErrNotFound, revision)
	}
	action := "submit"
	if approve {
		action = "submit and approve"
	}
	return s.create(ctx, name, request, act, action, func(env *environment, _, run *record) ([]*record, error) {
		run.Revision, run.Progress.Preapproved = revision, approve
		superseded, err := s.supersede(ctx, env, run)
		if err == nil && len(env.Queue) >= mostQueued {
			err = conflict("%s has %d runs that have not ended, which is the limit; decide or discard run %d", name, len(env.Queue), env.Queue[0])
		}
		if env.Queue = slices.Concat(env.Queue, []int{run.ID}); len(env.Queue) > 1 {
			run.Reason = fmt.Sprintf("behind run %d", env.Queue[len(env.Queue)-2])
		}
		return superseded, err
	})
}

func (s *Service) supersede(ctx context.Context, env *environment, newer *record) (superseded []*record, err error) {
	if newer.Commit == "" || newer.PlanOnly {
		return nil, nil
	}
	for _, id := range env.Queue {
		older, err := s.record(ctx, id)
		if err != nil {
			return nil, err
		}
		if older.State == deploy.Queued && older.Commit != "" && !older.PlanOnly && older.Reverts == 0 {
			env.end(&older, deploy.Discarded, fmt.Sprintf("superseded by run %d", newer.ID), newer.CreatedAt)
			superseded = append(superseded, &older)
		}
	}
	return superseded, nil
}

// Rollback goes ahead of the runs that wait. Each goes one revision further back.
func (s *Service) Rollback(ctx context.Context, name string, from int, request deploy.Request, act deploy.Act) (deploy.Run, error) {
	return s.create(ctx, name, request, act, "roll back", func(env *environment, active, run *record) ([]*record, error) {
		if from != 0 && from != env.Stable.Run {
			return nil, conflict("nothing was done, since %s is at run %d, not %d", name, env.Stable.Run, from)
		}
		run.Progress.Preapproved = true
		var displaced []*record
		if active != nil {
			active = new(*active)
			displaced = append(displaced, active)
		}
		if err := revert(env, active, run); err != nil {
			return nil, err
		}
		stored, err := s.shelf.Has(ctx, run.Revision)
		if err == nil && !stored {
			err = conflict("the earlier revision %.12s of %s was pruned to make room; deploy it again", run.Revision, name)
		}
		return displaced, err
	})
}

var errRepeated = errors.New("the request has been made before")

// create stores a new run, or gives the one with the request's key. enqueue gives the others that it has changed.
func (s *Service) create(ctx context.Context, name string, request deploy.Request, act deploy.Act, action string,
	enqueue func(env *environment, active, run *record) ([]*record, error),
) (deploy.Run, error) {
	if err := cmp.Or(CheckEnvironment(name), CheckRequest(request)); err != nil {
		return deploy.Run{}, err
	}
	var run record
	err := s.transact(ctx, act, action, func(t *transaction) error {
		l, err := s.ledgerWithRoom(ctx, name)
		if err != nil {
			return err
		}
		if id, err := s.madeBy(ctx, l.env, request.Key); err != nil {
			return err
		} else if id != 0 {
			run, err = s.record(ctx, id)
			return cmp.Or(err, errRepeated)
		}
		// The counter is read last, so that its next ID is none that the ledger has.
		id, err := s.draw(ctx, t, latestRunKey)
		if err != nil {
			return err
		}
		t.about(fmt.Sprintf("run %d", id), name)
		run = record{Version: deploy.Version, Run: deploy.Run{
			ID: id, Environment: name, State: deploy.Queued, Request: request, Decisions: []deploy.Decision{t.decision}, CreatedAt: t.decision.At,
		}}
		env := l.env
		others, err := enqueue(&env, l.active, &run)
		if err != nil {
			return err
		}
		t.giveReceipt(&run)
		t.save(l, env, append(others, &run)...)
		return nil
	})
	if errors.Is(err, errRepeated) {
		err = nil
	}
	return run.Run, err
}

// Override lets a run break the soft-mandatory policies that it was judged by. It needs a reason.
func (s *Service) Override(ctx context.Context, id int, by deploy.Act) (deploy.Run, error) {
	if strings.TrimSpace(by.Reason) == "" {
		return deploy.Run{}, invalid("an override needs a reason")
	}
	return s.amend(ctx, id, by, "override", override)
}

// Approve is for a run whose plan has passed its policies.
func (s *Service) Approve(ctx context.Context, id int, by deploy.Act) (deploy.Run, error) {
	return s.amend(ctx, id, by, "approve", approve)
}

// Discard does not wait for a rollback to end.
func (s *Service) Discard(ctx context.Context, id int, by deploy.Act) (deploy.Run, error) {
	return s.amend(ctx, id, by, "discard", discard)
}

func (s *Service) amend(ctx context.Context, id int, by deploy.Act, action string, change act) (deploy.Run, error) {
	run, err := s.record(ctx, id)
	if err != nil {
		return deploy.Run{}, err
	}
	name := run.Environment
	err = s.transact(ctx, by, action, func(t *transaction) error {
		l, err := s.ledger(ctx, name)
		if err != nil {
			return err
		}
		// The run is read after the version that guards it.
		if run, err = s.record(ctx, id); err != nil {
			return err
		}
		t.about(fmt.Sprintf("run %d", id), name)
		env := l.env
		if err := change(&env, &run, t.decision); err != nil {
			return err
		}
		run.Decisions = append(run.Decisions, t.decision)
		t.save(l, env, &run)
		return nil
	})
	return run.Run, err
}
