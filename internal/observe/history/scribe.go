package history

import (
	"bytes"
	"cmp"
	"fmt"
	"time"

	"tend/internal/model/report"
)

const (
	// gathering lets the repairs that belong together end before the disk is used for their events.
	gathering = 10 * time.Millisecond
	// syncSpacing is the least time between two rounds, since a sync can hold up a repair's own.
	syncSpacing = 100 * time.Millisecond
	// The wait after a failure doubles from the first to the last.
	firstRetry, lastRetry = 250 * time.Millisecond, 10 * time.Second
)

// scribe is the goroutine behind a Store.
type scribe struct {
	store  *Store
	writer writer
	thrift thrift
	// unwritten is admitted, and waits for the disk. It adds weight to the store's.
	unwritten []*Event
	weight    int
	retry     time.Duration
	// ageDue is when to prune by age. A daemon lets some time pass first, in which a wrong clock can be set right.
	ageDue time.Time
	// wall and steady are what the two clocks read at the last round.
	wall, steady time.Time
}

func (c *scribe) run() {
	s := c.store
	defer close(s.done)
	c.round()
	timer := time.NewTimer(0)
	for last := time.Now(); ; last = time.Now() {
		due := c.ageDue
		if c.thrift.folds != nil && c.thrift.windowEnd.Before(due) {
			due = c.thrift.windowEnd
		}
		if timer.Reset(time.Until(due)); c.retry == 0 {
			select {
			case <-s.wake:
			case <-timer.C:
			case <-s.stop:
			}
		}
		timer.Reset(max(gathering, c.retry, syncSpacing-time.Since(last)))
		select {
		case <-timer.C:
		case <-s.hurry:
		case <-s.stop:
			c.finish()
			return
		}
		c.round()
	}
}

func (c *scribe) finish() {
	c.thrift.windowEnd = time.Time{}
	c.round()
	s := c.store
	s.mu.Lock()
	lost := s.lost + len(s.queue)
	s.mu.Unlock()
	for _, event := range c.unwritten {
		lost += max(event.Count, 1)
	}
	if lost > 0 {
		s.config.Log.Error("events could not be stored in the history", "lost", lost)
	}
	if c.writer.next != 0 {
		if err := c.writer.close(lost); err != nil {
			s.config.Log.Error("cannot close the history", "error", err)
		}
	}
}

// round writes all that is queued, or as much as it can.
func (c *scribe) round() {
	s := c.store
	s.mu.Lock()
	queue, flushed := s.queue, s.flushed
	s.queue, s.flushed = nil, nil
	s.mu.Unlock()
	if flushed != nil {
		defer close(flushed)
	}

	err := c.takeUp()
	events := make([]*Event, len(queue))
	for i := range queue {
		if c.weight += queue[i].weight(); queue[i].complete != nil {
			queue[i].complete(queue[i].Event)
		}
		events[i] = queue[i].Event
	}
	c.unwritten = append(c.unwritten, c.thrift.admit(events, c.writer.retention.or(s.config.Retention), time.Now())...)
	if err == nil {
		err = c.write()
	}
	if err == nil {
		err = c.confess()
	}
	if err == nil {
		err = c.prune()
	}
	c.conclude(err)
}

func (c *scribe) takeUp() error {
	w, config := &c.writer, &c.store.config
	if w.next != 0 && !w.isDisturbed() {
		return nil
	}
	first := w.next == 0
	found, err := w.takeUp()
	if first && w.next != 0 {
		if w.retention = config.Retention.or(found.mark.Retention); !config.Brief {
			c.ageDue = time.Now().Add(c.agePeriod())
		}
		if w.rolled = true; found.mark.Open {
			c.note(Event{Action: actionCrashed, Reason: "tend was cut off, and the events of its last moment may be missing"})
		}
		c.store.mu.Lock()
		c.store.lost += max(found.mark.Lost, 0)
		c.store.mu.Unlock()
	}
	if found.damage != "" {
		c.store.noteDamage(found.damage, true)
		c.note(Event{Action: actionDamaged, Error: found.damage})
	}
	if err == nil {
		c.store.publish(w.tip())
	}
	return err
}

