package source

import (
	"context"
	"sync"
	"time"

	"tend/internal/lang/builtin"
	"tend/internal/model/value"
)

// Latch keeps the result of one call of time.sustained while its condition comes and goes.
type Latch struct {
	unwatched
	Site    string
	Initial bool
}

// Timer runs for as long as a latch's condition stays the same, and then sets
// the latch to it. Its value is the latch's.
type Timer struct {
	unwatched
	Latch     Latch
	Condition bool
	Delay     time.Duration
}

// memory is the state of every retained latch and timer of a host.
type memory struct {
	mu    sync.Mutex
	cells map[cellKey]*cell
}

// cellKey leaves a timer's delay out, so that editing it does not start the wait again.
type cellKey struct {
	site             string
	timer, condition bool
}

type cell struct {
	readers int
	since   time.Time
	// result is nil until a timer has run out.
	result *bool
}

func memoryOf(host *builtin.Host) *memory {
	type key struct{}
	m, _ := host.Shared.LoadOrStore(key{}, &memory{cells: map[cellKey]*cell{}})
	return m.(*memory)
}

func retain(host *builtin.Host, key cellKey) (release func()) {
	m := memoryOf(host)
	m.mu.Lock()
	defer m.mu.Unlock()
	c := m.cell(key, host.Now())
	m.cells[key] = c
	c.readers++
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		if c.readers--; c.readers == 0 {
			delete(m.cells, key)
		}
	}
}

// cell gives a fresh cell if nothing retains key.
func (m *memory) cell(key cellKey, now time.Time) *cell {
	if c := m.cells[key]; c != nil {
		return c
	}
	return &cell{since: now}
}

func (Latch) String() string { return "time.sustained()" }
func (Timer) String() string { return "time.sustained()" }

func (l Latch) key() cellKey { return cellKey{site: l.Site} }
func (t Timer) key() cellKey { return cellKey{site: t.Latch.Site, timer: true, condition: t.Condition} }

// Retain keeps the result.
func (l Latch) Retain(host *builtin.Host) (release func()) { return retain(host, l.key()) }

// Retain starts the timer, unless it is running.
func (t Timer) Retain(host *builtin.Host) (release func()) { return retain(host, t.key()) }

// Load gives null: a latch is read only to retain it.
func (Latch) Load(context.Context, *builtin.Host) builtin.Reading { return builtin.Reading{} }

// Load gives the latch's result, and asks to be woken when the time is up.
func (t Timer) Load(_ context.Context, host *builtin.Host) builtin.Reading {
	m, now := memoryOf(host), host.Now()
	m.mu.Lock()
	defer m.mu.Unlock()
	latch := m.cell(t.Latch.key(), now)
	remaining := max(t.Delay-now.Sub(m.cell(t.key(), now).since), 0)
	if remaining == 0 {
		latch.result = &t.Condition
	}
	if latch.result == nil {
		return builtin.Reading{Value: value.Bool(t.Latch.Initial), Again: remaining}
	}
	return builtin.Reading{Value: value.Bool(*latch.result), Again: remaining}
}
