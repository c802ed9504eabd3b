package feeds

import (
	"fmt"
	"log/slog"
	"maps"
	"sync"
	"time"

	"tend/internal/model/report"
)

const (
	// lossShown is how long a warning of lost events stands, and lossQuiet how long further losses are not logged.
	lossShown = 24 * time.Hour
	lossQuiet = time.Minute
)

// result is what became of an event.
type result string

const (
	sent      result = "sent"
	shortened result = "shortened"
	refused   result = "refused"
	pruned    result = "pruned"
)

// condition is how a feed fares. It logs each trouble when it begins, and when it ends.
type condition struct {
	name string
	log  *slog.Logger

	mu           sync.Mutex
	failure      error
	failingSince time.Time
	failures     uint64
	unsaved      error
	// oldest is the time of the first event that waits, or zero.
	oldest           time.Time
	counts           map[result]uint64
	loss             string
	lostAt, loggedAt time.Time
}

func (c *condition) failed(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.failure == nil {
		c.failingSince = time.Now()
		c.log.Warn("a feed is failing", "error", err)
	}
	c.failure = err
	c.failures++
}

func (c *condition) worked() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.failure != nil {
		c.log.Info("a feed works again", "after", time.Since(c.failingSince).Round(time.Millisecond))
	}
	c.failure = nil
}

func (c *condition) cursorSaved(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil && c.unsaved == nil {
		c.log.Warn("a feed cannot save its place", "error", err)
	}
	c.unsaved = err
}

func (c *condition) waitsSince(oldest time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.oldest = oldest
}

func (c *condition) count(r result, events int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.counts[r] += uint64(events)
}

func (c *condition) lost(r result, events uint64, reason string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.counts[r] += events
	if c.loss, c.lostAt = reason, time.Now(); time.Since(c.loggedAt) > lossQuiet {
		c.loggedAt = c.lostAt
		c.log.Error("a feed has lost events", "reason", reason)
	}
}

func (c *condition) warnings() (warnings []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.failure != nil {
		warnings = append(warnings, fmt.Sprintf("the %s feed has been failing since %s: %v", c.name, c.failingSince.Format(time.DateTime), c.failure))
	}
	if c.unsaved != nil {
		warnings = append(warnings, fmt.Sprintf("the %s feed cannot save its place, so a restart would repeat events: %v", c.name, c.unsaved))
	}
	if c.loss != "" && time.Since(c.lostAt) < lossShown {
		warnings = append(warnings, fmt.Sprintf("the %s feed has lost %s; %s", c.name, report.Plural(int(c.counts[refused]+c.counts[pruned]), "event"), c.loss))
	}
	return warnings
}

// feedReading is a condition at one moment.
type feedReading struct {
	name     string
	up       bool
	failures uint64
	lag      time.Duration
	counts   map[result]uint64
}

func (c *condition) read() feedReading {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := feedReading{name: c.name, up: c.failure == nil, failures: c.failures, counts: maps.Clone(c.counts)}
	if !c.oldest.IsZero() {
		r.lag = max(time.Since(c.oldest), 0)
	}
	return r
}
