package runs

import (
	"context"
	"errors"
	"slices"
	"time"

	"tend/internal/base/routine"
	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
)

const tidyEvery = 5 * time.Minute

func (s *Service) keepTidy(ctx context.Context, untidy bell) {
	for routine.Doze(ctx, tidyEvery, untidy) {
		if err := errors.Join(s.pruneRuns(ctx), s.pruneDecisions(ctx)); err != nil && ctx.Err() == nil {
			s.log.Warn("old deploys could not be pruned", "error", err)
		}
	}
}

// pruneRuns lists keys before it reads what refers to them, so that nothing new is taken for an orphan.
func (s *Service) pruneRuns(ctx context.Context) error {
	runs, runsErr := s.store.Keys(ctx, runsPrefix)
	plans, plansErr := s.store.Keys(ctx, plansPrefix)
	receipts, receiptsErr := s.store.List(ctx, receiptsPrefix)
	environments, err := list[environment](ctx, s.store, environmentsPrefix)
	if err := errors.Join(runsErr, plansErr, receiptsErr, err); err != nil {
		return err
	}
	kept := map[string]bool{}
	for _, env := range environments {
		for _, id := range env.kept() {
			kept[runKey(id)] = true
		}
		for _, id := range slices.Concat(env.Queue, last(env.Ended, keptPlans)) {
			kept[plansOf(id)] = true
		}
		if err := s.pruneNodePlans(ctx, env.Name); err != nil {
			return err
		}
	}
	runs = slices.DeleteFunc(runs, func(e fleet.Entry) bool { return kept[e.Key] })
	plans = slices.DeleteFunc(plans, func(e fleet.Entry) bool { return kept[e.Key[:min(len(e.Key), len(plansOf(0)))]] })
	receipts = slices.DeleteFunc(receipts, func(e fleet.Entry) bool {
		found, err := decode[receipt](e)
		return err != nil || kept[runKey(found.Run)]
	})
	return errors.Join(s.remove(ctx, slices.Concat(runs, plans, receipts)), s.pruneRevisions(ctx, environments))
}

// pruneRevisions always keeps an environment's present revision and the one before it.
func (s *Service) pruneRevisions(ctx context.Context, environments []environment) error {
	var needed, wanted []deploy.RevisionID
	for _, env := range environments {
		for i, ancestor := range slices.Backward(env.Lineage) {
			if i >= len(env.Lineage)-2 {
				needed = append(needed, ancestor.Revision)
			} else {
				wanted = append(wanted, ancestor.Revision)
			}
		}
		for _, id := range env.Queue {
			run, err := s.record(ctx, id)
			if err != nil {
				return err
			}
			needed = append(needed, run.Revision)
		}
	}
	keep, err := s.shelf.Fit(ctx, needed, wanted)
	if err != nil {
		return err
	}
	return s.shelf.Prune(ctx, keep)
}

func (s *Service) pruneNodePlans(ctx context.Context, environment string) error {
	posted, err := s.store.Keys(ctx, s.store.OwnKey(deploy.PlanClass, environment, ""))
	if err != nil || len(posted) == 0 {
		return err
	}
	if l, err := s.ledger(ctx, environment); err != nil || l.active != nil && l.active.State == deploy.Planning {
		return err
	}
	return s.remove(ctx, posted)
}

func (s *Service) pruneDecisions(ctx context.Context) error {
	decisions, err := s.store.Keys(ctx, decisionsPrefix)
	if err != nil {
		return err
	}
	return s.remove(ctx, decisions[:max(0, len(decisions)-keptDecisions)])
}

// remove leaves a batch for another time if one of its keys has been written since.
func (s *Service) remove(ctx context.Context, entries []fleet.Entry) error {
	for batch := range slices.Chunk(entries, mostWrites) {
		guards, writes := make([]fleet.Guard, len(batch)), make([]fleet.Write, len(batch))
		for i, entry := range batch {
			guards[i], writes[i] = fleet.Guard{Key: entry.Key, Version: entry.Version}, fleet.Write{Key: entry.Key}
		}
		if _, err := s.store.Commit(ctx, guards, writes...); err != nil {
			return err
		}
	}
	return nil
}
