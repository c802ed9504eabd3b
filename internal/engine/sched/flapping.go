package sched

import (
	"maps"
	"time"

	"tend/resource"
)

const (
	// A resource is flapping after more than flapBurst repairs; one is forgiven every flapLeak.
	flapBurst, flapLeak              = 10, 2 * time.Second
	firstFlapDelay, longestFlapDelay = 100 * time.Millisecond, 10 * time.Second
	// flapCalm is how long past its delay a flapping resource must stay right to count as calm.
	flapCalm = 3 * time.Second
)

// flaps is a resource's record of repairs.
type flaps struct {
	repairs bucket
	strikes int32
	// repeats counts the repairs in a row that were alike, and came no slower than a rival would that has backed off in full.
	repeats int32
	// calmAt is when it stops counting as flapping.
	calmAt Time
}

// add counts a repair, and gives the time before which there must be no other, or zero.
func (f *flaps) add(now Time) Time {
	overflows := f.repairs.add(now, flapBurst, flapLeak)
	if now >= f.calmAt {
		if f.strikes = 0; !overflows {
			return 0
		}
	}
	f.strikes++
	f.calmAt = now + backoff(firstFlapDelay, longestFlapDelay, int(f.strikes)) + flapCalm
	return f.calmAt - flapCalm
}

// repeat counts a repair among its like. It must come before add.
func (f *flaps) repeat(now Time, novel bool) {
	if novel || !f.isRecent(now) {
		f.repeats = 0
	}
	f.repeats = min(f.repeats, flapBurst) + 1
}

func (f *flaps) isRecent(now Time) bool { return now < Time(f.repairs)+longestFlapDelay+flapCalm }

// isFlapping also holds for the side of a fight whose rival has backed off further, so that it is slowed little or never.
func (f *flaps) isFlapping(now Time) bool {
	return now < f.calmAt || f.repeats > flapBurst && f.isRecent(now)
}

// undoHistory keeps the flaps of undone resources, which outlast their nodes.
type undoHistory struct {
	flaps map[resource.ID]flaps
	// sweepAt is the size at which the calm ones are next dropped.
	sweepAt int
}

func (s *Scheduler) delayUndo(n *node) {
	st := &n.Value
	if st.flaps = s.undos.flaps[n.Key]; st.flaps.calmAt-flapCalm > s.now {
		st.notBefore = st.flaps.calmAt - flapCalm
	}
}

func (s *Scheduler) countUndo(n *node, result Result) {
	st, history := &n.Value, &s.undos
	if !st.task.Undo || !result.Changed || result.Failed {
		return
	}
	if len(history.flaps) >= history.sweepAt {
		maps.DeleteFunc(history.flaps, func(_ resource.ID, f flaps) bool { return max(f.calmAt, Time(f.repairs)) < s.now })
		history.sweepAt = 2*len(history.flaps) + 64
	}
	st.flaps.add(s.now)
	history.flaps[n.Key] = st.flaps
}
