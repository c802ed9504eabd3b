package report

import "fmt"

// Tests is the outcome of a run of tests, in the language or of a plugin.
type Tests[Result any] struct {
	Version int      `json:"version"`
	Tests   []Result `json:"tests"`
	Summary Score    `json:"summary"`
}

// Score counts tests by their outcome.
type Score struct {
	Passed int `json:"passed"`
	Failed int `json:"failed"`
}

// Count adds a test, and gives its outcome: "passed" or "failed".
func (s *Score) Count(failed bool) (outcome string) {
	if failed {
		s.Failed++
		return "failed"
	}
	s.Passed++
	return "passed"
}

func (s Score) String() string { return fmt.Sprintf("%d passed, %d failed", s.Passed, s.Failed) }
