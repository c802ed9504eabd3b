package runs

import (
	"context"
	"crypto/sha256"
	"maps"
	"sync"
	"time"

	"filippo.io/age"

	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
)

const snapshotLimit = 10 * time.Minute

// senses gathers, in the background, what a conductor's view has beside the records.
type senses struct {
	owner *conductor
	// planKey and snapshotFor say what the work that these stop is for.
	planKey                 planKey
	snapshotFor             int
	stopPlans, stopSnapshot func()

	mutex    sync.Mutex
	reports  reports
	plans    map[string]*deploy.NodePlan
	snapshot snapshotState
}

// open returns once the reports are known, or ctx has ended.
func (s *senses) open(ctx context.Context, owner *conductor) (stop func()) {
	s.owner, s.reports, s.stopPlans, s.stopSnapshot = owner, reports{}, func() {}, func() {}
	known := newBell()
	stopReports := spawn(ctx, func(ctx context.Context) {
		owner.store.Follow(ctx, owner.store.OwnKey(deploy.ReportClass, owner.name, ""), func(entries []fleet.Entry, whole bool) {
			s.update(func() { s.reports.take(owner.store, owner.name, entries, whole) })
			known.ring()
		})
	})
	select {
	case <-known:
	case <-ctx.Done():
	}
	return func() { stopReports(); s.stopPlans(); s.stopSnapshot() }
}

func (s *senses) update(change func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	change()
	s.owner.news.ring()
}

func (s *senses) fill(ctx context.Context, seen *view, members []fleet.Member) error {
	if key := seen.run.Progress.Key; key != s.planKey {
		if err := s.followPlans(ctx, seen.run.ID, key); err != nil {
			return err
		}
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	seen.nodes, seen.plans = s.reports.followers(members, s.owner.name), maps.Clone(s.plans)
	if s.snapshotFor == seen.run.ID {
		seen.snapshot = s.snapshot
	}
	return nil
}

func (s *senses) followPlans(ctx context.Context, run int, key planKey) error {
	s.stopPlans()
	s.update(func() { s.plans = map[string]*deploy.NodePlan{} })
	if key != (planKey{}) {
		identity, err := age.ParseX25519Identity(key.Identity)
		if err != nil {
			return err
		}
		reader := planReader{run: run, identity: identity, known: map[[sha256.Size]byte]*deploy.NodePlan{}}
		s.stopPlans = spawn(ctx, func(ctx context.Context) { s.readPlans(ctx, &reader) })
	}
	s.planKey = key
	return nil
}

func (s *senses) readPlans(ctx context.Context, reader *planReader) {
	store, environment := s.owner.store, s.owner.name
	store.Follow(ctx, store.OwnKey(deploy.PlanClass, environment, ""), func(entries []fleet.Entry, _ bool) {
		for _, entry := range entries {
			if node, ok := ownerOf(store, deploy.PlanClass, environment, entry); ok && entry.Version != 0 && ctx.Err() == nil {
				if plan := reader.read(entry.Value); plan != nil {
					s.update(func() { s.plans[node] = plan })
				}
			}
		}
	})
}

// wantSnapshot forgets one that is no longer wanted, since it will be old by the time that it is wanted again.
func (s *senses) wantSnapshot(ctx context.Context, run int, wanted bool) {
	if !wanted {
		run = 0
	}
	if run == s.snapshotFor {
		return
	}
	s.stopSnapshot()
	s.update(func() { s.snapshot = snapshotState{} })
	if s.snapshotFor = run; wanted {
		s.stopSnapshot = spawn(ctx, func(ctx context.Context) {
			if err := s.owner.takeSnapshot(ctx); ctx.Err() == nil {
				s.update(func() { s.snapshot = snapshotState{done: true, err: err} })
			}
		})
	}
}

func (s *Service) takeSnapshot(ctx context.Context) error {
	if s.snapshot == nil {
		return nil
	}
	select {
	case s.snapshotting <- struct{}{}:
		defer func() { <-s.snapshotting }()
	case <-ctx.Done():
		return ctx.Err()
	}
	ctx, cancel := context.WithTimeout(ctx, snapshotLimit)
	defer cancel()
	return s.snapshot(ctx)
}
