package probe

import (
	"context"
	"sync"

	"tend/resource"
)

// streaks counts each probe's failures in a row. They are not stored: after a restart, health is proved anew.
type streaks struct {
	mu       sync.Mutex
	failures map[string]int
}

func (s *streaks) extend(label string) (length int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failures[label]++
	return s.failures[label]
}

func (s *streaks) end(label string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.failures, label)
}

// tolerate drops the failure of a probe that has been healthy, until there are enough in a row.
func (s *spec) tolerate(env *resource.Env, failure error) error {
	if failure == nil {
		s.streaks.end(s.Label)
		return nil
	}
	length := s.streaks.extend(s.Label)
	if env.First || length >= s.Threshold {
		return failure
	}
	env.Log.Info("a try failed, and the probe still counts as healthy", "in_a_row", length, "failure_threshold", s.Threshold)
	return nil
}

// Stop forgets the probe's failures.
func (s *spec) Stop(context.Context, *resource.Env) error {
	s.streaks.end(s.Label)
	return nil
}
