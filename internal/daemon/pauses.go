package daemon

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"tend/internal/api"
	"tend/internal/model/deploy"
	"tend/internal/model/diag"
	"tend/internal/model/pause"
	"tend/internal/observe/history"
	"tend/resource"
)

const (
	// stillPatience is how long a new pause waits for the changes that are under way.
	stillPatience = 2 * time.Second
	// clockInterval bounds how late an expiry is after the clock is set, or the host has slept.
	clockInterval = time.Minute
)

// pauseBook is the pauses that reach a node.
type pauseBook struct {
	own, heard pause.Set
	// known, if set, is closed once the cluster has had its chance to add to them.
	known <-chan struct{}
}

func (o *Options) readPauses() *pauseBook {
	book := &pauseBook{own: pause.OwnFile(o.StateDir, o.Name).Load()}
	if !o.Cluster.Alone(o.StateDir) {
		book.heard = pause.HeardFile(o.StateDir).Load()
	}
	return book
}

func (b *pauseBook) inForce() pause.Set { return pause.Join(b.own, b.heard).Unexpired(time.Now()) }

// pausing is the daemon's pauses. Its mu also guards the session's book.
type pausing struct {
	mu      sync.Mutex
	expiry  *time.Timer
	stopped bool
	count   atomic.Int64
	clusterPauses
}

func (d *daemon) pauseConfig() api.PauseConfig {
	return api.PauseConfig{Store: d.node.Store(), InForce: d.pausesInForce, PauseHere: d.pauseHere, Canonical: d.canonical}
}

// loadPauses is called before the engine starts.
func (d *daemon) loadPauses(context.Context) (stop func(), err error) {
	d.book, d.hasPeers = d.readPauses(), d.node.IsMember()
	if d.hasPeers {
		d.book.known = d.pauses.prepare()
	} else if len(pause.HeardFile(d.StateDir).Load()) > 0 {
		// They are those of a cluster that the node has left.
		d.book.heard = nil
		d.saveHeard()
	}
	for _, p := range d.book.inForce() {
		d.Log.Warn("a pause is in force", "target", p.String(), "terms", p.Terms(time.Now()))
	}
	return func() {}, nil
}

// followPauses is called once the engine runs.
func (d *daemon) followPauses(ctx context.Context) (stop func(), err error) {
	d.pauses.mu.Lock()
	saved := len(d.book.own) + len(d.book.heard)
	d.pauses.mu.Unlock()
	if saved > 0 {
		d.expirePauses()
	}
	stopFollowing := d.followClusterPauses(ctx)
	return func() {
		stopFollowing()
		d.pauses.mu.Lock()
		defer d.pauses.mu.Unlock()
		if d.pauses.stopped = true; d.pauses.expiry != nil {
			d.pauses.expiry.Stop()
		}
	}, nil
}

func (d *daemon) pausesInForce() pause.Set {
	d.pauses.mu.Lock()
	defer d.pauses.mu.Unlock()
	return d.book.inForce()
}

// pauseCount never waits.
func (d *daemon) pauseCount() int { return int(d.pauses.count.Load()) }

// applyPauses follows a change to the book. The caller holds mu.
func (d *daemon) applyPauses() {
	inForce := d.book.inForce()
	d.engine.Pause(inForce)
	d.summary.Stir()
	d.pauses.count.Store(int64(len(inForce)))
	if signal(d.pauses.news); d.agent != nil {
		d.agent.Notice(true)
	}
	d.awaitExpiry()
}

func (d *daemon) awaitExpiry() {
	if d.pauses.expiry != nil {
		d.pauses.expiry.Stop()
	}
	if next := pause.Join(d.book.own, d.book.heard).NextExpiry(); !next.IsZero() {
		d.pauses.expiry = time.AfterFunc(min(time.Until(next), clockInterval), d.expirePauses)
	}
}

func (d *daemon) expirePauses() {
	d.pauses.mu.Lock()
	defer d.pauses.mu.Unlock()
	if d.pauses.stopped {
		return
	}
	now := time.Now()
	if own := d.book.own.Unexpired(now); len(own) < len(d.book.own) {
		for _, p := range d.book.own.Where(func(p pause.Pause) bool { return p.Expired(now) }) {
			d.recordPause("expire", p, "tend", p.Reason)
		}
		d.book.own = own
		_ = d.saveOwn() // An expired pause does no harm in the file.
	}
	d.replaceHeard(d.book.heard.Unexpired(now))
	d.applyPauses()
}

