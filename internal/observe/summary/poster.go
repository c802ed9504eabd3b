package summary

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"math/rand/v2"
	"time"

	"golang.org/x/time/rate"

	"tend/internal/model/fleet"
	"tend/internal/observe/inventory"
)

const (
	factsInterval = 10 * time.Minute
	// attemptLimit keeps what is written after an outage from being old.
	attemptLimit  = 5 * time.Second
	retryInterval = 2 * time.Second
)

// Poster keeps a node's summary and facts in the store.
type Poster struct {
	Store fleet.Store
	Node  string
	// Life is as in cluster.Node.
	Life  func() (life string, changed <-chan struct{})
	Facts func() inventory.Facts
	Log   *slog.Logger
}

// pace limits a node's writes. Bad news never waits, so the store shows no node as better than it is; but for each
// turn for the worse there must have been one for the better, and those are limited.
type pace struct{ news, counts *rate.Limiter }

func newPace() pace {
	return pace{news: rate.NewLimiter(rate.Every(30*time.Second), 10), counts: rate.NewLimiter(rate.Every(time.Minute), 5)}
}

// delay gives zero, and counts the write, if it may be made now.
func (p pace) delay(now time.Time, posted, fresh Summary) time.Duration {
	limiter := p.counts
	switch {
	case posted == fresh || posted.Life != fresh.Life || fresh.Standing.Compare(posted.Standing) < 0:
		return 0
	case posted.Standing != fresh.Standing || posted.Revision != fresh.Revision || posted.Run != fresh.Run:
		limiter = p.news
	}
	if limiter.AllowN(now, 1) {
		return 0
	}
	return time.Duration((1-limiter.TokensAt(now))/float64(limiter.Limit())*float64(time.Second)) + time.Millisecond
}

// Run posts the latest of the summaries until ctx ends. After each change of voter it checks that the store still has it.
func (p Poster) Run(ctx context.Context, summaries <-chan Summary) {
	var posted, fresh Summary
	pace, doubtful, factsDue := newPace(), false, true
	factsTimer := time.NewTicker(factsInterval + rand.N(time.Minute))
	defer factsTimer.Stop()
	for {
		life, reborn := p.Life()
		connected, moved := p.Store.Connected()
		var due <-chan time.Time
		if fresh.Life = life; connected && life != "" && fresh.Standing != "" {
			// The facts come first, so that a node that is not stale has them.
			if factsDue = factsDue && !put(ctx, p, FactsSubject, FactSheet{Version, p.Facts()}); factsDue {
				due = retry()
			}
			if wait := pace.delay(time.Now(), posted, fresh); wait > 0 {
				due = time.After(wait)
			} else if fresh == posted && !doubtful || put(ctx, p, Subject, fresh) {
				posted, doubtful = fresh, false
			} else {
				// The write may have landed or not, so the next must not wait.
				posted, due = Summary{}, retry()
			}
		}
		select {
		case <-ctx.Done():
			return
		case fresh = <-summaries:
		case <-reborn:
			factsDue = true
		case <-moved:
			doubtful = true
		case <-factsTimer.C:
			factsDue = true
		case <-due:
		}
	}
}

func retry() <-chan time.Time { return time.After(retryInterval + rand.N(retryInterval)) }

// put writes only what differs. Its guard keeps an attempt that was given up from landing after a later one.
func put[T any](ctx context.Context, p Poster, subject string, record T) (done bool) {
	attempt, cancel := context.WithTimeout(ctx, attemptLimit)
	defer cancel()
	key := p.Store.OwnKey(fleet.Confided, subject, p.Node)
	text, err := json.Marshal(record)
	for err == nil && !done {
		var stored fleet.Entry
		if stored, err = p.Store.Get(attempt, key); err == nil && bytes.Equal(stored.Value, text) {
			return true
		} else if err == nil {
			done, err = p.Store.Commit(attempt, []fleet.Guard{{Key: key, Version: stored.Version}}, fleet.Write{Key: key, Value: text})
		}
	}
	if err != nil && ctx.Err() == nil {
		p.Log.Debug("cannot post the node's "+subject, "error", err)
	}
	return done
}
