package eval

import (
	"slices"

	"tend/internal/lang/ir"
	"tend/internal/model/value"
)

// Limits bound an evaluation.
type Limits struct {
	// Steps is for one statement or variable. One revision may take
	// TotalSteps, and StepsPerResource more for each resource that is declared.
	Steps, TotalSteps, StepsPerResource int64
	// ValueSize is in the bytes of value.Size.
	ValueSize int64
	// Depth is how far evaluation may nest. A level takes up to 2.5 KB of stack, and Go allows 512 MB.
	Depth     int
	Resources int64
	// Sites counts every instance of a statement or body.
	Sites int64
}

// DefaultLimits gives the limits that the manual states.
func DefaultLimits() Limits {
	return Limits{
		Steps: 10_000_000, TotalSteps: 15_000_000, StepsPerResource: 1000,
		ValueSize: 128 << 20, Depth: 100_000, Resources: 1_000_000, Sites: 8_000_000,
	}
}

const (
	// bytesPerStep is what building or scanning data is charged.
	bytesPerStep = 32
	// stepsPerSite is what the revision is charged for running a statement or body.
	stepsPerSite = 10
	// stepsPerInstance is for a new instance of a component, which also takes a place in the graph.
	stepsPerInstance = 100
)

type budget struct {
	totalSteps int64
	depth      int
	used       footprint
	footprints map[*ir.Block]footprint
	// exhausted is why the rest of this revision is refused.
	exhausted     *value.Unknown
	exhaustedLive bool
	// overrun is set once any statement or variable has gone over its own limit.
	overrun bool
	// capacity is read by whatever a shared limit refuses, so that it is tried again when an input changes.
	capacity cell
}

func (e *Evaluator) renewBudget() { e.totalSteps, e.exhausted = 0, nil }

// spend is nil while there are steps left.
func (e *Evaluator) spend(at ir.Expr, steps int64) *value.Unknown {
	steps = min(max(steps, 0), e.limits.Steps+1)
	if e.current.steps > e.limits.Steps || e.current.steps+steps > e.limits.Steps {
		e.current.steps, e.overrun = e.limits.Steps+1, true
		return invalid(at, "this takes more than the limit of %d evaluation steps", e.limits.Steps).Unknown()
	}
	e.current.steps += steps
	e.totalSteps += steps
	if e.exhausted == nil {
		allowed := e.limits.TotalSteps + e.limits.StepsPerResource*e.used.resources
		if e.totalSteps <= allowed {
			return nil
		}
		e.exhaust(invalid(at, "the program takes more than the limit of %d evaluation steps, and %d for each resource",
			e.limits.TotalSteps, e.limits.StepsPerResource).Unknown())
	}
	if e.depend(&e.capacity) && e.exhaustedLive {
		e.origins = append(e.origins, origin{})
	}
	return e.exhausted
}

// exhaust refuses the rest of the revision.
func (e *Evaluator) exhaust(cause *value.Unknown) { e.exhausted, e.exhaustedLive = cause, e.isLive() }

// isLive reports whether a live input has had a part in the current run so far.
func (e *Evaluator) isLive() bool {
	return e.current.site.context.live || slices.ContainsFunc(e.origins, origin.isLive)
}

// reserve is nil if a value of this size may be made.
func (e *Evaluator) reserve(at ir.Expr, size int64) *value.Unknown {
	if size > e.limits.ValueSize || size < 0 {
		return invalid(at, "this value would be larger than the limit of %d MB", e.limits.ValueSize>>20).Unknown()
	}
	return nil
}

// sized gives v, unless it is too large.
func (e *Evaluator) sized(at ir.Expr, v value.Value) value.Value {
	if u := e.reserve(at, v.Size()); u != nil {
		return u.Value()
	}
	return v
}

// build is nil if size bytes may be written.
func (e *Evaluator) build(at ir.Expr, size int64) *value.Unknown {
	if u := e.reserve(at, size); u != nil {
		return u
	}
	return e.spend(at, size/bytesPerStep)
}
