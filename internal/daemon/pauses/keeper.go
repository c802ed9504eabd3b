// Package pauses keeps the pauses that reach a node, both its own and its cluster's, and has the engine obey them.
package pauses

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"tend/internal/base/routine"
	"tend/internal/daemon/session"
	"tend/internal/engine"
	"tend/internal/host/durable"
	"tend/internal/model/deploy"
	"tend/internal/model/pause"
	"tend/internal/observe/history"
)

const (
	// stillPatience is how long a new pause waits for the changes that are under way.
	stillPatience = 2 * time.Second
	// clockInterval bounds how late an expiry is after the clock is set, or the host has slept.
	clockInterval = time.Minute
)

// Config is what a keeper needs of its daemon.
type Config struct {
	Home
	Session *session.Session
	Log     *slog.Logger
	Record  func(history.Event)
	// Changed is called when the pauses in force may have. It must not block.
	Changed func()
	// Decide records a decision of the cluster's. It is called only on a voter.
	Decide func(context.Context, deploy.Decision) error
}

// Keeper is a daemon's pauses. It is safe for concurrent use.
type Keeper struct {
	Config
	count                atomic.Int64
	ownSaver, heardSaver *durable.Saver

	mu      sync.Mutex
	book    book
	expiry  *time.Timer
	stopped bool
	// records is nil until the cluster has been heard from.
	records map[string]pause.Record

	// The rest is nil in a lone node. news says that there may be something to tell the cluster.
	news chan struct{}
	// known is closed by release, once the cluster has had its chance to add to the book.
	known   chan struct{}
	release func()
}

// Load is called before the engine starts.
func Load(config Config) *Keeper {
	k := &Keeper{Config: config, book: config.read()}
	k.ownSaver, k.heardSaver = durable.NewSaver("the node's pauses", k.Log), durable.NewSaver("the cluster's pauses", k.Log)
	if k.Node.IsMember() {
		k.news, k.known = make(chan struct{}, 1), make(chan struct{})
		k.release = sync.OnceFunc(func() { close(k.known) })
	} else if len(heardFile(k.StateDir).load()) > 0 {
		// They are those of a cluster that the node has left.
		k.book.heard = nil
		k.saveHeard()
	}
	for _, p := range k.book.inForce() {
		k.Log.Warn("a pause is in force", "target", p.String(), "terms", p.Terms(time.Now()))
	}
	return k
}

// Brake has an engine start under the pauses.
func (k *Keeper) Brake(config *engine.Config) {
	config.Pauses, config.PausesKnown, config.HasPeers = k.InForce(), k.known, k.known != nil
}

// Follow is called once the engine runs.
func (k *Keeper) Follow(ctx context.Context) (stop func()) {
	k.mu.Lock()
	saved := len(k.book.own) + len(k.book.heard)
	k.mu.Unlock()
	if saved > 0 {
		k.expire()
	}
	stopFollowing := k.followCluster(ctx)
	return func() {
		stopFollowing()
		k.mu.Lock()
		defer k.mu.Unlock()
		if k.stopped = true; k.expiry != nil {
			k.expiry.Stop()
		}
		k.ownSaver.Close()
		k.heardSaver.Close()
	}
}

// Warnings are for the node's status.
func (k *Keeper) Warnings() []string {
	return append(k.ownSaver.Warnings(), k.heardSaver.Warnings()...)
}

// InForce leaves out those that have expired.
func (k *Keeper) InForce() pause.Set {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.book.inForce()
}

// Count never waits.
func (k *Keeper) Count() int { return int(k.count.Load()) }

// apply follows a change to the book. The caller holds mu.
func (k *Keeper) apply() {
	inForce := k.book.inForce()
	k.Session.Engine.Pause(inForce)
	k.count.Store(int64(len(inForce)))
	routine.Signal(k.news)
	k.Changed()
	k.awaitExpiry()
}

func (k *Keeper) awaitExpiry() {
	if k.expiry != nil {
		k.expiry.Stop()
	}
	if next := pause.Join(k.book.own, k.book.heard).NextExpiry(); !next.IsZero() {
		k.expiry = time.AfterFunc(min(time.Until(next), clockInterval), k.expire)
	}
}

func (k *Keeper) expire() {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.stopped {
		return
	}
	now := time.Now()
	if own := k.book.own.Unexpired(now); len(own) < len(k.book.own) {
		for _, p := range k.book.own.Where(func(p pause.Pause) bool { return p.Expired(now) }) {
			k.note("expire", p, "tend", p.Reason)
		}
		k.book.own = own
		_ = k.saveOwn() // An expired pause does no harm in the file.
	}
	k.replaceHeard(k.book.heard.Unexpired(now))
	k.apply()
}

func (k *Keeper) note(action string, p pause.Pause, by, reason string) {
	attrs := []slog.Attr{slog.String("target", p.Subject()), slog.String("by", by), slog.String("reason", reason)}
	k.Log.LogAttrs(context.Background(), slog.LevelInfo, action, slices.DeleteFunc(attrs, func(a slog.Attr) bool { return a.Value.String() == "" })...)
	k.Record(history.Event{Type: history.Decision, Action: action, Subject: p.Subject(), Resource: p.Resource, By: by, Reason: reason})
}

func (k *Keeper) saveOwn() error {
	own := k.book.own
	return k.ownSaver.Save(func() error { return ownFile(k.StateDir, k.Name).save(own) })
}
