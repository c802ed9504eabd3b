package watch

import (
	"errors"
	"maps"
	"slices"
	"syscall"
	"time"
)

// upkeep does the slow and rare work, away from the path of events. While
// nothing is polled it sets no timer.
func (h *Hub) upkeep() {
	var nextPoll, secondLook <-chan time.Time
	for {
		select {
		case <-h.ctx.Done():
			return
		case <-h.overflowed:
			h.update(h.recoverFromOverflow)
		case <-h.remounted:
			if mounts, err := readMounts(); err == nil {
				h.update(func() { h.trie.remount(mounts) })
			} else if errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) {
				time.AfterFunc(h.pollInterval, h.remounted.raise)
			}
			// fsnotify may not have read yet that an unmount took its watches.
			secondLook = time.After(h.pollInterval)
		case <-secondLook:
			secondLook = nil
			h.update(h.trie.findLostWatches)
		case <-h.unsettled:
			h.update(func() {})
			if nextPoll == nil {
				nextPoll = time.After(h.pollInterval)
			}
		case <-nextPoll:
			nextPoll = h.poll()
		}
	}
}

func (h *Hub) recoverFromOverflow() {
	h.overflows++
	// Only the first, second, fourth and so on, as a storm brings many.
	if h.overflows&(h.overflows-1) == 0 {
		h.log.Warn("file events were lost, so every watched path is checked again; if this recurs, raise the sysctl fs.inotify.max_queued_events",
			"overflows", h.overflows)
	}
	h.trie.invalidate(h.trie.root)
}

// poll looks at all that is polled, and gives the time of the next look, or nil if there is nothing left.
func (h *Hub) poll() (next <-chan time.Time) {
	// restRatio keeps polling to a fifth of one core, however much there is to poll.
	const restRatio = 4
	began := time.Now()
	var polled []*node
	h.edit(func() { polled = slices.Collect(maps.Keys(h.trie.polled)) })
	for _, n := range polled {
		h.update(func() { h.trie.poll(n) })
	}
	h.edit(func() {
		h.trie.reportRecovery()
		if len(h.trie.polled) > 0 {
			next = time.After(max(h.pollInterval, restRatio*time.Since(began)))
		}
	})
	return next
}