// noteJump gives a clock that has leapt ahead a day in which to be set right, before it can cost the history.
func (c *scribe) noteJump(now time.Time) {
	const grace = 24 * time.Hour
	wall := now.Round(0)
	if jump := wall.Sub(c.wall) - now.Sub(c.steady); !c.wall.IsZero() && jump > max(c.writer.retention.segmentSpan(), time.Hour) {
		c.ageDue = now.Add(grace)
		c.store.config.Log.Warn("the clock has jumped ahead, so for a day no history is removed for its age", "by", jump.Round(time.Second))
	}
	c.wall, c.steady = wall, now
}

func (c *scribe) agePeriod() time.Duration { return min(c.writer.retention.segmentSpan(), time.Hour) }

func (c *scribe) note(event Event) {
	event.Type, event.Node, event.Time = Daemon, c.store.config.Node, time.Now()
	c.unwritten = append(c.unwritten, &event)
}

func (c *scribe) write() error {
	var text bytes.Buffer
	for len(c.unwritten) > 0 {
		count, err := c.writer.append(c.unwritten, &text)
		if c.unwritten = c.unwritten[count:]; count > 0 {
			c.store.publish(c.writer.tip())
		}
		if err != nil {
			return err
		}
	}
	c.unwritten = nil
	return nil
}

// confess records how many events found no room in the queue.
func (c *scribe) confess() error {
	s := c.store
	s.mu.Lock()
	lost := s.lost
	s.weight, s.lost, c.weight = s.weight-c.weight, 0, 0
	if s.mu.Unlock(); lost > 0 {
		s.config.Log.Error("events are missing from the history", "lost", lost)
		c.note(Event{Action: actionLost, Count: lost, Error: report.Plural(lost, "event") + " could not be stored"})
	}
	return c.write()
}

// prune records what it removes before it does so, which is how Verify tells it from tampering.
func (c *scribe) prune() error {
	w, now := &c.writer, time.Now()
	if c.noteJump(now); now.Before(c.ageDue) {
		if now = (time.Time{}); !w.rolled {
			return nil
		}
	} else if c.ageDue = now.Add(c.agePeriod()); w.index.len() > 1 && now.Sub(w.index.newest()) > w.retention.Age {
		// On a quiet node the open segment grows old too.
		if err := w.roll(); err != nil {
			return err
		}
	}
	w.rolled = false
	over, err := w.surplus(now)
	if err != nil || len(over.segments) == 0 {
		return err
	}
	reason := "age"
	if over.early {
		reason = "size"
		c.store.config.Log.Warn("the history has reached its size, so events go before their time", "through", over.through)
	}
	c.note(Event{Action: actionPruned, Through: over.through, Subject: fmt.Sprint("events up to ", over.through), Reason: reason})
	if err := c.write(); err != nil {
		return err
	}
	for _, s := range over.segments {
		if err := s.remove(); err != nil {
			return err
		}
	}
	return nil
}

func (c *scribe) conclude(err error) {
	s, thrifty := c.store, c.thrift.folds != nil
	s.mu.Lock()
	before := s.condition
	s.condition.failure, s.condition.thrifty = err, thrifty
	s.mu.Unlock()
	switch {
	case err != nil && before.failure == nil:
		s.config.Log.Error("cannot write the history; enforcement goes on", "error", err)
	case err == nil && before.failure != nil:
		s.config.Log.Info("the history is being written again")
	case thrifty && !before.thrifty:
		s.config.Log.Warn("the history grows too fast for its size, so diffs are cut short and repeats are folded")
	}
	if c.retry = min(cmp.Or(2*c.retry, firstRetry), lastRetry); err == nil {
		c.retry = 0
	}
}
