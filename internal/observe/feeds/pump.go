package feeds

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"time"

	"tend/internal/base/routine"
	"tend/internal/observe/history"
)

const (
	pageSize = 1000
	// saveInterval bounds what a crash makes a feed repeat while it works through a page.
	saveInterval = time.Second
)

// pump passes the history on to one receiver, in order and at least once.
type pump struct {
	*condition
	node      Node
	pace      *pace
	sink      sink
	omitDiffs bool

	path          string
	cursor, saved cursor
	savedAt       time.Time
	placed        bool
	// attempts counts those that have failed since the cursor last moved.
	attempts int
}

// open takes up the stored cursor, or stores one at start, and reports whether the pump can run.
func (p *pump) open(start time.Time) bool {
	var err error
	switch p.cursor, err = readCursor(p.path); {
	case err == nil:
		p.saved = p.cursor
	case errors.Is(err, fs.ErrNotExist):
		p.cursor = cursor{Time: start}
		p.save()
	case errors.Is(err, errNewerCursor):
		p.failed(fmt.Errorf("%w, so the feed is off", err))
		return false
	default:
		p.log.Warn("a feed has lost its place, and starts again from the oldest event", "error", err)
	}
	return true
}

func (p *pump) run(ctx, running context.Context) {
	for {
		// A pass that begins after the stop sees every event from before it.
		last := running.Err() != nil
		more, err := p.pass(ctx)
		switch p.save(); {
		case ctx.Err() != nil:
			return
		case err != nil:
			if p.failed(err); last {
				return
			}
			p.attempts++
			routine.Sleep(running, p.backoff(err))
		case more:
		case last:
			return
		default:
			p.await(running)
		}
	}
}

// pass delivers one page.
func (p *pump) pass(ctx context.Context) (more bool, err error) {
	page, err := p.nextPage(ctx)
	if err != nil {
		return false, fmt.Errorf("cannot read the history: %w", err)
	}
	records := make([]record, len(page.Events))
	for i, event := range page.Events {
		if records[i] = newRecord(event); p.omitDiffs {
			records[i] = records[i].withoutDiffs()
		}
	}
	if err := p.deliver(ctx, records); err != nil {
		return false, err
	}
	if p.worked(); !page.More {
		p.waitsSince(time.Time{})
	}
	return page.More, nil
}

func (p *pump) nextPage(ctx context.Context) (page history.Page, err error) {
	if !p.placed {
		if p.cursor, err = p.cursor.place(ctx, p.node.History); err != nil {
			return page, err
		}
		p.placed = true
	}
	page, err = p.node.History.Events(ctx, history.Query{After: new(p.cursor.Seq), Limit: pageSize})
	if err == nil && len(page.Events) > 0 && page.Events[0].Seq > p.cursor.Seq+1 {
		err = p.notePruned(ctx, page.Events[0].Seq)
	}
	return page, err
}

// notePruned reports the events before next, if retention took them. The history itself tells of a gap in its middle.
func (p *pump) notePruned(ctx context.Context, next uint64) error {
	older, err := p.node.History.Events(ctx, history.Query{Before: next, Limit: 1})
	if err != nil || len(older.Events) > 0 {
		return err
	}
	count := next - 1 - p.cursor.Seq
	reason := fmt.Sprintf("events %d to %d left the history before they were sent", p.cursor.Seq+1, next-1)
	p.lost(pruned, count, reason)
	p.node.Record(history.Event{Type: history.Daemon, Action: "skipped", Subject: "feed " + p.name, Reason: reason, Count: int(count), Through: next - 1})
	p.cursor.Seq = next - 1
	return nil
}

// await returns a moment after there is a new event, or when it is time to try again to save the cursor.
func (p *pump) await(running context.Context) {
	if p.cursor != p.saved {
		var cancel context.CancelFunc
		running, cancel = context.WithTimeout(running, saveInterval)
		defer cancel()
	}
	// Whatever else ends this shows in the next pass.
	_ = p.node.History.Follow(running, history.Query{After: new(p.cursor.Seq)}, func(history.Event) error { return fs.SkipAll })
	routine.Sleep(running, p.pace.linger)
}

// advance moves the cursor past records.
func (p *pump) advance(records []record) {
	if len(records) == 0 {
		return
	}
	last := records[len(records)-1]
	p.cursor.Seq, p.cursor.Time, p.attempts = last.Seq, last.Time, 0
	if p.worked(); time.Since(p.savedAt) > saveInterval {
		p.save()
	}
}

func (p *pump) save() {
	if p.cursor == p.saved {
		return
	}
	err := p.cursor.write(p.path)
	if p.savedAt = time.Now(); err == nil {
		p.saved = p.cursor
	}
	p.cursorSaved(err)
}

// backoff is spread, so that a fleet does not return to a receiver all at once.
func (p *pump) backoff(err error) time.Duration {
	pause := min(p.pace.firstRetry<<min(p.attempts-1, 16), p.pace.longestRetry)
	pause -= rand.N(pause / 2)
	if busy, ok := errors.AsType[*busyError](err); ok {
		return max(pause, busy.retryAfter)
	}
	return pause
}
