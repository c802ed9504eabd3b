// Package collect turns a program's collectors, and the exports that nodes have posted, into declarations.
// The work of a step follows the number of exports that have changed.
package collect

import (
	"context"
	"slices"
	"sync"

	"tend/internal/model/decl"
	"tend/internal/model/fleet"
	"tend/internal/model/schema"
	"tend/resource"
)

// Board is where exports are read.
type Board interface {
	Follow(topic fleet.Topic, wake func()) fleet.Follower
}

// Config is what a Set needs.
type Config struct {
	Kinds *schema.Set
	// Board and Roster are nil in a static evaluation, where every collector waits.
	Board  Board
	Roster fleet.Roster
	// Wake is called, from any goroutine, when Step has news.
	Wake func()
	// Patient has a new collector wait for its first read, as a single pass must.
	Patient bool
}

// Set is the collectors of one evaluation. Its methods are for one goroutine.
type Set struct {
	Config
	collectors map[*decl.Site]*collector
	// judged counts the exports that have been looked into.
	judged int
	// vanished lists the resources that have gone for no other reason than news from the cluster.
	vanished []resource.ID

	mu    sync.Mutex
	stale []*collector
}

// New makes a set with no collectors.
func New(config Config) *Set { return &Set{Config: config, collectors: map[*decl.Site]*collector{}} }

// Step takes in a step of evaluation, and gives it back with what has changed among the collected resources.
func (s *Set) Step(ctx context.Context, changes []decl.Change) []decl.Change {
	for _, change := range changes {
		c := s.collectors[change.Site]
		switch {
		case change.Statement != nil && change.Statement.Collector != nil:
			if c == nil {
				c = s.newCollector(change.Site, change.Statement.Collector.Kind)
				s.collectors[change.Site] = c
			}
			c.declare(ctx, change.Statement)
			s.mark(c)
		case c != nil:
			c.close()
			delete(s.collectors, change.Site)
			changes = c.withdrawAll(changes)
		}
	}
	s.mu.Lock()
	stale := s.stale
	s.stale = nil
	s.mu.Unlock()
	for _, c := range stale {
		if s.collectors[c.body.site.Parent] == c {
			changes = c.step(changes)
		}
	}
	return changes
}

// Vanished lists the resources that collectors have lost since the last call, while their own statements stayed the same.
func (s *Set) Vanished() (ids []resource.ID) {
	ids, s.vanished = s.vanished, nil
	return ids
}

func (s *Set) mark(c *collector) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.stale, c) {
		s.stale = append(s.stale, c)
	}
}

// Close ends every subscription.
func (s *Set) Close() {
	for _, c := range s.collectors {
		c.close()
	}
	clear(s.collectors)
}
