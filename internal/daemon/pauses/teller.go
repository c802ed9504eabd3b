package pauses

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"time"

	"tend/internal/model/deploy"
	"tend/internal/model/pause"
)

// keepTelling keeps the node's statement true until ctx ends, and follows the node to another environment.
func (k *Keeper) keepTelling(ctx context.Context) {
	told := teller{Keeper: k}
	for ctx.Err() == nil {
		_, relabelled := k.Node.Labels()
		_, reposted := k.Node.Post()
		connected, reconnected := k.Node.Store().Connected()
		var again <-chan time.Time
		if connected {
			if next, err := told.tell(ctx); err != nil {
				again = time.After(tellingRetry)
			} else if !next.IsZero() {
				again = time.After(min(time.Until(next), clockInterval))
			}
		}
		select {
		case <-ctx.Done():
		case <-k.news:
		case <-again:
		case <-reconnected:
			// The store may have been restored meanwhile.
			told.stated = false
			// So may a pause have been lifted on this node alone.
			if k.inContact() {
				k.retakeRecords()
			}
		case <-reposted:
		case <-relabelled:
			k.retakeRecords()
		}
	}
}

// teller remembers what the node has told the cluster.
type teller struct {
	*Keeper
	last pause.Statement
	// stated is set once the store is known to have last.
	stated bool
}

func (t *teller) state(ctx context.Context, own, heard pause.Set) (err error) {
	statement := pause.Statement{Taken: map[string]pause.Effect{}, Own: own}
	still, cancel := context.WithTimeout(ctx, stillPatience)
	defer cancel()
	for _, p := range heard {
		effect, known := t.last.Taken[p.ID]
		if !known {
			effect = t.effectOf(still, p)
		}
		statement.Taken[p.ID] = effect
	}
	if !t.stated || !reflect.DeepEqual(statement, t.last) {
		err = pause.Register{Store: t.Node.Store()}.State(ctx, t.Name, statement)
		t.last, t.stated = statement, err == nil
	}
	return err
}

// tell gives the time at which a voter next has a record to sweep, or zero.
func (t *teller) tell(ctx context.Context) (next time.Time, err error) {
	t.mu.Lock()
	own, heard, records := slices.Clone(t.book.own), t.book.heard, slices.Collect(maps.Values(t.records))
	t.mu.Unlock()

	ctx, cancel := context.WithTimeout(ctx, tellingLimit)
	defer cancel()
	err = t.state(ctx, own, heard)
	if post, _ := t.Node.Post(); post.Listen == "" {
		return time.Time{}, err
	}
	var inForce pause.Set
	for _, record := range records {
		if record.InForce(time.Now()) {
			inForce = append(inForce, record.Pause)
		} else {
			err = errors.Join(err, t.sweep(ctx, record))
		}
	}
	return inForce.NextExpiry(), err
}

func (k *Keeper) sweep(ctx context.Context, record pause.Record) error {
	swept, err := pause.Register{Store: k.Node.Store()}.Sweep(ctx, record)
	if !swept || record.Resumed != nil {
		return err
	}
	return k.Decide(ctx, deploy.Decision{
		At: time.Now().UTC(), By: "tend", Action: "expire", Subject: record.Subject(), Environment: record.Environment, Reason: record.Reason,
	})
}
