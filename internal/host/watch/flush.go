package watch

import (
	"os"
	"time"

	"tend/resource"
)

// flushLimit ends a Flush whose own event never comes, as when its folder is polled.
const flushLimit = 250 * time.Millisecond

// Flush returns once the subscribers have been told of every earlier change to
// a path. It touches scratch, a file of the caller's own, and waits for that event: they come in order.
func (h *Hub) Flush(scratch string) {
	heard := newSignal()
	defer h.Subscribe([]resource.Watch{{Path: scratch}}, heard.raise).Close()
	if now := time.Now(); os.Chtimes(scratch, now, now) != nil {
		return
	}
	select {
	case <-heard:
	case <-time.After(flushLimit):
	}
}
