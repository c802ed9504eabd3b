package runs

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
)

const (
	root               = fleet.Private + "deploy/"
	environmentsPrefix = root + "environments/"
	runsPrefix         = root + "runs/"
	plansPrefix        = root + "plans/"
	receiptsPrefix     = root + "receipts/"
	decisionsPrefix    = root + "decisions/"
	latestRunKey       = root + "latest-run"
	latestDecisionKey  = root + "latest-decision"
	// policyChangeKey is written with every change to a policy, so its version guards them all.
	policyChangeKey = root + "policy-change"
)

// mostWrites is what one commit may hold.
const mostWrites = 128

func runKey(id int) string { return fmt.Sprintf("%s%010d", runsPrefix, id) }

// encode is for types that always can be.
func encode[T any](record T) []byte {
	text, err := json.Marshal(record)
	if err != nil {
		panic(err)
	}
	return text
}

func decode[T any](entry fleet.Entry) (record T, err error) {
	var header struct{ Version int }
	if err = json.Unmarshal(entry.Value, &header); err == nil && header.Version != deploy.Version {
		err = fmt.Errorf("it has version %d, and this tend reads %d", header.Version, deploy.Version)
	}
	if err == nil {
		err = json.Unmarshal(entry.Value, &record)
	}
	if err != nil {
		err = fmt.Errorf("reading %s: %w", entry.Key, err)
	}
	return record, err
}

func list[T any](ctx context.Context, store fleet.Store, prefix string) ([]T, error) {
	entries, err := store.List(ctx, prefix)
	if err != nil {
		return nil, err
	}
	records := make([]T, len(entries))
	for i, entry := range entries {
		if records[i], err = decode[T](entry); err != nil {
			return nil, err
		}
	}
	return records, nil
}

func (s *Service) record(ctx context.Context, id int) (record, error) {
	entry, err := s.store.Get(ctx, runKey(id))
	if err != nil {
		return record{}, err
	}
	if entry.Version == 0 {
		return record{}, fmt.Errorf("%w: there is no run %d", deploy.ErrNotFound, id)
	}
	return decode[record](entry)
}

// ledger is an environment as it was read.
type ledger struct {
	env   environment
	guard fleet.Guard
	// active is nil if the queue is empty.
	active *record
}

func (s *Service) ledger(ctx context.Context, name string) (ledger, error) {
	entry, err := s.store.Get(ctx, environmentsPrefix+name)
	l := ledger{env: environment{Version: deploy.Version, Name: name}, guard: fleet.Guard{Key: entry.Key, Version: entry.Version}}
	if err != nil || entry.Version == 0 {
		return l, err
	}
	if l.env, err = decode[environment](entry); err != nil || len(l.env.Queue) == 0 {
		return l, err
	}
	active, err := s.record(ctx, l.env.Queue[0])
	l.active = &active
	return l, err
}

// writes stores a new state of the environment and of some runs, with the order that follows from them.
func (l ledger) writes(env environment, changed ...*record) []fleet.Write {
	writes := []fleet.Write{{Key: l.guard.Key, Value: encode(env)}}
	for _, run := range changed {
		writes = append(writes, fleet.Write{Key: runKey(run.ID), Value: encode(run)})
	}
	var active *record
	for _, run := range slices.Concat([]*record{l.active}, changed) {
		if run != nil && len(env.Queue) > 0 && run.ID == env.Queue[0] {
			active = run
		}
	}
	// Every node is woken by the order, so it is written only when it changes.
	if order := encode(orderOf(env, active)); !bytes.Equal(order, encode(orderOf(l.env, l.active))) {
		writes = append(writes, fleet.Write{Key: deploy.OrdersPrefix + env.Name, Value: order})
	}
	return writes
}

func (s *Service) reports(ctx context.Context, environment string) (reports, error) {
	entries, err := s.store.List(ctx, s.store.OwnKey(deploy.ReportClass, environment, ""))
	found := reports{}
	found.take(s.store, environment, entries, true)
	return found, err
}
