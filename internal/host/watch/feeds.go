package watch

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"tend/internal/base/routine"
	"tend/resource"
)

// feeds runs each feed for as long as it has listeners.
type feeds struct {
	log *slog.Logger
	// patience is how long after a feed's start Subscribe waits for it to be ready.
	patience                 time.Duration
	firstBackoff, maxBackoff time.Duration
	runners                  sync.WaitGroup

	mu      sync.Mutex
	running map[resource.Feed]*runningFeed
	closed  bool
	// standIns are run in place of other feeds of their name.
	standIns map[string]resource.Feed
}

// runningFeed is the resource.Publisher of one feed.
type runningFeed struct {
	owner  *feeds
	feed   resource.Feed
	cancel context.CancelFunc
	// awaited is closed once nobody need wait: the feed is ready, has failed or is late.
	awaited chan struct{}

	// The owner's lock guards the rest.
	topics   map[string]map[*listener]struct{}
	released bool
	// gap is set when listeners may have missed something.
	gap bool
	// failure is set until the feed is ready again.
	failure error
}

// listener is one subscription's interest in one topic.
type listener struct {
	// feed is nil if the feed could not be started.
	feed  *runningFeed
	topic string
	wake  func()
}

func newFeeds(log *slog.Logger) *feeds {
	return &feeds{
		log: log, running: map[resource.Feed]*runningFeed{}, standIns: map[string]resource.Feed{},
		patience: 2 * time.Second, firstBackoff: 100 * time.Millisecond, maxBackoff: 30 * time.Second,
	}
}

// Prefer has feed serve the later subscriptions to every feed with the same String.
func (h *Hub) Prefer(feed resource.Feed) {
	h.feeds.mu.Lock()
	defer h.feeds.mu.Unlock()
	h.feeds.standIns[feed.String()] = feed
}

// Warnings names the feeds that are down.
func (h *Hub) Warnings() (warnings []string) {
	h.feeds.mu.Lock()
	defer h.feeds.mu.Unlock()
	for _, r := range h.feeds.running {
		if r.failure != nil {
			cause, _, _ := strings.Cut(r.failure.Error(), "\n")
			warnings = append(warnings, fmt.Sprintf("no events come from %v, so what depends on them is polled: %s", r.feed, cause))
		}
	}
	slices.Sort(warnings)
	return warnings
}

func (f *feeds) join(feed resource.Feed, topic string, wake func()) *listener {
	l := &listener{topic: topic, wake: wake}
	if !reflect.ValueOf(feed).Comparable() {
		f.log.Error("a feed cannot be watched, as its type is not comparable", "feed", feed)
		return l
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return l
	}
	if standIn := f.standIns[feed.String()]; standIn != nil {
		feed = standIn
	}
	if l.feed = f.running[feed]; l.feed == nil {
		l.feed = f.start(feed)
	}
	if l.feed.topics[topic] == nil {
		l.feed.topics[topic] = map[*listener]struct{}{}
	}
	l.feed.topics[topic][l] = struct{}{}
	return l
}

func (f *feeds) start(feed resource.Feed) *runningFeed {
	ctx, cancel := context.WithCancel(context.Background())
	r := &runningFeed{owner: f, feed: feed, cancel: cancel, awaited: make(chan struct{}), topics: map[string]map[*listener]struct{}{}}
	f.running[feed] = r
	f.runners.Go(func() { r.keepRunning(ctx) })
	return r
}

func (l *listener) awaitReady() {
	if l.feed != nil {
		<-l.feed.awaited
	}
}

func (f *feeds) leave(l *listener) {
	r := l.feed
	if r == nil {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(r.topics[l.topic], l)
	if len(r.topics[l.topic]) == 0 {
		delete(r.topics, l.topic)
	}
	if len(r.topics) == 0 {
		r.cancel()
		delete(f.running, r.feed)
	}
}

func (f *feeds) count() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.running)
}

func (f *feeds) close() {
	f.mu.Lock()
	f.closed = true
	for _, r := range f.running {
		r.cancel()
		clear(r.topics)
	}
	clear(f.running)
	f.mu.Unlock()
	f.runners.Wait()
}

func (r *runningFeed) keepRunning(ctx context.Context) {
	f := r.owner
	defer r.giveUpWaiting()
	defer time.AfterFunc(f.patience, r.giveUpWaiting).Stop()
	for backoff := f.firstBackoff; ; backoff = min(2*backoff, f.maxBackoff) {
		began := time.Now()
		err := r.runOnce(ctx)
		if ctx.Err() != nil {
			return
		}
		if time.Since(began) > f.maxBackoff {
			backoff = f.firstBackoff
		}
		r.fail(err)
		if !routine.Sleep(ctx, backoff) {
			return
		}
	}
}

// runOnce always gives an error, since a feed is meant to run for ever.
func (r *runningFeed) runOnce(ctx context.Context) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	if err := r.feed.Run(ctx, r); err != nil {
		return err
	}
	return errors.New("it ended")
}

// fail wakes the listeners, so that while a feed is down they are in effect polled.
func (r *runningFeed) fail(err error) {
	r.owner.mu.Lock()
	known := r.failure != nil
	r.gap, r.failure = true, err
	r.release()
	r.owner.mu.Unlock()
	if !known {
		r.owner.log.Warn("a source of events failed, and is being restarted", "feed", r.feed, "error", err)
	}
	r.PublishAll()
}

func (r *runningFeed) giveUpWaiting() {
	r.owner.mu.Lock()
	defer r.owner.mu.Unlock()
	r.gap = r.gap || !r.released
	r.release()
}

func (r *runningFeed) release() {
	if !r.released {
		r.released = true
		close(r.awaited)
	}
}

func (r *runningFeed) Ready() {
	r.owner.mu.Lock()
	gap, failing := r.gap, r.failure != nil
	r.gap, r.failure = false, nil
	r.release()
	r.owner.mu.Unlock()
	if failing {
		r.owner.log.Info("a source of events is back", "feed", r.feed)
	}
	if gap {
		r.PublishAll()
	}
}

func (r *runningFeed) Publish(topic string) {
	r.owner.mu.Lock()
	due := r.appendListeners(nil, "")
	if topic != "" {
		due = r.appendListeners(due, topic)
	}
	r.owner.mu.Unlock()
	wakeAll(due)
}

func (r *runningFeed) PublishAll() {
	var due []*listener
	r.owner.mu.Lock()
	for topic := range r.topics {
		due = r.appendListeners(due, topic)
	}
	r.owner.mu.Unlock()
	wakeAll(due)
}

func (r *runningFeed) appendListeners(due []*listener, topic string) []*listener {
	for l := range r.topics[topic] {
		due = append(due, l)
	}
	return due
}

func wakeAll(due []*listener) {
	for _, l := range due {
		l.wake()
	}
}
