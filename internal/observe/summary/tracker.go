package summary

import (
	"context"
	"sync"
	"time"

	"tend/internal/base/routine"
	"tend/internal/model/report"
	"tend/internal/observe/insight"
	"tend/resource"
)

const (
	// gathering lets a burst of events end before the tracker looks.
	gathering = 200 * time.Millisecond
	// After a look the tracker rests this many times as long as it took, up to longestRest.
	restFactor  = 50
	longestRest = 10 * time.Second
	// longestPoll is for a node that has not converged, where some changes come with no event.
	longestPoll = 15 * time.Second
)

// Source is a daemon. Both functions wait for its engine.
type Source struct {
	Look  func() Glance
	Reach func(context.Context) error
}

// Tracker keeps a summary current. A repair, or a failure that is already known, only counts; other news makes it look at the whole report.
// Its zero value is ready, and does no more than count until Run is called.
type Tracker struct {
	mu       sync.Mutex
	activity Activity
	// unsettled has the resources that were not simply right at the last look. It is nil before that, and during a look.
	unsettled map[resource.ID]mark
	mustLook  bool
	wake      chan struct{}
	last      Summary
}

// mark is as much of a resource as a summary depends on. It is zero for one that is right.
type mark struct {
	outcome  report.Outcome
	failure  string
	flapping bool
}

func markOf(r *report.Resource) mark {
	if r.Outcome == report.Kept || r.Outcome == report.Repaired {
		return mark{flapping: r.Flapping}
	}
	return mark{r.Outcome, r.Error, r.Flapping}
}

// Note takes in one of the engine's events. It does not block.
func (t *Tracker) Note(event *report.Resource) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch event.Outcome {
	case report.Repaired:
		t.activity.Repairs++
		t.activity.LastRepair = time.Now().UTC().Truncate(time.Second)
	case report.Failed:
		t.activity.Failures++
	}
	t.signal(t.unsettled == nil || t.unsettled[event.ID] != markOf(event))
}

// Stir says that the report may have changed with no event. It does not block.
func (t *Tracker) Stir() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.signal(true)
}

func (t *Tracker) signal(mustLook bool) {
	t.mustLook = t.mustLook || mustLook
	routine.Signal(t.wake)
}

// Now sums up a report that has just been made, whether or not Run is at work.
func (t *Tracker) Now(r Glance) Summary {
	s := of(r)
	t.mu.Lock()
	defer t.mu.Unlock()
	if s.Activity = t.activity; s.Standing == t.last.Standing {
		s.Since = t.last.Since
	}
	return s
}

// Run tells the first summary and each that differs, until ctx ends.
func (t *Tracker) Run(ctx context.Context, source Source, tell func(Summary)) {
	dog := &watchdog{tell: tell}
	var watching sync.WaitGroup
	defer watching.Wait()
	watching.Go(func() { dog.watch(ctx, source.Reach) })
	t.track(ctx, source.Look, dog.pass)
}

func (t *Tracker) track(ctx context.Context, look func() Glance, tell func(Summary)) {
	wake := make(chan struct{}, 1)
	t.mu.Lock()
	t.wake, t.mustLook = wake, true
	t.mu.Unlock()
	var told Summary
	var poll <-chan time.Time
	for interval := gathering; ; {
		rest := gathering
		if began := time.Now(); t.beginLook() {
			before := told.Standing
			if poll = nil; !t.endLook(look()) {
				poll = time.After(interval)
			}
			rest = min(max(rest, restFactor*time.Since(began)), longestRest)
			if interval = min(2*interval, longestPoll); poll == nil || t.current().Standing != before {
				interval = gathering
			}
		}
		if now := t.current(); now != told {
			told = now
			tell(now)
		}
		rested := time.After(rest)
		select {
		case <-ctx.Done():
			return
		case <-wake:
		case <-poll:
			t.Stir()
		}
		if !await(ctx, time.After(gathering)) || !await(ctx, rested) {
			return
		}
	}
}

func await(ctx context.Context, due <-chan time.Time) bool {
	select {
	case <-ctx.Done():
		return false
	case <-due:
		return true
	}
}

func (t *Tracker) beginLook() (needed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if needed, t.mustLook = t.mustLook, false; needed {
		t.unsettled = nil
	}
	return needed
}

// endLook reports whether the node is at rest, so that any change will come with an event or a stir.
func (t *Tracker) endLook(r Glance) (atRest bool) {
	s, unsettled, atRest := t.Now(r), map[resource.ID]mark{}, r.Converged
	for i := range r.Resources {
		if entry := &r.Resources[i]; markOf(entry) != (mark{}) {
			unsettled[entry.ID], atRest = markOf(entry), atRest && !entry.Flapping
		}
	}
	if s.Since.IsZero() {
		s.Since = time.Now().UTC().Truncate(time.Second)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.last, t.unsettled = s, unsettled
	return atRest && s.Standing != insight.Converging
}

func (t *Tracker) current() Summary {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.last.Activity = t.activity
	return t.last
}
