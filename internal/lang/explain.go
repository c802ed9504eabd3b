package lang

import "tend/internal/model/decl"

// Dependencies says which inputs the statement at a site rests on. It is worked out anew, and does no I/O.
func (e *Evaluation) Dependencies(site *decl.Site) []decl.Dependency {
	return e.evaluator.Dependencies(site)
}
