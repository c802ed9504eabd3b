// Package watch tells subscribers when to look again at paths and feeds.
//
// All paths share one inotify instance and one trie. The trie mirrors the real
// directories that subscribed paths lead through, with links resolved, and each
// of them is watched. When an entry is replaced, all that is known beneath it
// is thrown away and resolved afresh, and only then are its subscribers told.
// A directory that cannot be watched is polled, and yields the same events.
// So is a remote mount that has stopped answering, which no call then waits for.
//
// As root, fanotify tells who changed the paths that a subscriber has witnessed.
//
// The kernel does not report writes through a hard link in another directory,
// through a memory map, or from another machine. Those need a slow resync.
package watch

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fsnotify/fsnotify"

	"tend/internal/base/routine"
	"tend/resource"
)

// Hub serves every subscription of a process. It is safe for concurrent use.
type Hub struct {
	log     *slog.Logger
	feeds   *feeds
	ctx     context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup
	started sync.Once

	pollInterval time.Duration
	// These wake the upkeep goroutine.
	overflowed, remounted, unsettled signal

	// lookout is nil until a path is witnessed, and where fanotify is not to be had.
	lookout atomic.Pointer[lookout]

	mu            sync.Mutex
	trie          *trie
	subscriptions int
	overflows     int
}

// Subscription is a set of watches with one listener.
type Subscription struct {
	hub    *Hub
	notify func()
	// first is its first path, if it has any. Most have just that, and more is nil.
	first target
	more  *moreWatches
	// sightings is nil while there are none.
	sightings atomic.Pointer[[]sighting]
	closed    atomic.Bool
	// due is set while the subscription is in the trie's list of those to notify.
	due bool
	// witnesses is set if any target is witnessed.
	witnesses bool
}

type moreWatches struct {
	targets []target
	topics  []*listener
}

func (s *Subscription) further() *moreWatches {
	if s.more == nil {
		s.more = &moreWatches{}
	}
	return s.more
}

func (s *Subscription) eachTarget(do func(*target)) {
	if s.first.subscription != nil {
		do(&s.first)
	}
	for i := 0; s.more != nil && i < len(s.more.targets); i++ {
		do(&s.more.targets[i])
	}
}

func (s *Subscription) topics() []*listener {
	if s.more == nil {
		return nil
	}
	return s.more.topics
}

// Stats counts what a hub holds.
type Stats struct {
	Subscriptions int `json:"subscriptions"`
	// Watches is the number of inotify watches.
	Watches int `json:"watches"`
	// Polled is the number of directories and mounted files that are polled instead.
	Polled int `json:"polled"`
	Feeds  int `json:"feeds"`
	// Overflows is how often the kernel has dropped events.
	Overflows int `json:"overflows"`
}

// New makes a hub. It starts nothing until the first Subscribe.
func New(log *slog.Logger) *Hub {
	if log == nil {
		log = slog.New(slog.DiscardHandler)
	}
	h := &Hub{log: log, pollInterval: time.Second, overflowed: newSignal(), remounted: newSignal(), unsettled: newSignal()}
	h.ctx, h.cancel = context.WithCancel(context.Background())
	h.feeds = newFeeds(log)
	h.trie = newTrie(log, h.listen, h.startLookout)
	return h
}

// Subscribe has notify called after every change to what watches name, and at
// times for no reason. It is in force when it returns, and never fails: what
// cannot be watched is polled.
//
// notify must not block. It is called from the hub's goroutines, perhaps from
// several at once, with no lock held, and perhaps before Subscribe returns.
func (h *Hub) Subscribe(watches []resource.Watch, notify func()) *Subscription {
	return h.Witness(watches, nil, notify)
}

