package overview

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"tend/internal/model/fleet"
	"tend/internal/observe/insight"
	"tend/internal/observe/inventory"
	"tend/internal/observe/summary"
)

// mirror has what each node has posted, and what has happened to it in this minute.
type mirror struct {
	mu     sync.Mutex
	nodes  map[string]*posted
	loaded chan struct{}
}

type posted struct {
	alive bool
	life  string
	// wasHeard is set once this voter has known the node as anything but stale.
	wasHeard bool
	// silentSince is zero unless this voter saw the node go.
	silentSince time.Time
	summary     summary.Summary
	// fault says why the summary is of no use.
	fault error
	// facts stay as text, which takes a fraction of the memory.
	facts  []byte
	minute minute
}

type minute struct {
	// worst is empty while the standing has not changed.
	worst             insight.Standing
	repairs, failures int
}

func newMirror() *mirror { return &mirror{nodes: map[string]*posted{}, loaded: make(chan struct{})} }

func (m *mirror) reset() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.nodes, m.loaded = map[string]*posted{}, make(chan struct{})
}

func (m *mirror) whenLoaded() <-chan struct{} {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.loaded
}

// follow returns when ctx ends.
func (m *mirror) follow(ctx context.Context, store fleet.Store) {
	var following sync.WaitGroup
	defer following.Wait()
	subjects := []struct {
		class, subject string
		take           func(*posted, []byte)
	}{
		{fleet.Alive, "", (*posted).takeSign},
		{fleet.Confided, summary.Subject, (*posted).takeSummary},
		{fleet.Confided, summary.FactsSubject, (*posted).takeFacts},
	}
	read := map[string]bool{}
	for _, s := range subjects {
		following.Go(func() {
			store.Follow(ctx, store.OwnKey(s.class, s.subject, ""), func(entries []fleet.Entry, whole bool) {
				m.mu.Lock()
				defer m.mu.Unlock()
				m.apply(entries, whole, s.take, func(key string) (string, bool) {
					node := store.Owner(key)
					return node, node != "" && key == store.OwnKey(s.class, s.subject, node)
				})
				if !read[s.subject] {
					if read[s.subject] = true; len(read) == len(subjects) {
						close(m.loaded)
					}
				}
			})
		})
	}
}

// apply gives take nil for a key that has gone.
func (m *mirror) apply(entries []fleet.Entry, whole bool, take func(*posted, []byte), owner func(key string) (string, bool)) {
	present := map[string]bool{}
	for _, entry := range entries {
		if name, ok := owner(entry.Key); ok {
			present[name] = true
			m.change(name, func(p *posted) { take(p, entry.Value) })
		}
	}
	if !whole {
		return
	}
	for name := range m.nodes {
		if !present[name] {
			m.change(name, func(p *posted) { take(p, nil) })
		}
	}
}

func (m *mirror) change(name string, edit func(*posted)) {
	p := m.nodes[name]
	if p == nil {
		p = &posted{}
		m.nodes[name] = p
	}
	// A sign of life and a summary may arrive in either order, which is no silence.
	if before := p.standing(); p.wasHeard || before != insight.Stale {
		p.wasHeard, p.minute.worst = true, worse(p.minute.worst, before)
	}
	edit(p)
	if !p.alive && p.summary.Standing == "" && p.fault == nil && p.facts == nil {
		delete(m.nodes, name)
	}
}

func worse(a, b insight.Standing) insight.Standing {
	if a == "" || b.Compare(a) < 0 {
		return b
	}
	return a
}

func (p *posted) takeSign(text []byte) {
	if p.alive && len(text) == 0 {
		p.silentSince = time.Now().UTC().Truncate(time.Second)
	}
	var sign fleet.SignOfLife
	// One that cannot be read matches no summary.
	_ = json.Unmarshal(text, &sign)
	p.alive, p.life = len(text) > 0, sign.Life
}

func (p *posted) takeSummary(text []byte) {
	var fresh summary.Summary
	if p.fault = nil; len(text) > 0 {
		fresh, p.fault = summary.Parse(text)
	}
	p.note(fresh)
}

func (p *posted) note(fresh summary.Summary) {
	before := p.summary
	if !before.Started.Equal(fresh.Started) {
		before.Activity = summary.Activity{}
	}
	p.minute.repairs += max(0, fresh.Repairs-before.Repairs)
	p.minute.failures += max(0, fresh.Failures-before.Failures)
	p.summary = fresh
}

func (p *posted) takeFacts(text []byte) {
	if p.facts = nil; len(text) > 0 && len(text) <= summary.MostBytes {
		p.facts = text
	}
}

// staleness says why the summary cannot be believed, or gives "".
func (p *posted) staleness() string {
	switch {
	case !p.alive:
		return "it is down, or out of contact with the cluster"
	case p.fault != nil:
		return p.fault.Error()
	case p.life == "" || p.summary.Life != p.life:
		return "it is in contact, but has yet to say how it stands"
	}
	return ""
}

func (p *posted) standing() insight.Standing {
	if p.staleness() != "" {
		return insight.Stale
	}
	return p.summary.Standing
}

func (p *posted) readFacts() inventory.Facts {
	var sheet summary.FactSheet
	if json.Unmarshal(p.facts, &sheet) != nil || sheet.Version != summary.Version {
		return nil
	}
	return sheet.Facts
}

// of gives copies of what some members have posted, as of one moment. With turn, it starts a new minute.
func (m *mirror) of(members []fleet.Member, turn bool) []posted {
	m.mu.Lock()
	defer m.mu.Unlock()
	all := make([]posted, len(members))
	for i, member := range members {
		if p := m.nodes[member.Name]; p != nil {
			all[i] = *p
		}
	}
	for _, p := range m.nodes {
		if turn {
			p.minute = minute{}
		}
	}
	return all
}
