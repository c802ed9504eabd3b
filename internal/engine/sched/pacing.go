package sched

import (
	"container/heap"
	"time"
)

const (
	firstRetry, longestRetry = 250 * time.Millisecond, time.Minute
	// longestFailedQuiet caps how long an event waits when its resource keeps failing.
	longestFailedQuiet = 5 * time.Second

	// A stream of events that call for no repair, as from a log file, earns one check every checkLeak.
	checkBurst, checkLeak = 100, 50 * time.Millisecond

	// debounceLimit is how many times its debounce a node waits at the most.
	debounceLimit = 10

	// A resync is spread over resyncSlots. Of nodes that run in batches, slotNeighbours in a row share one.
	resyncSlots, slotNeighbours = 64, 256
)

// pacing is a node's part in time. A Time of zero is unset.
type pacing struct {
	// dueAt is when the node turns dirty: for a retry, a poll or a deferred event.
	dueAt Time
	// notBefore holds a dirty node back while it debounces, until debounceEnd at the latest.
	notBefore, debounceEnd Time
	// Events before quietUntil are deferred until then.
	quietUntil Time

	flaps  flaps
	checks bucket

	wakeAt Time
	// timerIndex is the place in the heap, from 1.
	timerIndex int32
	failures   int32

	hasRun, deferred bool
	// overdue is set once a monitor's poll has come, and until it runs.
	overdue bool
}

// bucket is a leaky bucket, kept as the time at which it will be empty.
type bucket Time

// add reports whether the bucket overflows.
func (b *bucket) add(now Time, burst int, leak time.Duration) bool {
	level := max(Time(*b)-now, 0) + leak
	*b = bucket(now + min(level, Time(burst)*leak))
	return level > Time(burst)*leak
}

func backoff(first, longest time.Duration, attempt int) time.Duration {
	return min(first<<min(attempt-1, 20), longest)
}

func (s *Scheduler) notice(n *node) {
	switch st := &n.Value; {
	case st.running:
		st.noticed = true
	case s.now < st.quietUntil && st.cause == 0:
		if st.deferred = true; st.dueAt == 0 || st.quietUntil < st.dueAt {
			st.dueAt = st.quietUntil
		}
	default:
		s.dirty(n, Noticed)
	}
}

func (s *Scheduler) debounce(st *state) {
	if st.task.Debounce == 0 || !st.hasRun {
		return
	}
	if st.notBefore == 0 {
		st.debounceEnd = s.now + debounceLimit*st.task.Debounce
	}
	st.notBefore = min(s.now+st.task.Debounce, st.debounceEnd)
}

// pace decides, after a run, when the node may run again and when it must.
func (s *Scheduler) pace(st *state, cause Cause, result Result) {
	st.hasRun, st.quietUntil = true, 0
	if result.Failed {
		s.paceFailure(st)
		if result.Lacking && !result.Changed && !st.checks.add(s.now, checkBurst, checkLeak) {
			st.quietUntil = 0
		}
		return
	}
	st.failures = 0
	switch {
	case cause == Asked:
	case result.Changed:
		// A command that runs again and again may well be meant to.
		st.flaps.repeat(s.now, result.Novel || st.task.Slow)
		st.quietUntil = st.flaps.add(s.now)
	case st.checks.add(s.now, checkBurst, checkLeak):
		st.quietUntil = s.now + checkLeak
	}
	st.dueAt = s.nextRoutineCheck(st, cause == Due)
}

// nextSlot gives a new node its place among the resyncSlots. What is declared together lies together, in memory
// and on the disk, so it is cheaper to check together. By the time of a resync, none of it may be cached.
func (s *Scheduler) nextSlot(task Task) uint8 {
	if task.Batch.Key == "" {
		s.alone++
		return uint8(s.alone % resyncSlots)
	}
	s.batched++
	return uint8((s.batched - 1) / slotNeighbours % resyncSlots)
}

// nextRoutineCheck is zero for a node that has neither a poll nor a resync.
// One whose timer has just come is spread out already, and waits the whole interval.
func (s *Scheduler) nextRoutineCheck(st *state, spread bool) Time {
	if st.task.Poll > 0 {
		return max(s.now+st.task.Poll, st.quietUntil)
	}
	if slot := st.task.Resync / (2 * resyncSlots); slot > 0 {
		if spread {
			return (s.now/slot + 2*resyncSlots) * slot
		}
		// Shared slots keep an idle daemon from waking once for each resource.
		return (s.now/slot + resyncSlots + Time(st.slot)) * slot
	}
	return 0
}

func (s *Scheduler) paceFailure(st *state) {
	if st.failures++; st.task.Monitor {
		st.dueAt = s.now + st.task.Poll
		return
	}
	delay := backoff(firstRetry, longestRetry, int(st.failures))
	if st.failures > 1 {
		st.quietUntil = s.now + min(delay, longestFailedQuiet)
	}
	if st.task.Retries < 0 || int(st.failures) <= st.task.Retries {
		st.dueAt = s.now + delay
	} else {
		st.dueAt = s.nextRoutineCheck(st, false)
	}
}

func (s *Scheduler) fire(n *node) {
	st := &n.Value
	if st.notBefore <= s.now {
		st.notBefore = 0
	}
	if st.dueAt != 0 && st.dueAt <= s.now {
		if st.deferred {
			st.cause = max(st.cause, Noticed)
		} else {
			st.cause = max(st.cause, Due)
		}
		st.dueAt, st.deferred, st.overdue = 0, false, st.task.Monitor
	}
	s.account(n)
}

// NextWake gives the time at which Advance will next have something to do.
func (s *Scheduler) NextWake() (Time, bool) {
	if len(s.timers) == 0 {
		return 0, false
	}
	return s.timers[0].Value.wakeAt, true
}

func (s *Scheduler) arm(n *node) {
	st := &n.Value
	wakeAt := st.dueAt
	if wakeAt == 0 || st.notBefore != 0 && st.notBefore < wakeAt {
		wakeAt = st.notBefore
	}
	moved := wakeAt != st.wakeAt
	switch st.wakeAt = wakeAt; {
	case wakeAt == 0 && st.timerIndex != 0:
		heap.Remove(&s.timers, int(st.timerIndex)-1)
	case wakeAt != 0 && st.timerIndex == 0:
		heap.Push(&s.timers, n)
	case wakeAt != 0 && moved:
		heap.Fix(&s.timers, int(st.timerIndex)-1)
	}
}

type timerHeap []*node

func (h timerHeap) Len() int           { return len(h) }
func (h timerHeap) Less(i, j int) bool { return h[i].Value.wakeAt < h[j].Value.wakeAt }

func (h timerHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].Value.timerIndex, h[j].Value.timerIndex = int32(i+1), int32(j+1)
}

func (h *timerHeap) Push(item any) {
	n := item.(*node)
	*h = append(*h, n)
	n.Value.timerIndex = int32(len(*h))
}

func (h *timerHeap) Pop() any {
	last := len(*h) - 1
	n := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	n.Value.timerIndex = 0
	return n
}
