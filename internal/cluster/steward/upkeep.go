package steward

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
)

const (
	// history is how many election timeouts of changes are kept, for watches that resume: five minutes by default.
	history = 600
	// relief is how many election timeouts pass between attempts to shrink a store that is nearly full.
	relief      = 4
	defragLimit = 5 * time.Minute
)

// horizon says how far the store may be compacted. Every member keeps one and compacts to it, leader or not,
// since a leader that has started lately cannot tell which changes are old.
type horizon struct {
	// revision is at least a period old. next was the store's at marked.
	revision, next int64
	marked         time.Time
}

func (s *steward) advanceHorizon() {
	if h := s.horizon; time.Since(h.marked) > s.History {
		h.revision, h.next, h.marked = h.next, s.Etcd.KV().Rev(), time.Now()
	}
}

func (s *steward) compactAsFollower(ctx context.Context) {
	if s.Etcd.Leader() == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, s.timing.Request())
	defer cancel()
	if err := s.compact(ctx, s.horizon.revision); err != nil {
		s.Log.Debug("the store is not compacted yet", "error", err)
	}
}

type upkeep struct {
	// routine is the mark of the horizon at the last routine compaction.
	routine, relieved time.Time
	// stuckAt is the revision at which a full store had nothing left to compact, and squeezed is the one at which each member was last defragmented for that.
	stuckAt  int64
	squeezed map[string]int64
}

// keepSmall compacts, defragments one member at most, and clears the space alarm.
func (s *steward) keepSmall(ctx context.Context, o observation) error {
	ctx, cancel := context.WithTimeout(ctx, defragLimit)
	defer cancel()
	quota, u := s.Etcd.Cfg.QuotaBackendBytes, &s.upkeep
	alarms := slices.DeleteFunc(s.Etcd.Alarms(), func(alarm *pb.AlarmMember) bool { return alarm.Alarm != pb.AlarmType_NOSPACE })
	switch pressed := len(alarms) > 0 || s.Etcd.Backend().SizeInUse() > quota/2; {
	case pressed && time.Since(u.relieved) > relief*s.timing.Election():
		if u.relieved = time.Now(); s.Etcd.KV().Rev() == s.Etcd.KV().FirstRev() {
			u.stuckAt = s.Etcd.KV().Rev()
		}
		if err := s.compact(ctx, s.Etcd.KV().Rev()); err != nil {
			return err
		}
	case !u.routine.Equal(s.horizon.marked):
		if err := s.compact(ctx, s.horizon.revision); err != nil {
			return err
		}
		if u.routine = s.horizon.marked; len(alarms) > 0 {
			return nil
		}
		if err := s.tidy(ctx); err != nil {
			return err
		}
	}

	allUp, roomy, full := true, true, quota/10*9
	for _, p := range o.peers {
		allUp, roomy = allUp && s.isUp(p), roomy && p.status.GetDbSize() < full
	}
	for _, p := range o.peers {
		// A member serves nothing meanwhile, so the others must be there, unless the store is stuck anyway.
		free := p.status.GetDbSize() - p.status.GetDbSizeInUse()
		if free > quota/32 && !p.IsLearner && (len(alarms) > 0 || allUp && free > p.status.GetDbSizeInUse()) {
			return s.defragment(ctx, p)
		}
		// etcd may count what a compaction has freed only at the next write, and a full store takes none.
		if len(alarms) > 0 && !p.IsLearner && p.status.GetDbSize() >= full && u.squeezed[p.Name] != u.stuckAt {
			u.squeezed[p.Name] = u.stuckAt
			return s.defragment(ctx, p)
		}
	}
	if !roomy {
		return nil
	}
	for _, alarm := range alarms {
		if _, err := s.Etcd.Alarm(ctx, &pb.AlarmRequest{Action: pb.AlarmRequest_DEACTIVATE, MemberID: alarm.MemberID, Alarm: alarm.Alarm}); err != nil {
			return fmt.Errorf("clear the space alarm: %w", err)
		}
		s.Log.Info("the store was full, and has room again")
	}
	return nil
}

func (s *steward) tidy(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 4*s.timing.Request())
	defer cancel()
	return errors.Join(s.Registry.Tidy(ctx, time.Now()), s.Registry.Sweep(ctx))
}

func (s *steward) compact(ctx context.Context, revision int64) error {
	if revision <= max(0, s.Etcd.KV().FirstRev()) {
		return nil
	}
	if _, err := s.Etcd.Compact(ctx, &pb.CompactionRequest{Revision: revision, Physical: true}); err != nil && !errors.Is(err, mvcc.ErrCompacted) {
		return fmt.Errorf("compact: %w", err)
	}
	return nil
}

func (s *steward) defragment(ctx context.Context, p *peer) error {
	client, err := s.maintenance(p.node.Address)
	if err == nil {
		_, err = client.Defragment(ctx, &pb.DefragmentRequest{})
	}
	if err != nil {
		return fmt.Errorf("defragment %s: %w", p.Name, err)
	}
	s.Log.Info("defragmented the store", "node", p.Name, "bytes", p.status.DbSizeInUse)
	return nil
}
