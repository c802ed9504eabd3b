package watch

import (
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// mostSightings bounds what is kept for a subscription whose owner does not look.
	mostSightings = 16
	// lossDoubt is how long after a loss of events a writer may have had company unseen.
	lossDoubt = time.Second
)

// sighting is what one process was seen to do to a witnessed path.
type sighting struct {
	by   Process
	own  bool
	mask uint64
	// at is when it was read, which is no earlier than it happened.
	at time.Time
}

// sight is called with the lookout's lock held.
func (s *Subscription) sight(seen sighting) {
	var all []sighting
	if kept := s.sightings.Load(); kept != nil {
		all = *kept
	}
	switch last := len(all) - 1; {
	case last < 0 && seen.own:
		// Tend's own writes matter only as the end of others'.
		return
	case last >= 0 && all[last].own == seen.own && all[last].by.PID == seen.by.PID:
		if seen.mask |= all[last].mask; seen.by.Executable == "" && all[last].by.Command != "" {
			seen.by = all[last].by
		}
		all[last] = seen
	case len(all) >= mostSightings:
		// Two by nobody in particular stand for the first and the last of them.
		all = []sighting{{mask: markedEvents, at: all[0].at}, {mask: markedEvents, at: all[last].at}, seen}
	default:
		all = append(all, seen)
	}
	s.sightings.Store(&all)
}

// hasJustSeen reports whether a sighting of pid would only add to the last, which knows the process.
func (s *Subscription) hasJustSeen(pid int, now time.Time) bool {
	kept := s.sightings.Load()
	if kept == nil {
		return false
	}
	last := (*kept)[len(*kept)-1]
	return last.by.PID == pid && last.by.Command != "" && now.Sub(last.at) < acquaintance
}

// Testimony tells which other processes changed a subscription's witnessed paths.
type Testimony struct{ sightings []sighting }

// Writers gives the processes that can have changed the content, or else the mode
// or owner, or either. It is empty if none was seen, or if some may have been missed.
func (t *Testimony) Writers(content, attributes bool) (writers []Process) {
	wanted := uint64(entryEvents)
	if content {
		wanted |= contentEvents
	}
	if attributes {
		wanted |= unix.FAN_ATTRIB
	}
	for _, seen := range t.sightings {
		switch {
		case seen.own || seen.mask&wanted == 0:
		case seen.by.PID == 0:
			return nil
		case !slices.ContainsFunc(writers, func(p Process) bool { return p.PID == seen.by.PID }):
			writers = append(writers, seen.by)
		}
	}
	return writers
}

// Testify is for the end of a look at the paths, which began at a time and found something wrong. It tells what
// happened between the look before and this one, or its repair if there was one. It gives nil if no path is witnessed.
// Either it or Acquit must follow every look.
func (s *Subscription) Testify(began time.Time, repaired bool) *Testimony {
	if s == nil || !s.witnesses {
		return nil
	}
	l := s.hub.lookout.Load()
	if l == nil {
		return &Testimony{}
	}
	defer l.looked.raise()
	complete := l.catchUp()
	l.mu.Lock()
	defer l.mu.Unlock()
	seen := s.takeSightings(began, repaired)
	if !complete || len(seen) > 0 && !l.lostAt.Before(seen[0].at.Add(-lossDoubt)) {
		return &Testimony{}
	}
	return &Testimony{seen}
}

// Acquit is Testify for a look that found nothing wrong.
func (s *Subscription) Acquit(began time.Time) {
	if s != nil && s.sightings.Load() != nil {
		l := s.hub.lookout.Load()
		defer l.looked.raise()
		l.mu.Lock()
		defer l.mu.Unlock()
		s.takeSightings(began, false)
	}
}

// takeSightings gives those that a look may have seen the effects of, and keeps those that it may have missed.
func (s *Subscription) takeSightings(began time.Time, repaired bool) []sighting {
	kept := s.sightings.Swap(nil)
	if kept == nil {
		return nil
	}
	all := *kept
	seen, missed := all, slices.DeleteFunc(slices.Clone(all), func(one sighting) bool { return one.own || one.at.Before(began) })
	if repaired {
		// Unless tend's own write is among them, those that were read late may have come after it.
		seen = slices.DeleteFunc(slices.Clone(all), func(one sighting) bool { return !one.at.Before(began) })
	}
	for i, one := range all {
		if one.own && !one.at.Before(began) {
			seen, missed = all[:i], slices.Clone(all[i+1:])
		}
	}
	if len(missed) > 0 {
		s.sightings.Store(&missed)
	}
	return seen
}
