package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"tend/internal/deploy"
	"tend/internal/diag"
	"tend/internal/revision"
)

var errOvertaken = errors.New("the order has changed")

// refusal is a failure that trying again at once will not mend.
type refusal struct{ error }

func describe(release deploy.Release) string {
	if !isSet(release) {
		return "the empty program"
	}
	return fmt.Sprintf("revision %.12s (run %d)", release.Revision, release.Run)
}

func (a *Agent) carryOut(ctx context.Context, s step) {
	if s.action == note || s.action == commit {
		if s.action == commit {
			a.Host.Commit(ctx, s.next.Current.Run)
			defer a.prune()
		}
		a.keep(s.next)
		return
	}
	err := a.swap(ctx, s)
	if err == nil {
		a.obstacle = ""
		return
	}
	if ctx.Err() != nil || errors.Is(err, errOvertaken) {
		return
	}
	_, refused := errors.AsType[refusal](err)
	reason, release := plainly(err.Error()), s.next.Current
	if reason != a.obstacle {
		a.Log.Error("cannot take "+describe(release), "error", reason)
	}
	switch {
	case refused && s.action == try:
		a.record.Refused, a.record.Reason = release, reason
		a.keep(a.record)
	case refused && s.action == resume && a.record.Trial != nil:
		a.keep(a.record.rollingBack(reason).next)
	default:
		pause := retryInterval
		if refused {
			pause = refusalInterval
		}
		a.postponed, a.obstacle, a.refused, a.notBefore = release, reason, refused, time.Now().Add(pause)
	}
}

func (a *Agent) swap(ctx context.Context, s step) (err error) {
	release, fresh := s.next.Current, s.action == try || s.action == catchUp
	swap := Swap{Lenient: !fresh || !a.loaded, RollBack: s.next.Undoes}
	if fresh || s.next.Trial != nil {
		swap.Begin = release.Run
	}
	if isSet(release) {
		if swap.Folder, err = a.fetch(ctx, release.Revision); err != nil {
			return err
		}
	}
	if fresh {
		if err := a.judge(ctx, swap.Folder, release); err != nil {
			return err
		}
	}
	swap.Accepted = func() error {
		if now := a.nextStep(); fresh && (now.action != s.action || !same(now.next.Current, release)) {
			return errOvertaken
		}
		if fresh {
			return s.next.save(a.recordPath())
		}
		// The way back must not depend on a disk that the revision may have filled.
		a.keep(s.next)
		return nil
	}
	err = a.Host.Swap(ctx, swap)
	if faults, rejected := errors.AsType[diag.List](err); rejected {
		return refusal{faults}
	} else if err != nil {
		return err
	}
	a.record, a.loaded = s.next, true
	a.swapped(s)
	return nil
}

func (a *Agent) swapped(s step) {
	switch release := s.next.Current; {
	case s.action == rollBack && s.next.Reason != "":
		a.Log.Warn("rolled back to "+describe(release), "reason", s.next.Reason)
	case s.action == rollBack:
		a.Log.Warn("rolled back to " + describe(release))
	case s.action == try:
		a.Log.Info("trying " + describe(release))
	default:
		a.Log.Info("running " + describe(release))
	}
	if s.action == catchUp {
		a.prune()
	}
}

// fetch gives up when the cluster is lost, so that the node is free to roll back.
func (a *Agent) fetch(ctx context.Context, id deploy.RevisionID) (string, error) {
	ctx, cancel := a.whileConnected(ctx)
	defer cancel()
	folder, err := a.cache.Get(ctx, revision.NewShelf(a.Store), id)
	if errors.Is(err, revision.ErrUnsigned) || errors.Is(err, revision.ErrMissing) || errors.Is(err, revision.ErrInvalid) {
		return "", refusal{err}
	}
	return folder, err
}

// whileConnected gives a context that ends once the cluster has been out of reach for a while.
func (a *Agent) whileConnected(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	a.workers.Go(func() {
		defer cancel()
		for {
			var expired <-chan time.Time
			connected, changed := a.Store.Connected()
			if !connected {
				expired = time.After(startPatience)
			}
			select {
			case <-ctx.Done():
				return
			case <-expired:
				return
			case <-changed:
			}
		}
	})
	return ctx, cancel
}

// judge decides what the fleet's plan could not: with the revision's commands and reads, and for a node that gave no plan.
func (a *Agent) judge(ctx context.Context, folder string, release deploy.Release) error {
	// The watch on the policies may be behind that on the order.
	listing, cancel := a.whileConnected(ctx)
	defer cancel()
	entries, err := a.Store.List(listing, deploy.PoliciesPrefix)
	if err != nil {
		return err
	}
	installed := decodePolicies(entries)
	if !samePolicies(installed, a.record.Policies) {
		a.inbox.change(func(n *news) { n.policies = &installed })
		return errOvertaken
	}
	binds := func(name string, level deploy.Level) bool {
		return level == deploy.HardMandatory || level == deploy.SoftMandatory && !slices.Contains(release.Overridden, name)
	}
	if !slices.ContainsFunc(installed, func(p deploy.Policy) bool { return p.Covers(a.environment) && binds(p.Name, p.Level) }) {
		return nil
	}
	plan := a.Host.Preview(ctx, folder, true, a.policies)
	if ctx.Err() != nil {
		return ctx.Err()
	} else if plan.Error != "" {
		return refusal{errors.New(plan.Error)}
	}
	for _, verdict := range plan.Verdicts {
		if verdict.Failed() && binds(verdict.Policy, verdict.Level) {
			first := verdict.Violations[0]
			return refusal{fmt.Errorf("it breaks the %s policy %s: %s", verdict.Level, verdict.Policy, about(first.Resource, first.Message))}
		}
	}
	return nil
}

// prune keeps the revision that is being planned, since it is likely to be next.
func (a *Agent) prune() {
	keep := []deploy.RevisionID{a.record.Current.Revision, a.planned.request.Revision}
	if a.record.Trial != nil {
		keep = append(keep, a.record.Trial.Previous.Revision)
	}
	if err := a.cache.Prune(keep...); err != nil {
		a.Log.Warn("cannot remove old revisions", "error", err)
	}
}
