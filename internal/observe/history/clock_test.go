package history

import (
	"testing"
	"time"
)

func TestAClockThatLeapsAheadDoesNotCostTheHistory(t *testing.T) {
	t.Parallel()
	for leap, kept := range map[time.Duration]int{0: 1, 3000 * day: 3} {
		r := newRig(t, Retention{Age: 100 * day})
		for _, age := range []time.Duration{3100 * day, 3050 * day, 0} {
			r.store.Append(Event{Type: Decision, Time: time.Now().Add(-age)}, nil)
			r.settle()
		}
		store := r.store
		r.close()
		c := &scribe{store: store, writer: writer{stateDir: r.config.StateDir, folder: store.folder()}}
		c.round()
		c.ageDue, c.wall = time.Now(), c.wall.Add(-leap)
		c.finish()
		if got := len(r.open().events(Query{Type: Decision})); got != kept {
			t.Errorf("after a leap of %s, %d events are left", leap, got)
		}
	}
}
