package agent

import (
	"log/slog"
	"sync"
)

// snag is why some work that is tried again and again does not get done. It is safe for concurrent use.
type snag struct {
	what string

	mu    sync.Mutex
	cause string
}

// note logs each new cause once. It takes nil when the work is done, or no longer wanted.
func (s *snag) note(log *slog.Logger, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil {
		s.cause = ""
	} else if err.Error() != s.cause {
		s.cause = err.Error()
		log.Warn(s.what, "error", err)
	}
}

func (s *snag) warnings() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cause == "" {
		return nil
	}
	return []string{s.what + ": " + s.cause}
}
