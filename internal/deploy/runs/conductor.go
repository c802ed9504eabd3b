package runs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"filippo.io/age"

	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
)

const (
	// tick is the longest sleep while a wait is being timed. Of a longer gap, such as a frozen process, only two ticks count.
	tick       = time.Second
	retryAfter = time.Second
)

// stopwatch adds up the time for which a working cluster has been watched.
type stopwatch struct {
	total    time.Duration
	lastRead time.Time
}

func (s *stopwatch) read(now time.Time) time.Duration {
	if !s.lastRead.IsZero() {
		s.total += min(now.Sub(s.lastRead), 2*tick)
	}
	s.lastRead = now
	return s.total
}

func (s *stopwatch) pause() { s.lastRead = time.Time{} }

// conductor drives decide for one environment.
type conductor struct {
	*Service
	name string
	// stale rings when the records have changed, and news when anything else has.
	stale, news, untidy bell
	dismiss             func()

	ledger      ledger
	policies    rules
	policyGuard fleet.Guard
	spareKey    planKey
	timers      timers
	watch       stopwatch
	senses      senses
}

func (c *conductor) conduct(ctx context.Context) {
	defer c.roster.Watch(func(string) { c.news.ring() })()
	defer c.senses.open(ctx, c)()
	for loaded := false; ctx.Err() == nil; {
		connected, changed := c.store.Connected()
		var sleep time.Duration
		var err error
		if !connected {
			c.watch.pause()
		} else if sleep, loaded, err = c.step(ctx, loaded); err != nil && ctx.Err() == nil {
			c.log.Warn("a deploy cannot go on for now", "environment", c.name, "error", err)
			sleep = retryAfter
		} else if !loaded {
			continue
		}
		var alarm <-chan time.Time
		if sleep > 0 {
			alarm = time.After(sleep)
		}
		select {
		case <-c.stale:
			loaded = false
		case <-c.news:
		case <-changed:
		case <-alarm:
		case <-ctx.Done():
		}
	}
}

func (c *conductor) load(ctx context.Context) (err error) {
	if c.ledger, err = c.Service.ledger(ctx, c.name); err != nil {
		return err
	}
	latest, err := c.store.Get(ctx, policyChangeKey)
	if guard := (fleet.Guard{Key: policyChangeKey, Version: latest.Version}); err == nil && guard != c.policyGuard {
		var policies []deploy.Policy
		if policies, err = c.Policies(ctx); err == nil {
			c.policies, c.policyGuard = rulesOf(policies, c.name), guard
		}
	}
	if err != nil || c.spareKey != (planKey{}) {
		return err
	}
	identity, err := age.GenerateX25519Identity()
	if err == nil {
		c.spareKey = planKey{Identity: identity.String(), Recipient: identity.Recipient().String()}
	}
	return err
}

// step makes one decision. current is clear if the records must be read again before the next.
func (c *conductor) step(ctx context.Context, loaded bool) (sleep time.Duration, current bool, err error) {
	if !loaded {
		if err := c.load(ctx); err != nil {
			return 0, false, err
		}
	}
	members, known := c.roster.Members()
	if c.ledger.active == nil || !known {
		return 0, true, nil
	}
	began := time.Now()
	seen := view{
		env: c.ledger.env, run: *c.ledger.active, policies: c.policies, spareKey: c.spareKey,
		wall: began.UTC(), watched: c.watch.read(began), timers: c.timers,
	}
	if err := c.senses.fill(ctx, &seen, members); err != nil {
		return 0, false, err
	}
	next := decide(seen)
	effort := time.Since(began)
	if changes(seen, next) {
		// What was followed may lag, and a wave must not pass on old news.
		fresh, err := c.reports(ctx, c.name)
		if err != nil {
			return 0, false, err
		}
		seen.nodes = fresh.followers(members, c.name)
		next = decide(seen)
	}
	c.timers = next.timers
	c.senses.wantSnapshot(ctx, next.run.ID, next.wantSnapshot)
	if changes(seen, next) {
		return 0, false, c.commit(ctx, next)
	}
	// A decision looks at every node. Resting lets their reports come in batches, so that the work does not grow with the square.
	time.Sleep(min(4*effort, tick/4))
	if len(next.timers) > 0 {
		return min(cmp.Or(next.again, tick), tick), true, nil
	}
	return next.again, true, nil
}

func changes(seen view, next outcome) bool {
	before, after := &seen.run, &next.run
	sameState := func(a, b deploy.Wave) bool { return a.State == b.State }
	return before.State != after.State || before.Reason != after.Reason || before.Progress.Key != after.Progress.Key ||
		len(before.Progress.Overrides) != len(after.Progress.Overrides) || len(before.Progress.Baseline) != len(after.Progress.Baseline) ||
		!slices.EqualFunc(before.Waves, after.Waves, sameState)
}

// commit does not mind losing a race, since the records are read again either way.
func (c *conductor) commit(ctx context.Context, next outcome) (err error) {
	run := &next.run
	if next.plan != nil {
		if run.Plan, err = c.storePlan(ctx, next.plan); err != nil {
			return err
		}
	}
	if run.Progress.Key == c.spareKey {
		c.spareKey = planKey{}
	}
	// The end of the last run dismisses this conductor, which may be before the answer has come.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	landed, err := c.store.Commit(ctx, []fleet.Guard{c.ledger.guard, c.policyGuard}, c.ledger.writes(next.env, run)...)
	if landed && run.State != c.ledger.active.State {
		c.log.Info("deploy "+words(run.State), "run", run.ID, "environment", c.name, "reason", run.Reason)
		if action, worthTelling := actionOf(run.State); worthTelling {
			c.tell(deploy.Decision{
				At: time.Now().UTC(), By: coordinatorName, Action: action, Subject: fmt.Sprintf("run %d", run.ID), Environment: c.name, Reason: run.Reason,
			})
		}
		if run.State.Ended() || run.State == deploy.AwaitingApproval || run.State == deploy.AwaitingOverride {
			c.untidy.ring()
		}
	}
	return err
}

// coordinatorName stands for a person in what the coordinator decides.
const coordinatorName = "coordinator"

// actionOf names the decision that leads to a state.
func actionOf(state deploy.State) (action string, worthTelling bool) {
	action = map[deploy.State]string{
		deploy.RollingBack: "halt", deploy.RolledBack: "finish rolling back", deploy.Applied: "apply", deploy.Errored: "stop",
	}[state]
	return action, action != ""
}
