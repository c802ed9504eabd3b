package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"tend/internal/base/shortage"
	"tend/internal/deploy/revision"
	"tend/internal/model/deploy"
	"tend/internal/model/diag"
	"tend/internal/model/pause"
	"tend/internal/observe/history"
)

var errOvertaken = errors.New("the order has changed")

// refusal is a failure that trying again at once will not mend.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// refuse blames the revision, unless the node was only short of something.
func refuse(err error) error {
	if shortage.Explains(err.Error()) {
		return err
	}
	return refusal{err}
}

// pauseAfter is for an attempt that has failed. A shortage may last for days, and an attempt may fetch a revision,
// evaluate it and run its checks, so those get at most a tenth of the time.
func pauseAfter(err error, took time.Duration) time.Duration {
	if !shortage.Explains(err.Error()) {
		return retryInterval
	}
	return min(max(retryInterval, 9*took), refusalInterval)
}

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
			a.Host.Record(history.Event{Type: history.Reload, Action: "committed"})
			defer a.prune()
		}
		a.keep(s.next)
		return
	}
	began := time.Now()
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
		if refused {
			a.Host.Record(history.Event{Type: history.Reload, Action: "rejected", Revision: string(release.Revision), Run: release.Run, Error: reason})
		}
	}
	switch {
	case refused && s.action == try:
		broken, _ := errors.AsType[breach](err)
		a.record.Refused, a.record.Reason, a.record.Overridable, a.record.Barred = release, reason, broken.overridable(), false
		a.keep(a.record)
	case refused && s.action == resume && a.record.Trial != nil:
		a.keep(a.record.rollingBack(reason).next)
	default:
		wait := pauseAfter(err, time.Since(began))
		if refused {
			wait = refusalInterval
		}
		a.postponed, a.obstacle, a.refused, a.notBefore = release, reason, refused, time.Now().Add(wait)
	}
}

func (a *Agent) swap(ctx context.Context, s step) (err error) {
	release, fresh := s.next.Current, s.action == try || s.action == catchUp
	if s.action == catchUp {
		// What it changed after the pause would have no journal, and no policy would see it.
		if paused := pausedBy(a.Host.Pauses(), pause.Pause.IsWhole); paused != "" {
			return errors.New("the node is " + paused)
		}
	}
	swap := Swap{Release: release, Action: s.action.word(), Reason: s.reason(), Lenient: !fresh || !a.loaded, RollBack: s.next.Undoes}
	switch reverts := a.record.Undoes; {
	case fresh || s.next.Trial != nil || s.next.CatchingUp:
		swap.Begin = release.Run
	case s.action == rollBack && reverts != 0 && release.Run >= reverts:
		// The rollback that has failed used this run's journal up, and the next will need one.
		swap.Begin = release.Run
	default:
		swap.Commit = release.Run
	}
	if isSet(release) {
		if swap.Folder, err = a.fetch(ctx, release.Revision); err != nil {
			return err
		}
	}
	switch {
	case fresh:
		if swap.Probation, err = a.judge(ctx, swap.Folder, s.next); err != nil {
			return err
		}
		if swap.Probation != nil {
			s.next = s.next.onProbation(a.record)
		}
		s.next.CatchingUp = s.next.Trial == nil
	case s.next.Trial != nil:
		if swap.Probation = a.probation(release, true); swap.Probation == nil {
			s.next = s.next.cleared()
		}
	}
	swap.Accepted = func() error {
		if now := a.nextStep(); fresh && (now.action != s.action || !same(now.next.Current, release)) {
			return errOvertaken
		}
		if !fresh {
			// The way back must not depend on a disk that the revision may have filled.
			a.keep(s.next)
		} else if err := a.saver.Try(a.writing(s.next)); err != nil {
			return fmt.Errorf("cannot record the deployment: %w", err)
		}
		a.inbox.change(func(n *news) { n.breach, n.cleared, n.committed = nil, false, 0 })
		return nil
	}
	err = a.Host.Swap(ctx, swap)
	if faults, rejected := errors.AsType[diag.List](err); rejected {
		return refuse(faults)
	} else if err != nil {
		return err
	}
	a.record, a.loaded, a.swaps, a.judges = s.next, true, a.swaps+1, a.policies
	a.swapped(s)
	return nil
}

func (a *Agent) swapped(s step) {
	switch release := describe(s.next.Current); {
	case s.reason() != "":
		a.Log.Warn("rolled back to "+release, "reason", s.reason())
	case s.action == rollBack:
		a.Log.Warn("rolled back to " + release)
	default:
		a.Log.Info(s.action.word() + " " + release)
	}
	if s.action == catchUp && s.next.Trial == nil {
		a.prune()
	}
}

// fetch gives up when the cluster is lost, so that the node is free to roll back.
func (a *Agent) fetch(ctx context.Context, id deploy.RevisionID) (string, error) {
	ctx, cancel := a.whileConnected(ctx)
	defer cancel()
	folder, err := a.cache.Get(ctx, revision.NewShelf(a.Store), id)
	if errors.Is(err, revision.ErrUnsigned) || errors.Is(err, revision.ErrMissing) || errors.Is(err, revision.ErrInvalid) {
		return "", refuse(err)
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
