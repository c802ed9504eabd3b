package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"

	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
)

// news is the latest that the node has heard. What it points to never changes.
type news struct {
	environment string
	// order and policies are nil until they have been read.
	order      *deploy.Order
	policies   *[]deploy.Policy
	reconsider bool
	// breach and cleared end the present release's probation.
	breach  *breach
	cleared bool
	// committed is the last run whose journal has been closed.
	committed int
}

// telling is a Host that leaves word of each commit.
type telling struct {
	Host
	inbox *inbox
}

func (t telling) Commit(ctx context.Context, run int) {
	t.Host.Commit(ctx, run)
	t.inbox.change(func(n *news) { n.committed = run })
}

// inbox is where other goroutines leave news for the agent.
type inbox struct {
	wake func()
	mu   sync.Mutex
	news news
}

func (i *inbox) change(edit func(*news)) {
	i.mu.Lock()
	edit(&i.news)
	i.mu.Unlock()
	i.wake()
}

func (i *inbox) peek() news {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.news
}

func (i *inbox) takeReconsider() (asked bool) {
	i.mu.Lock()
	defer i.mu.Unlock()
	asked, i.news.reconsider = i.news.reconsider, false
	return asked
}

func (i *inbox) followOrder(ctx context.Context, store fleet.Store, environment string, log *slog.Logger) {
	key := deploy.OrdersPrefix + environment
	store.Follow(ctx, key, func(entries []fleet.Entry, whole bool) {
		var latest fleet.Entry
		for _, entry := range entries {
			// The prefix also covers the environments whose names start with this one's.
			if entry.Key == key {
				latest = entry
			}
		}
		if latest.Key == "" && !whole {
			return
		}
		order, err := decodeOrder(latest)
		if err != nil {
			log.Error("cannot read the environment's order; what is deployed stays", "error", err)
		}
		i.change(func(n *news) {
			if n.environment == environment && ctx.Err() == nil {
				n.order = order
			}
		})
	})
}

func decodeOrder(entry fleet.Entry) (*deploy.Order, error) {
	order := &deploy.Order{Version: deploy.Version}
	if entry.Version == 0 {
		return order, nil
	}
	if err := json.Unmarshal(entry.Value, order); err != nil {
		return nil, err
	}
	if order.Version != deploy.Version {
		return nil, fmt.Errorf("it has version %d, and this tend knows only %d", order.Version, deploy.Version)
	}
	return order, nil
}

func (i *inbox) followPolicies(ctx context.Context, store fleet.Store) {
	known := map[string]fleet.Entry{}
	store.Follow(ctx, deploy.PoliciesPrefix, func(entries []fleet.Entry, whole bool) {
		if whole {
			clear(known)
		}
		for _, entry := range entries {
			if known[entry.Key] = entry; entry.Version == 0 {
				delete(known, entry.Key)
			}
		}
		policies := decodePolicies(slices.Collect(maps.Values(known)))
		i.change(func(n *news) { n.policies = &policies })
	})
}

// decodePolicies makes one that it cannot read a hard one with no source, which fails.
func decodePolicies(entries []fleet.Entry) []deploy.Policy {
	policies := make([]deploy.Policy, len(entries))
	for i, entry := range entries {
		if err := json.Unmarshal(entry.Value, &policies[i]); err != nil || policies[i].Version != deploy.Version {
			policies[i] = deploy.Policy{Name: strings.TrimPrefix(entry.Key, deploy.PoliciesPrefix), Level: deploy.HardMandatory}
		}
	}
	slices.SortFunc(policies, func(a, b deploy.Policy) int { return strings.Compare(a.Name, b.Name) })
	return policies
}

func samePolicies(a, b []deploy.Policy) bool {
	return slices.EqualFunc(a, b, func(a, b deploy.Policy) bool {
		return a.Name == b.Name && a.Level == b.Level && a.Source == b.Source && a.At.Equal(b.At) && slices.Equal(a.Environments, b.Environments)
	})
}
