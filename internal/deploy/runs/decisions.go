package runs

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"time"

	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
)

const keptDecisions = 20_000

type storedDecision struct {
	Version int `json:"version"`
	deploy.Decision
}

// transaction is a change that lands together with the decision behind it.
type transaction struct {
	decision deploy.Decision
	guards   []fleet.Guard
	writes   []fleet.Write
}

func (t *transaction) about(subject, environment string) {
	t.decision.Subject, t.decision.Environment = subject, environment
}

func (t *transaction) save(l ledger, env environment, changed ...*record) {
	t.guards, t.writes = append(t.guards, l.guard), append(t.writes, l.writes(env, changed...)...)
}

// draw gives a counter's next number, which is taken if the transaction lands.
func (s *Service) draw(ctx context.Context, t *transaction, key string) (int, error) {
	counter, err := s.store.Get(ctx, key)
	if err != nil {
		return 0, err
	}
	latest, err := strconv.Atoi(cmp.Or(string(counter.Value), "0"))
	if err != nil {
		return 0, fmt.Errorf("reading %s: %w", key, err)
	}
	t.guards = append(t.guards, fleet.Guard{Key: key, Version: counter.Version})
	t.writes = append(t.writes, fleet.Write{Key: key, Value: []byte(strconv.Itoa(latest + 1))})
	return latest + 1, nil
}

// transact calls prepare until what it prepares has landed, once.
func (s *Service) transact(ctx context.Context, act deploy.Act, action string, prepare func(*transaction) error) error {
	if err := checkAct(act); err != nil {
		return err
	}
	for {
		t := transaction{decision: deploy.Decision{At: time.Now().UTC(), By: act.By, Action: action, Reason: act.Reason}}
		if err := prepare(&t); err != nil {
			return err
		}
		// Decisions are numbered, since clocks differ, and a restore starts the store's versions afresh.
		number, err := s.draw(ctx, &t, latestDecisionKey)
		if err != nil {
			return err
		}
		key := fmt.Sprintf("%s%010d-%s", decisionsPrefix, number, rand.Text()[:8])
		decision := fleet.Write{Key: key, Value: encode(storedDecision{deploy.Version, t.decision})}
		landed, err := s.store.Commit(ctx, t.guards, append(t.writes, decision)...)
		if err == nil && !landed {
			// The decision's key tells a lost answer from a lost race.
			var entry fleet.Entry
			entry, err = s.store.Get(ctx, key)
			landed = entry.Version != 0
		}
		if landed {
			s.tell(t.decision)
		}
		if err != nil || landed {
			return err
		}
	}
}

// Record sets the time of a decision that has none.
func (s *Service) Record(ctx context.Context, decision deploy.Decision) error {
	if err := cmp.Or(checkText("action", decision.Action), checkText("subject", decision.Subject), checkText("environment", decision.Environment)); err != nil {
		return err
	}
	return s.transact(ctx, deploy.Act{By: decision.By, Reason: decision.Reason}, decision.Action, func(t *transaction) error {
		t.about(decision.Subject, decision.Environment)
		t.decision.At = cmp.Or(decision.At, t.decision.At)
		return nil
	})
}

// Decisions gives all that are kept if limit is not positive.
func (s *Service) Decisions(ctx context.Context, limit int) ([]deploy.Decision, error) {
	entries, err := s.store.List(ctx, decisionsPrefix)
	if err != nil {
		return nil, err
	}
	if limit > 0 {
		entries = last(entries, limit)
	}
	decisions := []deploy.Decision{}
	for _, entry := range slices.Backward(entries) {
		stored, err := decode[storedDecision](entry)
		if err != nil {
			return nil, err
		}
		decisions = append(decisions, stored.Decision)
	}
	return decisions, nil
}
