package gitfollow

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"tend/internal/base/routine"
	"tend/internal/model/fleet"
)

// The pause after a failure doubles between these, whether or not there is polling: a webhook is not sent twice.
const (
	firstRetry = time.Second
	lastRetry  = 5 * time.Minute
)

// Follow looks at the repository at once, at each poll and whenever it is asked to, until ctx ends.
// One voter at a time should run it, but two do no harm.
func (f *Follower) Follow(ctx context.Context) {
	select {
	case f.turn <- struct{}{}:
		defer func() { <-f.turn }()
	case <-ctx.Done():
		return
	}
	var listening sync.WaitGroup
	defer listening.Wait()
	bell := make(chan struct{}, 1)
	listening.Go(func() {
		f.config.Store.Follow(ctx, bellKey, func([]fleet.Entry, bool) {
			routine.Signal(bell)
		})
	})
	var due <-chan time.Time
	for retry := firstRetry; ; {
		select {
		case <-ctx.Done():
			return
		case <-bell:
		case <-due:
		}
		pause, troubled := f.lookOnce(ctx)
		if !troubled {
			retry = firstRetry
		} else if pause <= 0 || retry < pause {
			pause, retry = retry, min(2*retry, lastRetry)
		}
		if due = nil; pause > 0 {
			due = time.After(pause)
		}
	}
}

// lookOnce gives the time to the next poll, if there is to be one, and whether something is left to try again.
func (f *Follower) lookOnce(ctx context.Context) (poll time.Duration, troubled bool) {
	l, err := f.begin(ctx)
	if errors.Is(err, errNotFollowing) {
		return 0, os.RemoveAll(f.config.Dir) != nil
	} else if err == nil {
		poll, err = time.Duration(l.source.Poll), l.run(ctx)
	}
	if err != nil && !errors.Is(err, errOvertaken) && ctx.Err() == nil {
		f.config.Log.Warn("cannot follow the control repository", "error", err)
	}
	return poll, err != nil || l.troubled
}
