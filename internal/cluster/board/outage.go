package board

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"tend/internal/base/routine"
	"tend/internal/cluster/store"
)

const (
	// stampEvery bounds how much too early KnownAt is after a crash.
	stampEvery = time.Minute
	// unusedTablesLast is how long a topic that nothing follows any more is remembered.
	unusedTablesLast = 7 * 24 * time.Hour
	// mostUnusedTables bounds them where the names of topics come from data that changes.
	mostUnusedTables = 100
)

var errClosed = errors.New("the node is stopping")

// timing gives the board's intervals.
type timing struct{ store.Timing }

// patience is the longest that a healthy cluster goes without an answer. Any longer is an outage.
func (t timing) patience() time.Duration { return 2 * t.Request() }

// settling is how long live nodes need, after an outage, to post again what the store has lost.
func (t timing) settling() time.Duration { return 3 * t.Request() }

func (t timing) longestList() time.Duration { return 10 * t.Request() }

// outage follows the node's contact with the store.
//
// A store that comes back may lack notices of live nodes: it may have been restored, or have been
// suspended while its leases ran out. So for a while after an outage, what goes is not yet believed.
type outage struct {
	opened time.Time
	// contact is the last that was observed, and stamped the last that went to the cache.
	contact, stamped time.Time
	settled          time.Time
	// alive is followed while any notice is awaited.
	alive *table
}

func (o *outage) isSettling() bool { return time.Now().Before(o.settled) }

// observeContact looks at the contact that it noted before, so that it also notices when this process itself was suspended.
func (b *Board) observeContact(restored bool) store.Contact {
	o := &b.outage
	if restored || !o.contact.IsZero() && time.Since(o.contact) > b.timing.patience() {
		o.settled = time.Now().Add(b.timing.settling())
	}
	contact, _ := b.config.Conn.Contact()
	o.contact = contact.Last
	return contact
}

func (b *Board) watchContact() {
	for b.awaitTick() {
		b.mu.Lock()
		o, contact := &b.outage, b.observeContact(false)
		inTouch := contact.Endpoint != ""
		if inTouch && b.own.missed {
			b.own.missed = false
			b.tellOwn(nil)
		}
		if inTouch && !o.settled.IsZero() && !o.isSettling() {
			o.settled = time.Time{}
			b.dropLeaving()
		}
		if inTouch && !o.isSettling() {
			b.reviewAwaited()
		}
		if contact.Last.After(o.stamped) && (!inTouch || time.Since(later(o.stamped, o.opened)) > stampEvery) {
			b.stamp()
		}
		b.unlock()
	}
}

func (b *Board) dropLeaving() {
	for _, t := range b.tables {
		for key := range t.leaving {
			if _, awaited := t.awaited[key]; !awaited {
				b.set(t, key, nil)
			}
		}
	}
}

// stamp has the cache record how current the tables are, and forget those that are longest out of use.
func (b *Board) stamp() {
	contact, _ := b.config.Conn.Contact()
	b.outage.stamped = contact.Last
	var unused []*table
	for prefix, t := range b.tables {
		if t.fresh {
			t.KnownAt = b.knownAt(t)
			b.cache.note(prefix)
		} else if t.users == 0 {
			unused = append(unused, t)
		}
	}
	slices.SortFunc(unused, func(a, b *table) int { return b.KnownAt.Compare(a.KnownAt) })
	// Just after a start, the program may have yet to ask for them.
	underWay := time.Since(b.outage.opened) > stampEvery
	for i, t := range unused {
		if underWay && i >= mostUnusedTables || contact.Last.Sub(t.KnownAt) > unusedTablesLast {
			delete(b.tables, t.prefix)
			b.cache.noteAll(t)
		}
	}
}

func (b *Board) knownAt(t *table) time.Time {
	if !t.fresh {
		return t.KnownAt
	}
	contact, _ := b.config.Conn.Contact()
	return later(t.KnownAt, contact.Last)
}

// KnownAt gives when what is followed was last known to be current, across restarts too, or zero if it never was.
func (b *Board) KnownAt() time.Time {
	if b.isLone() {
		return time.Now()
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	contact, _ := b.config.Conn.Contact()
	oldest := contact.Last
	for _, t := range b.tables {
		if at := b.knownAt(t); t.users > 0 && t.known && (oldest.IsZero() || at.Before(oldest)) {
			oldest = at
		}
	}
	return oldest
}

// whileReachable gives a context that also ends after a limit, or once there is an outage.
// All callers count from the last contact, so an outage delays the node once, however many of them there are.
func (b *Board) whileReachable(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		overdue := time.After(limit)
		for ctx.Err() == nil {
			contact, changed := b.config.Conn.Contact()
			var out <-chan time.Time
			if contact.Endpoint == "" {
				out = time.After(time.Until(later(b.outage.opened, contact.Last).Add(b.timing.patience())))
			}
			select {
			case <-changed:
			case <-ctx.Done():
			case <-b.life.Done():
				cancel(errClosed)
			case <-overdue:
				cancel(fmt.Errorf("the cluster's store has not answered in %v", limit))
			case <-out:
				contact, _ = b.config.Conn.Contact()
				cancel(&store.UnreachableError{Reason: contact.Err})
			}
		}
	}()
	return ctx, func() { cancel(nil) }
}

// awaitTick waits for the next round of routine work, which comes early when contact is made or lost. It is false at Close.
func (b *Board) awaitTick() bool {
	_, changed := b.config.Conn.Contact()
	return routine.Doze(b.life, b.timing.Probe(), changed)
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
