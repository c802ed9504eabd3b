package lang

import "tend/internal/model/decl"

// Dependencies says which inputs the statement at a site rests on. It is worked out anew, and does no I/O.
func (e *Evaluation) Dependencies(site *decl.Site) (found []decl.Dependency) {
	if !e.guard(func() { found = e.evaluator.Dependencies(site) }) && e.wake != nil {
		e.wake() // Its owner looks for faults only after a step.
	}
	return found
}