// Witness is Subscribe, and notes who changes those of the watched entries that are among paths. See Subscription.Testify.
func (h *Hub) Witness(watches []resource.Watch, paths []string, notify func()) *Subscription {
	s := &Subscription{hub: h, notify: notify}
	for _, w := range watches {
		if w.Feed != nil {
			more := s.further()
			more.topics = append(more.topics, h.feeds.join(w.Feed, w.Topic, s.wake))
		}
		if w.Path == "" {
			continue
		}
		t := newTarget(s, w, w.Scope == resource.Entry && slices.Contains(paths, w.Path))
		if s.witnesses = s.witnesses || t.witnessed; s.first.subscription == nil {
			s.first = t
		} else {
			more := s.further()
			more.targets = append(more.targets, t)
		}
	}
	if s.first.subscription != nil {
		h.started.Do(h.start)
	}
	h.edit(func() {
		h.subscriptions++
		s.eachTarget(h.trie.resolve)
	})
	for _, topic := range s.topics() {
		topic.awaitReady()
	}
	return s
}

// Close ends the subscription. A call of notify that is under way may finish
// after it. It does nothing to a nil or closed subscription.
func (s *Subscription) Close() {
	if s == nil || s.closed.Swap(true) {
		return
	}
	h := s.hub
	for _, topic := range s.topics() {
		h.feeds.leave(topic)
	}
	h.edit(func() {
		h.subscriptions--
		s.eachTarget(h.trie.remove)
	})
}

func (s *Subscription) wake() {
	if !s.closed.Load() {
		s.notify()
	}
}

// Close ends all subscriptions, and waits for the hub's goroutines. Later subscriptions are never notified.
func (h *Hub) Close() {
	h.mu.Lock()
	h.cancel()
	h.trie.kernel.close()
	h.mu.Unlock()
	h.lookout.Load().close()
	h.feeds.close()
	h.workers.Wait()
}

// Stats gives the present counts.
func (h *Hub) Stats() Stats {
	h.mu.Lock()
	defer h.mu.Unlock()
	return Stats{
		Subscriptions: h.subscriptions,
		Watches:       len(h.trie.kernel.byPath),
		Polled:        h.trie.countUnwatched(),
		Feeds:         h.feeds.count(),
		Overflows:     h.overflows,
	}
}

// start follows the mount table, which decides what a path leads to as much as links do.
func (h *Hub) start() {
	h.feeds.join(Mounts{}, "", h.remounted.raise).awaitReady()
	mounts, _ := readMounts() // The feed reports a missing /proc.
	h.edit(func() {
		h.trie.mounts = mounts
		h.trie.remotes.follow(mounts)
		h.workers.Go(h.upkeep)
	})
}

// edit changes the trie for a caller, who may hold locks that notify needs. So
// what follows for other subscribers is left to the upkeep goroutine.
func (h *Hub) edit(change func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.ctx.Err() == nil {
		change()
		h.flagUpkeep()
	}
}

// update changes the trie, re-arms it, and then notifies whoever is affected.
func (h *Hub) update(change func()) {
	var due []*Subscription
	h.edit(func() {
		change()
		due = h.trie.settle()
	})
	for _, s := range due {
		s.wake()
	}
}

func (h *Hub) flagUpkeep() {
	if len(h.trie.stale) > 0 || h.trie.beganPolling {
		h.trie.beganPolling = false
		h.unsettled.raise()
	}
}

// listen serves a new inotify instance until it is closed.
func (h *Hub) listen(watcher *fsnotify.Watcher) {
	h.workers.Go(func() {
		for event := range watcher.Events {
			h.update(func() { h.trie.dispatch(event) })
		}
	})
	// fsnotify sends some errors with its own lock held, so their reader must never wait for the hub's.
	h.workers.Go(func() {
		for err := range watcher.Errors {
			if errors.Is(err, fsnotify.ErrEventOverflow) {
				h.overflowed.raise()
			} else {
				h.log.Debug("inotify reported an error", "error", err)
			}
		}
	})
}

// signal is a flag that can be waited for, and raised without blocking.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	routine.Signal(s)
}

func (s signal) lower() {
	select {
	case <-s:
	default:
	}
}
