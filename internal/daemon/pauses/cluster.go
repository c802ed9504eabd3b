package pauses

import (
	"context"
	"slices"
	"time"

	"tend/internal/base/routine"
	"tend/internal/model/fleet"
	"tend/internal/model/pause"
)

const (
	// hearingPatience is how long changes wait at a start for the cluster's pauses, once a voter has answered.
	hearingPatience = 2 * time.Second
	// tellingLimit bounds one attempt to tell the cluster, and tellingRetry is the time to the next.
	tellingLimit, tellingRetry = 10 * time.Second, time.Second
)

func (k *Keeper) followCluster(ctx context.Context) (stop func()) {
	if k.known == nil {
		return func() {}
	}
	listen := func(ctx context.Context) { k.Node.Store().Follow(ctx, pause.Prefix, k.hear) }
	return routine.Start(context.WithoutCancel(ctx), listen, func(ctx context.Context) {
		k.awaitCluster(ctx)
		k.keepTelling(ctx)
	})
}

// awaitCluster holds the first changes, so that a node that was off does not undo what a pause protects.
// It waits only as long as a healthy cluster needs.
func (k *Keeper) awaitCluster(ctx context.Context) {
	contact, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		k.Node.AwaitContact(contact)
		if connected, _ := k.Node.Store().Connected(); connected {
			routine.Sleep(contact, hearingPatience)
		}
		if ctx.Err() == nil {
			k.release()
		}
	}()
	select {
	case <-k.known:
	case <-ctx.Done():
	}
}

func (k *Keeper) hear(entries []fleet.Entry, whole bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if whole || k.records == nil {
		k.records = map[string]pause.Record{}
	}
	var swept []string
	for _, entry := range entries {
		if record := pause.Decode(entry); entry.Version == 0 {
			swept = append(swept, record.ID)
		} else {
			k.records[record.ID] = record
		}
	}
	// A record that has gone may have said who resumed it.
	k.takeRecords(swept)
	for _, id := range swept {
		delete(k.records, id)
	}
	k.release()
}

// takeRecords puts in force those that reach the node. The caller holds mu.
func (k *Keeper) takeRecords(except []string) {
	var all pause.Set
	for id, record := range k.records {
		if record.InForce(time.Now()) && !slices.Contains(except, id) {
			all = append(all, record.Pause)
		}
	}
	if k.replaceHeard(pause.Join(k.reaching(all))) {
		k.apply()
	}
	routine.Signal(k.news)
}

// replaceHeard reports whether that is a change. The caller holds mu.
func (k *Keeper) replaceHeard(heard pause.Set) (changed bool) {
	lacking := func(in pause.Set) func(pause.Pause) bool {
		return func(p pause.Pause) bool {
			_, found := in.Find(p.ID)
			return !found
		}
	}
	taken, lifted := heard.Where(lacking(k.book.heard)), k.book.heard.Where(lacking(heard))
	for _, p := range taken {
		k.note("take pause", p, p.By, p.Reason)
	}
	for _, p := range lifted {
		var how pause.Resumption
		if resumed := k.records[p.ID].Resumed; resumed != nil {
			how = *resumed
		} else if p.Expired(time.Now()) {
			how.Reason = "it has expired"
		}
		k.note("lift pause", p, how.By, how.Reason)
	}
	if changed = len(taken)+len(lifted) > 0; changed {
		k.book.heard = heard
		k.saveHeard()
	}
	return changed
}

func (k *Keeper) saveHeard() {
	heard := k.book.heard
	_ = k.heardSaver.Save(func() error { return heardFile(k.StateDir).save(heard) }) // They are in force all the same.
}

func (k *Keeper) inContact() bool {
	connected, _ := k.Node.Store().Connected()
	return connected
}

func (k *Keeper) retakeRecords() {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.records != nil {
		k.takeRecords(nil)
	}
}