func (d *daemon) recordPause(action string, p pause.Pause, by, reason string) {
	attrs := []slog.Attr{slog.String("target", p.Subject()), slog.String("by", by), slog.String("reason", reason)}
	d.Log.LogAttrs(context.Background(), slog.LevelInfo, action, slices.DeleteFunc(attrs, func(a slog.Attr) bool { return a.Value.String() == "" })...)
	d.record(history.Event{Type: history.Decision, Action: action, Subject: p.Subject(), Resource: p.Resource, By: by, Reason: reason})
}

func (d *daemon) saveOwn() error {
	err := pause.OwnFile(d.StateDir, d.Name).Save(d.book.own)
	if err != nil {
		d.Log.Error("cannot save the node's pauses", "error", err)
	}
	return err
}

// pauseHere takes effect even if it cannot be saved: a full disk is one of the reasons to pause.
func (d *daemon) pauseHere(ctx context.Context, p pause.Pause) (receipt pause.Receipt, err error) {
	if err := d.checkTarget(p.Target); err != nil {
		return receipt, err
	}
	receipt.Pause = p
	d.pauses.mu.Lock()
	if len(d.book.own) >= pause.Most {
		d.pauses.mu.Unlock()
		return receipt, fmt.Errorf("%w: %w", deploy.ErrConflict, pause.ErrTooMany)
	}
	d.book.own = append(d.book.own, p)
	d.applyPauses()
	d.recordPause("pause", p, p.By, p.Reason)
	if err := d.saveOwn(); err != nil {
		receipt.Warning = "it is in force, but will not survive a restart: " + err.Error()
	}
	d.pauses.mu.Unlock()

	ctx, cancel := context.WithTimeout(ctx, stillPatience)
	defer cancel()
	effect := d.effectOf(ctx, p)
	receipt.Resources, receipt.Finishing = effect.Resources, effect.Finishing
	return receipt, nil
}

func (d *daemon) effectOf(ctx context.Context, p pause.Pause) pause.Effect {
	const mostNamed = 10
	effect := pause.Effect{Resources: d.engine.Covered(p.Target)}
	finishing := d.engine.AwaitStill(ctx, p.Target)
	for _, id := range finishing[:min(len(finishing), mostNamed)] {
		effect.Finishing = append(effect.Finishing, id.String())
	}
	return effect
}

// checkTarget refuses a slip of the fingers, which would leave an operator believing that tend keeps still.
func (d *daemon) checkTarget(target pause.Target) error {
	if target.IsWhole() {
		return nil
	}
	var tags []string
	r, named := d.report(), target.Resource == resource.ID{}
	for _, entry := range r.Resources {
		if target.Covers(entry.ID, entry.Tags) {
			return nil
		}
		tags, named = append(tags, entry.Tags...), named || entry.ID == target.Resource
	}
	if !named {
		return d.noSuchResource(target.Resource, r)
	}
	return notFound(fmt.Sprintf("%s covers no resource", target), diag.DidYouMean(target.Tag, tags))
}

// Resume ends a pause that the node keeps itself, or one of a cluster that it has left. While
// the node is cut off it also lifts one of the cluster's, until it is in contact again.
func (d *daemon) Resume(_ context.Context, id, by, reason string) error {
	d.pauses.mu.Lock()
	defer d.pauses.mu.Unlock()
	p, found := d.book.own.Find(id)
	if footing := d.node.Footing(); !found && footing != nil && (footing.Departed != "" || !d.inContact()) {
		p, found = d.book.heard.Find(id)
	}
	if !found {
		return fmt.Errorf("%w: %s keeps no pause %.64q", deploy.ErrNotFound, d.Name, id)
	}
	others := func(p pause.Pause) bool { return p.ID != id }
	action := "resume"
	if !p.Local {
		action = "lift pause"
	}
	d.recordPause(action, p, by, reason)
	if d.book.own = d.book.own.Where(others); !p.Local {
		d.book.heard = d.book.heard.Where(others)
		d.saveHeard()
	}
	d.applyPauses()
	if err := d.saveOwn(); err != nil {
		return fmt.Errorf("it is resumed, but a restart would bring the pause back: %w", err)
	}
	return nil
}
