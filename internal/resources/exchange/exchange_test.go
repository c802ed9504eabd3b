package exchange

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"tend/internal/conformance"
	"tend/internal/model/fleet"
)

// board keeps one node's notices. The scripts in integration use the real one, which this layer must not import.
type board struct {
	fleet.Board
	mu       sync.Mutex
	notices  map[fleet.Address]string
	watchers map[*func(*fleet.Address)]bool
}

func describe(p fleet.Posting) string { return fmt.Sprintf("%s for %d", p.Body, p.Grace) }

func (b *board) Posted(_ context.Context, p fleet.Posting) (exact, exists bool, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	held, exists := b.notices[p.Address]
	return held == describe(p) || p.Body == nil && !exists, exists, nil
}

func (b *board) Post(_ context.Context, postings []fleet.Posting) []error {
	for _, p := range postings {
		b.change(&p.Address, func() {
			if b.notices[p.Address] = describe(p); p.Body == nil {
				delete(b.notices, p.Address)
			}
		})
	}
	return make([]error, len(postings))
}

func (b *board) change(at *fleet.Address, do func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	do()
	for changed := range b.watchers {
		(*changed)(at)
	}
}

func (b *board) WatchOwn(changed func(*fleet.Address)) (stop func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.watchers[&changed] = true
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.watchers, &changed)
	}
}

func (b *board) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return fmt.Sprint(b.notices)
}

func TestConformance(t *testing.T) {
	b := &board{notices: map[fleet.Address]string{}, watchers: map[*func(*fleet.Address)]bool{}}
	posts := func(name string, fields conformance.Fields, at fleet.Address, want string) conformance.Case {
		lose := func() { clear(b.notices) }
		return conformance.Case{Name: name, Setup: func(*testing.T) conformance.Subject {
			b.change(nil, lose)
			return conformance.Subject{
				Name: name, Fields: fields, Observe: b.String, Want: fmt.Sprint(map[fleet.Address]string{at: want}),
				Drifts: []conformance.Drift{
					{Name: "lapsed", Do: func() { b.change(&at, lose) }},
					{Name: "restored from an older backup", Do: func() { b.change(nil, func() { b.notices[at] = "older" }) }},
				},
			}
		}}
	}
	kinds := Kinds(&fleet.Link{Board: b})
	exported := fleet.Address{Topic: fleet.Topic{Class: fleet.Exports, Subject: "line"}, Name: "a:b"}
	conformance.Run(t, kinds[0], posts("line:a:b", conformance.Fields{"body": "{}", "grace": time.Minute}, exported, "{} for 60"))
	shared := fleet.Address{Topic: fleet.Topic{Class: fleet.Shares, Subject: "web"}}
	conformance.Run(t, kinds[1], posts("web", conformance.Fields{"value": 7, "forever": true}, shared, `{"value":7,"version":1} for -1`))
}
