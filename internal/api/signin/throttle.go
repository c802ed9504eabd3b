package signin

import (
	"strings"
	"sync"
	"time"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

const mostThrottled = 10_000

// Throttle gives each key Burst tries at once, and one more after each Interval.
// A try is taken before it is made, so that parallel ones count, and can be given back.
type Throttle struct {
	Burst    int
	Interval time.Duration

	mu sync.Mutex
	// rested says when each key has all its tries again.
	rested map[string]time.Time
}

// Take uses up a try, or else says how long it is until the next.
func (t *Throttle) Take(key string) (wait time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	rested, known := t.rested[key]
	if !known {
		t.makeRoom(now)
	}
	debt := max(rested.Sub(now), 0) + t.Interval
	if wait := debt - time.Duration(t.Burst)*t.Interval; wait > 0 {
		return wait
	}
	t.rested[key] = now.Add(debt)
	return 0
}

// Return gives back a try that was no guess.
func (t *Throttle) Return(key string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if rested := t.rested[key].Add(-t.Interval); rested.After(time.Now()) {
		t.rested[key] = rested
	} else {
		delete(t.rested, key)
	}
}

// makeRoom forgets the keys that have rested, or failing that the one that owes least.
func (t *Throttle) makeRoom(now time.Time) {
	if t.rested == nil {
		t.rested = map[string]time.Time{}
	}
	if len(t.rested) < mostThrottled {
		return
	}
	var least string
	var soonest time.Time
	for key, rested := range t.rested {
		if soonest.IsZero() || rested.Before(soonest) {
			least, soonest = key, rested
		}
		if rested.Before(now) {
			delete(t.rested, key)
		}
	}
	delete(t.rested, least)
}

// Fold gives one spelling for those that a directory takes for the same user name, so that they share their tries.
func Fold(user string) string {
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Letter, unicode.Number) {
			return unicode.ToLower(unicode.ToUpper(r))
		}
		return -1
	}, norm.NFKD.String(user))
}
