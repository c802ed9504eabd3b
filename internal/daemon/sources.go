package daemon

import (
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"tend/internal/host/watch"
	"tend/resource"
)

const (
	// editQuiet lets a save that takes several steps, or a checkout of several files, end before a reload.
	editQuiet = 15 * time.Millisecond
	// rejectedRetry paces new attempts at a rejected edit whose inputs keep changing.
	rejectedRetry = 250 * time.Millisecond
	// timestampSlack covers the coarse clock behind file times.
	timestampSlack = 20 * time.Millisecond
)

// sourceWatch says when a reload is due.
type sourceWatch struct {
	hub          *watch.Hub
	files        []string
	subscription *watch.Subscription
	writers      *watch.Writers
	due          chan struct{}
	// fixed is set for revisions, which nobody edits.
	fixed bool

	mu              sync.Mutex
	timer           *time.Timer
	pending, forced bool
}

func newSourceWatch(hub *watch.Hub) *sourceWatch {
	w := &sourceWatch{hub: hub, due: make(chan struct{}, 1)}
	w.timer = time.AfterFunc(time.Hour, func() { signal(w.due) })
	w.timer.Stop()
	return w
}

// follow watches files, which were read after readAt.
func (w *sourceWatch) follow(files []string, readAt time.Time) {
	files = slices.Compact(slices.Sorted(slices.Values(files)))
	before := w.files
	if w.fixed || slices.Equal(files, before) {
		return
	}
	w.watch(files)
	// A new file was read before it was watched, so an edit in between has sent no event.
	for _, file := range files {
		if _, watched := slices.BinarySearch(before, file); !watched && changedSince(file, readAt) {
			w.retry(editQuiet)
		}
	}
}

// watch replaces the watched files, which are in order.
func (w *sourceWatch) watch(files []string) {
	watches := make([]resource.Watch, len(files))
	for i, file := range files {
		watches[i] = resource.Watch{Path: file, Follow: true}
	}
	old := w.subscription
	w.subscription = w.hub.Subscribe(watches, func() { w.retry(editQuiet) })
	old.Close()
	w.writers.Close()
	w.files, w.writers = files, watch.FollowWriters(files)
}

func changedSince(file string, since time.Time) bool {
	var stat unix.Stat_t
	return unix.Stat(file, &stat) == nil && time.Unix(stat.Ctim.Unix()).After(since.Add(-timestampSlack))
}

// retry makes a reload due after a delay. It may be called from any goroutine.
func (w *sourceWatch) retry(delay time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.pending = true
	w.timer.Reset(delay)
}

// force makes a reload due at once, and has its faults logged even if they are not new.
func (w *sourceWatch) force() {
	w.retry(0)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.forced = true
}

// begin notes that a reload reads the files from now on.
func (w *sourceWatch) begin() (forced bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer.Stop()
	forced, w.pending, w.forced = w.forced, false, false
	return forced
}

func (w *sourceWatch) isPending() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.pending
}

func (w *sourceWatch) close() {
	w.subscription.Close()
	w.writers.Close()
	w.timer.Stop()
}
