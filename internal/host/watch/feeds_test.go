package watch

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"tend/resource"
)

// puppet is a feed that does what a test tells it.
type puppet struct {
	runs, running atomic.Int64
	orders        chan func(resource.Publisher) error
}

func newPuppet() *puppet { return &puppet{orders: make(chan func(resource.Publisher) error, 1)} }

func (p *puppet) String() string { return "puppet" }

func (p *puppet) Run(ctx context.Context, publisher resource.Publisher) error {
	p.runs.Add(1)
	p.running.Add(1)
	defer p.running.Add(-1)
	for {
		select {
		case <-ctx.Done():
			return nil
		case order := <-p.orders:
			if err := order(publisher); err != nil {
				return err
			}
		}
	}
}

// order has the feed do something, and gives a channel that is closed after that.
func (p *puppet) order(act func(resource.Publisher)) <-chan struct{} {
	done := make(chan struct{})
	p.orders <- func(publisher resource.Publisher) error {
		defer close(done)
		act(publisher)
		return nil
	}
	return done
}

func TestFeedTopicsAndLifetime(t *testing.T) {
	r, feed := newRig(t), newPuppet()
	var ready atomic.Bool
	feed.order(func(p resource.Publisher) { ready.Store(true); p.Ready() })
	a := r.count(resource.Watch{Feed: feed, Topic: "a"})
	if !ready.Load() {
		t.Error("Subscribe did not wait for the feed")
	}
	b, all := r.count(resource.Watch{Feed: feed, Topic: "b"}), r.count(resource.Watch{Feed: feed})
	<-feed.order(func(p resource.Publisher) { p.Publish("a"); p.Publish("nobody's"); p.PublishAll() })
	if got := [3]int64{a.Load(), b.Load(), all.Load()}; got != [3]int64{2, 1, 3} {
		t.Errorf("notified %v times, want 2, 1 and 3", got)
	}
	a.Close()
	all.Close()
	<-feed.order(func(p resource.Publisher) { p.PublishAll() })
	if a.Load() != 2 || b.Load() != 2 || feed.runs.Load() != 1 {
		t.Errorf("closed %d, open %d, runs %d; want 2, 2 and 1", a.Load(), b.Load(), feed.runs.Load())
	}
	b.Close()
	r.await("the feed to stop", func() bool { return feed.running.Load() == 0 && r.Stats().Feeds == 0 })
}

func TestAFailedFeedIsRestartedAndItsWatchersLookAgain(t *testing.T) {
	for cause, failure := range map[string]func(resource.Publisher) error{
		"socket closed": func(resource.Publisher) error { return errors.New("socket closed") },
		"panic: oops":   func(resource.Publisher) error { panic("oops") },
	} {
		r, feed := newRig(t), newPuppet()
		r.feeds.patience = time.Hour
		feed.orders <- failure
		c := r.count(resource.Watch{Feed: feed, Topic: "a"})
		feed.orders <- failure
		r.await("two restarts", func() bool { return feed.runs.Load() == 3 })
		before := c.Load()
		<-feed.order(resource.Publisher.Ready)
		if c.Load() != before+1 {
			t.Errorf("%s: the end of the gap woke nobody", cause)
		}
		if strings.Count(r.logs.String(), cause) != 1 {
			t.Errorf("want %q logged once:\n%s", cause, r.logs)
		}
	}
}

func TestALateFeedDoesNotHoldUpSubscribe(t *testing.T) {
	r, feed := newRig(t), newPuppet()
	r.feeds.patience = time.Millisecond
	c := r.count(resource.Watch{Feed: feed})
	<-feed.order(resource.Publisher.Ready)
	if c.Load() != 1 {
		t.Errorf("notified %d times when the feed was ready at last, want once", c.Load())
	}
}
