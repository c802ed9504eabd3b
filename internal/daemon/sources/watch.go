// Package sources watches a program's files, and says when a reload is due.
package sources

import (
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"tend/internal/base/routine"
	"tend/internal/host/watch"
	"tend/resource"
)

const (
	// editQuiet lets a save that takes several steps, or a checkout of several files, end before a reload.
	editQuiet = 15 * time.Millisecond
	// timestampSlack covers the coarse clock behind file times.
	timestampSlack = 20 * time.Millisecond
)

// Watch belongs to one goroutine, except where its methods say otherwise.
type Watch struct {
	hub          *watch.Hub
	files        []string
	subscription *watch.Subscription
	writers      *watch.Writers
	due          chan struct{}
	// Fixed is set for revisions, which nobody edits.
	Fixed bool

	mu              sync.Mutex
	timer           *time.Timer
	pending, forced bool
}

// New watches nothing yet.
func New(hub *watch.Hub) *Watch {
	w := &Watch{hub: hub, due: make(chan struct{}, 1)}
	w.timer = time.AfterFunc(time.Hour, func() { routine.Signal(w.due) })
	w.timer.Stop()
	return w
}

// Follow watches files, which were read after readAt.
func (w *Watch) Follow(files []string, readAt time.Time) {
	files = slices.Compact(slices.Sorted(slices.Values(files)))
	before := w.files
	if w.Fixed || slices.Equal(files, before) {
		return
	}
	w.Replace(files)
	// A new file was read before it was watched, so an edit in between has sent no event.
	for _, file := range files {
		if _, watched := slices.BinarySearch(before, file); !watched && changedSince(file, readAt) {
			w.Retry(editQuiet)
		}
	}
}

// Replace watches other files, which are in order.
func (w *Watch) Replace(files []string) {
	watches := make([]resource.Watch, len(files))
	for i, file := range files {
		watches[i] = resource.Watch{Path: file, Follow: true}
	}
	old := w.subscription
	w.subscription = w.hub.Subscribe(watches, func() { w.Retry(editQuiet) })
	old.Close()
	w.writers.Close()
	w.files, w.writers = files, watch.FollowWriters(files)
}

func changedSince(file string, since time.Time) bool {
	var stat unix.Stat_t
	return unix.Stat(file, &stat) == nil && time.Unix(stat.Ctim.Unix()).After(since.Add(-timestampSlack))
}

// Retry makes a reload due after a delay. It may be called from any goroutine.
func (w *Watch) Retry(delay time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.pending = true
	w.timer.Reset(delay)
}

// Force makes a reload due at once, and has its faults logged even if they are not new.
func (w *Watch) Force() {
	w.Retry(0)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.forced = true
}

// Begin notes that a reload reads the files from now on.
func (w *Watch) Begin() (forced bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer.Stop()
	forced, w.pending, w.forced = w.forced, false, false
	return forced
}

// IsPending reports whether a reload is due, or will be. It may be called from any goroutine.
func (w *Watch) IsPending() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.pending
}

// Close ends the watches.
func (w *Watch) Close() {
	w.subscription.Close()
	w.writers.Close()
	w.timer.Stop()
}

// Due says that a reload is.
func (w *Watch) Due() <-chan struct{} { return w.due }

// Busy reports whether a file is still being written.
func (w *Watch) Busy() bool { return w.writers.Busy() }
