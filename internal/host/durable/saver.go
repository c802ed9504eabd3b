package durable

import (
	"log/slog"
	"sync"
	"sync/atomic"
	"time"
)

// saveRetry is the time between attempts at a save that is owed.
const saveRetry = time.Second

// Saver is for a file that follows what is in memory, where a failed write must stop nothing. It tries that again
// until it works, so that a restart after a full disk does not go back to what was before. It is safe for concurrent use.
type Saver struct {
	what string
	log  *slog.Logger
	// failure is apart from mu, since a write may be slow.
	failure atomic.Pointer[error]

	mu     sync.Mutex
	owed   func() error
	retry  *time.Timer
	closed bool
}

// NewSaver takes the words for what the file holds.
func NewSaver(what string, log *slog.Logger) *Saver { return &Saver{what: what, log: log} }

// Save calls write, and if that fails goes on calling it from another goroutine, until it or a later one has worked.
func (s *Saver) Save(write func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.owed = write
	return s.attempt()
}

// Try is for a change that is given up if it cannot be saved. What was owed before then still is.
func (s *Saver) Try(write func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := write()
	if err == nil {
		s.settle()
	}
	return err
}

func (s *Saver) attempt() error {
	if s.owed == nil {
		return nil
	}
	err := s.owed()
	if err == nil {
		s.settle()
		return nil
	}
	if s.failure.Swap(&err) == nil {
		s.log.Error("cannot save "+s.what+"; will keep trying", "error", err)
	}
	if s.retry == nil && !s.closed {
		s.retry = time.AfterFunc(saveRetry, s.again)
	}
	return err
}

func (s *Saver) again() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.retry = nil; !s.closed {
		_ = s.attempt() // It stays owed.
	}
}

func (s *Saver) settle() {
	if s.owed = nil; s.failure.Swap(nil) != nil {
		s.log.Info("saved " + s.what + " after all")
	}
}

// Err is nil unless a save is owed.
func (s *Saver) Err() error {
	if failure := s.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

// Warnings are for the node's status.
func (s *Saver) Warnings() []string {
	if err := s.Err(); err != nil {
		return []string{"cannot save " + s.what + ", so a restart would lose the last change: " + err.Error()}
	}
	return nil
}

// Close makes a last attempt at what is owed.
func (s *Saver) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	_ = s.attempt() // The log has it already.
}
