package summary

import (
	"context"
	"sync"
	"time"

	"tend/internal/observe/insight"
)

// enginePatience is how often the engine is asked for a sign, and how long it may take to give one.
const enginePatience = 30 * time.Second

// watchdog keeps a node whose engine hangs, and so has no news, from standing as it last did.
type watchdog struct {
	tell func(Summary)

	mu   sync.Mutex
	last Summary
	// hungSince is zero while the engine answers.
	hungSince time.Time
}

func (w *watchdog) pass(s Summary) { w.change(func() { w.last = s }) }

func (w *watchdog) change(edit func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	edit()
	s := w.last
	if !w.hungSince.IsZero() {
		s.Version, s.Standing, s.Since = Version, insight.Failing, w.hungSince
		s.Trouble, s.Detail = "its engine does not answer, so nothing is repaired", ""
	}
	if s.Standing != "" {
		w.tell(s)
	}
}

func (w *watchdog) watch(ctx context.Context, reach func(context.Context) error) {
	for await(ctx, time.After(enginePatience)) {
		asked := time.Now().UTC().Truncate(time.Second)
		patience, cancel := context.WithTimeout(ctx, enginePatience)
		err := reach(patience)
		if cancel(); err == nil || ctx.Err() != nil {
			continue
		}
		w.change(func() { w.hungSince = asked })
		if reach(ctx) != nil {
			return
		}
		w.change(func() { w.hungSince = time.Time{} })
	}
}
