package history

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"tend/internal/base/routine"
)

const (
	// mostQueued bounds the weight of the events that wait for the disk.
	mostQueued = 32 << 20
	// briefRound is how many events a Brief store gathers at most, so that its end does not wait for many.
	briefRound = 1000
	// longestFlush is how long a query waits for the events before it, and longestClose how long a stop does.
	longestFlush = 2 * time.Second
	longestClose = 10 * time.Second
	// damageShown is how long a warning of damage stands.
	damageShown = 24 * time.Hour
)

// Config is what a Store needs.
type Config struct {
	// StateDir must be locked by the caller.
	StateDir string
	Node     string
	// Retention's zero fields are taken from the last writer, or else are the defaults.
	Retention Retention
	Log       *slog.Logger
	// Brief is for a process that will soon end. It prunes by age at once.
	Brief bool
}

// Store writes a node's history behind its callers, and is a Reader of what has become durable.
type Store struct {
	config Config
	// wake says that there are events, and hurry that they are waited for.
	wake, hurry chan struct{}
	stop, done  chan struct{}

	mu    sync.Mutex
	queue []queued
	// weight counts the queue and what the scribe holds.
	weight, lost int
	// flushed, if anyone waits for it, is closed after the scribe's next round.
	flushed chan struct{}
	// tip is nil until the files have been taken up. moved is closed when it changes.
	tip       *tip
	moved     chan struct{}
	condition condition
}

type queued struct {
	*Event
	complete func(*Event)
}

// condition is what is worth a warning.
type condition struct {
	failure   error
	damage    string
	damagedAt time.Time
	thrifty   bool
}

func (c *condition) isDamaged() bool { return c.damage != "" && time.Since(c.damagedAt) < damageShown }

// Open returns at once, and cannot fail: trouble with the files shows in Warnings and in the log.
func Open(config Config) *Store {
	s := &Store{
		config: config, wake: make(chan struct{}, 1), hurry: make(chan struct{}, 1),
		stop: make(chan struct{}), done: make(chan struct{}), moved: make(chan struct{}),
	}
	go (&scribe{store: s, writer: writer{stateDir: config.StateDir, folder: s.folder()}}).run()
	return s
}

func (s *Store) folder() string { return filepath.Join(s.config.StateDir, folderName) }

// Append never blocks. It fills in the node, and the time if there is none.
// If complete is not nil it is called shortly afterwards, to add what is too slow for the caller to find.
func (s *Store) Append(event Event, complete func(*Event)) {
	if event.Node = s.config.Node; event.Time.IsZero() {
		event.Time = time.Now()
	}
	event.abridge(roomUsual)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.weight > mostQueued/2 {
		routine.Signal(s.hurry)
		event.abridge(roomThrifty)
	}
	// Decisions and reloads are few, and have some room of their own.
	if s.weight > mostQueued || event.Type == Resource && s.weight > mostQueued-mostQueued/16 {
		s.lost++
		return
	}
	s.queue, s.weight = append(s.queue, queued{&event, complete}), s.weight+event.weight()
	if routine.Signal(s.wake); s.config.Brief && len(s.queue) == briefRound {
		routine.Signal(s.hurry)
	}
}

// Close stores what is queued, unless the disk hangs.
func (s *Store) Close() {
	close(s.stop)
	select {
	case <-s.done:
	case <-time.After(longestClose):
		s.config.Log.Error("the disk does not answer; the newest events may be missing from the history")
	}
}

// Warnings says what is wrong with the history.
func (s *Store) Warnings() (warnings []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if failure := s.condition.failure; failure != nil {
		warnings = append(warnings, fmt.Sprintf("the history cannot be written: %v; events wait in memory, and %d are lost so far", failure, s.lost))
	}
	if s.condition.isDamaged() {
		warnings = append(warnings, "the history is damaged: "+s.condition.damage+"; see tend history --verify")
	}
	if s.condition.thrifty {
		warnings = append(warnings, "the history grows too fast for its size, so diffs are cut short and repeats are folded")
	}
	return warnings
}

// foundDamage is for readers, who may come upon the same damage again and again, in many words.
func (s *Store) foundDamage(damage string) { s.noteDamage(damage, false) }

func (s *Store) noteDamage(damage string, fresh bool) {
	s.mu.Lock()
	known := s.condition.isDamaged() && (s.condition.damage == damage || !fresh)
	if !known {
		s.condition.damage, s.condition.damagedAt = damage, time.Now()
	}
	if s.mu.Unlock(); !known {
		s.config.Log.Error("the history is damaged; enforcement and recording go on", "damage", damage)
	}
}

// hasten starts a round, and gives a channel that is closed at its end.
func (s *Store) hasten() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.flushed == nil {
		s.flushed = make(chan struct{})
	}
	routine.Signal(s.hurry)
	routine.Signal(s.wake)
	return s.flushed
}

// flush lets a reader see what was appended before it, unless the disk is slow.
func (s *Store) flush(ctx context.Context) {
	select {
	case <-s.hasten():
	case <-s.done:
	case <-ctx.Done():
	case <-time.After(longestFlush):
	}
}

// await gives the tip once the files have been taken up, and it is at least at seq.
func (s *Store) await(ctx context.Context, seq uint64) (tip, error) {
	for {
		s.mu.Lock()
		end, moved := s.tip, s.moved
		if s.mu.Unlock(); end != nil && end.seq >= seq {
			return *end, nil
		}
		select {
		case <-moved:
		case <-ctx.Done():
			return tip{}, ctx.Err()
		}
	}
}

func (s *Store) publish(end tip) {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.moved)
	s.tip, s.moved = &end, make(chan struct{})
}

func (s *Store) find(ctx context.Context, query Query, end tip) (Page, error) {
	return (&search{filter: newFilter(query, end.seq), tip: end, onDamage: s.foundDamage}).run(ctx, s.folder())
}

// Events implements Reader.
func (s *Store) Events(ctx context.Context, query Query) (Page, error) {
	s.flush(ctx)
	s.mu.Lock()
	end := s.tip
	if s.mu.Unlock(); end == nil {
		// The files may be there, though the writer cannot take them up.
		return Folder{s.config.StateDir}.Events(ctx, query)
	}
	return s.find(ctx, query, *end)
}

// Follow implements Reader.
func (s *Store) Follow(ctx context.Context, query Query, each func(Event) error) error {
	start, err := s.await(ctx, 0)
	if err != nil {
		return err
	}
	return follow(query, start, func(q Query, end tip) (Page, error) { return s.find(ctx, q, end) }, func(old tip) (tip, error) {
		return s.await(ctx, old.seq+1)
	}, each)
}

// Verify implements Reader.
func (s *Store) Verify(ctx context.Context) (Verification, error) {
	s.flush(ctx)
	result, err := Folder{s.config.StateDir}.Verify(ctx)
	if err == nil && len(result.Faults) > 0 {
		s.foundDamage(result.Faults[0])
	}
	return result, err
}
