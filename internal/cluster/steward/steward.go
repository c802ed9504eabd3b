// Package steward is the raft leader's work: it changes the voters one step at a time, and keeps the store small.
package steward

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/etcdserver"

	"tend/internal/base/routine"
	"tend/internal/cluster/registry"
	"tend/internal/cluster/store"
)

// Config is what a steward needs.
type Config struct {
	Etcd     *etcdserver.EtcdServer
	Conn     *store.Conn
	Registry *registry.Registry
	// Dial makes a client for a member's address, and does not wait for it.
	Dial func(address string) (*clientv3.Client, error)
	// History is how long changes are kept. Zero stands for the default.
	History time.Duration
	Log     *slog.Logger
}

// steward lasts for one spell as raft's leader, so a new leader gives every member its whole grace.
type steward struct {
	Config
	timing  store.Timing
	records *records
	clients map[string]*clientv3.Client
	// seen is when each member was first seen, and heard when it was last up.
	seen, heard map[uint64]time.Time
	// resting has the nodes that have failed lately.
	resting map[string]rest
	// unheard has the voters that are up without a sign of life, and since when.
	unheard map[string]time.Time
	upkeep  upkeep
	horizon *horizon
	trouble string
}

// Run does the work whenever this member leads raft, until ctx ends.
func Run(ctx context.Context, config Config) {
	timing, horizon := config.Conn.Timing(), &horizon{}
	config.History = cmp.Or(config.History, history*timing.Election())
	for ctx.Err() == nil {
		changed := config.Etcd.LeaderChangedNotify()
		s := &steward{
			Config: config, timing: timing, clients: map[string]*clientv3.Client{},
			seen: map[uint64]time.Time{}, heard: map[uint64]time.Time{}, resting: map[string]rest{},
			upkeep: upkeep{squeezed: map[string]int64{}}, horizon: horizon,
		}
		if s.advanceHorizon(); s.leads() {
			s.Log.Info("this node now leads the voters")
			s.serve(ctx)
			continue
		}
		s.compactAsFollower(ctx)
		routine.Doze(ctx, timing.Probe(), changed)
	}
}

func (s *steward) leads() bool { return s.Etcd.Leader() == s.Etcd.MemberID() }

func (s *steward) serve(ctx context.Context) {
	var followers sync.WaitGroup
	defer followers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer s.hangUp(nil)
	s.records = followRecords(ctx, s.Conn, &followers)
	for s.leads() {
		busy, err := s.round(ctx)
		s.complain(ctx, err)
		// The least pause keeps a crowd of joiners from costing a round each.
		if !routine.Sleep(ctx, s.timing.Heartbeat) {
			return
		}
		if (!busy || err != nil) && !routine.Doze(ctx, s.timing.Election(), s.records.changed) {
			return
		}
	}
}

// complain logs a failure once, however often it repeats.
func (s *steward) complain(ctx context.Context, err error) {
	trouble := ""
	if err != nil && ctx.Err() == nil && s.leads() {
		if trouble = err.Error(); trouble != s.trouble {
			s.Log.Warn("cannot tend the cluster yet", "error", err)
		}
	}
	s.trouble = trouble
}

// round takes at most one step with the voters. busy is set when another may follow soon.
func (s *steward) round(ctx context.Context) (busy bool, err error) {
	seen, ok := s.observe(ctx)
	if !ok {
		return true, nil
	}
	s.advanceHorizon()
	// A full store refuses the writes that the other steps need.
	if err := s.keepSmall(ctx, seen); err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, 4*s.timing.Request())
	defer cancel()
	if mended, err := s.mend(ctx, seen); mended || err != nil {
		return true, err
	}
	if yielded, err := s.yieldIfUnreachable(ctx, seen); yielded || err != nil {
		return false, err
	}
	busy, err = s.step(ctx, seen)
	return busy, errors.Join(err, s.rotate(ctx, seen))
}
