package runs

import (
	"context"
	"slices"
	"sync"

	"tend/internal/base/routine"
	"tend/internal/model/fleet"
)

// bell merges the calls to look again that come before anyone has looked.
type bell chan struct{}

func newBell() bell { return make(bell, 1) }

func (b bell) ring() {
	routine.Signal(b)
}

// spawn runs work until stop is called, which waits for it.
func spawn(ctx context.Context, work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var done sync.WaitGroup
	done.Go(func() { work(ctx) })
	return func() { cancel(); done.Wait() }
}

// Coordinate moves the runs on whenever it is this voter's turn, until ctx ends.
func (s *Service) Coordinate(ctx context.Context) {
	changed := newBell()
	defer s.roster.Watch(func(string) { changed.ring() })()
	s.roster.Await(ctx)
	for s.awaitTurn(ctx, changed, true) {
		s.log.Debug("coordinating deploys")
		stop := spawn(ctx, s.lead)
		s.awaitTurn(ctx, changed, false)
		stop()
	}
}

// awaitTurn reports false once ctx has ended.
func (s *Service) awaitTurn(ctx context.Context, changed bell, ours bool) bool {
	for ctx.Err() == nil {
		if members, _ := s.roster.Members(); (coordinatorOf(members) == s.node) == ours {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return false
}

// coordinatorOf takes any member for a voter where there are none, as with an external etcd.
func coordinatorOf(members []fleet.Member) string {
	hasVoters := slices.ContainsFunc(members, func(m fleet.Member) bool { return m.Role == fleet.Voter })
	for _, member := range members {
		if member.Alive && (member.Role == fleet.Voter || !hasVoters) {
			return member.Name
		}
	}
	return ""
}

// lead keeps a conductor at work for each environment that has a run.
func (s *Service) lead(ctx context.Context) {
	var (
		mutex  sync.Mutex
		busy   = map[string]*conductor{}
		group  sync.WaitGroup
		untidy = newBell()
	)
	defer group.Wait()
	if s.alongside != nil {
		group.Go(func() { s.alongside(ctx) })
	}
	group.Go(func() { s.keepTidy(ctx, untidy) })
	group.Go(func() {
		s.store.Follow(ctx, policyChangeKey, func([]fleet.Entry, bool) {
			mutex.Lock()
			defer mutex.Unlock()
			for _, c := range busy {
				c.stale.ring()
			}
		})
	})
	s.store.Follow(ctx, environmentsPrefix, func(entries []fleet.Entry, _ bool) {
		mutex.Lock()
		defer mutex.Unlock()
		for _, entry := range entries {
			env, err := decode[environment](entry)
			switch c := busy[env.Name]; {
			case err != nil:
				s.log.Error("an environment cannot be deployed to", "error", err)
			case c == nil && len(env.Queue) > 0:
				ctx, cancel := context.WithCancel(ctx)
				c = &conductor{Service: s, name: env.Name, stale: newBell(), news: newBell(), untidy: untidy, dismiss: cancel}
				busy[env.Name] = c
				group.Go(func() { c.conduct(ctx) })
			case c != nil && len(env.Queue) == 0:
				c.dismiss()
				delete(busy, env.Name)
				untidy.ring()
			case c != nil:
				c.stale.ring()
			}
		}
	})
}
