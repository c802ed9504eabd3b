package eval

import (
	"slices"

	"tend/internal/value"
	"tend/lang/internal/ir"
)

// Limits bound an evaluation.
type Limits struct {
	// Steps is for one statement or variable, and TotalSteps for one revision.
	Steps, TotalSteps int64
	// ValueSize is in the bytes of value.Size.
	ValueSize int64
	// Depth is how far evaluation may nest. A level takes up to 2.5 KB of stack, and Go allows 512 MB.
	Depth     int
	Resources int
	// Sites counts every instance of a statement or body.
	Sites int
}

// DefaultLimits gives the limits that the manual states.
func DefaultLimits() Limits {
	return Limits{Steps: 10_000_000, TotalSteps: 60_000_000, ValueSize: 128 << 20, Depth: 100_000, Resources: 1_000_000, Sites: 8_000_000}
}

// bytesPerStep is what building or scanning data is charged.
const bytesPerStep = 32

type budget struct {
	totalSteps       int64
	depth            int
	resources, sites int
	// exhausted is why the rest of this revision is refused.
	exhausted     *value.Unknown
	exhaustedLive bool
	// capacity is read by whatever a shared limit refuses, so that it is tried again when an input changes.
	capacity cell
}

func (e *Evaluator) renewBudget() { e.totalSteps, e.exhausted = 0, nil }

// spend is nil while there are steps left.
func (e *Evaluator) spend(at ir.Expr, steps int64) *value.Unknown {
	steps = min(max(steps, 0), e.limits.TotalSteps+1)
	if e.current.steps > e.limits.Steps || e.current.steps+steps > e.limits.Steps {
		e.current.steps = e.limits.Steps + 1
		return invalid(at, "this takes more than the limit of %d evaluation steps", e.limits.Steps).Unknown()
	}
	e.current.steps += steps
	if e.totalSteps += steps; e.totalSteps <= e.limits.TotalSteps {
		return nil
	}
	if e.exhausted == nil {
		e.exhausted = invalid(at, "the program takes more than the limit of %d evaluation steps", e.limits.TotalSteps).Unknown()
		e.exhaustedLive = e.current.site.context.live || slices.ContainsFunc(e.origins, origin.isLive)
	}
	if e.depend(&e.capacity) && e.exhaustedLive {
		e.origins = append(e.origins, origin{})
	}
	return e.exhausted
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

// makeRoom is nil if so many more resources and sites are allowed.
func (e *Evaluator) makeRoom(at ir.Expr, resources, sites int) *value.Unknown {
	var refusal value.Value
	switch {
	case e.resources+resources > e.limits.Resources:
		refusal = invalid(at, "the program declares more than the limit of %d resources", e.limits.Resources)
	case e.sites+sites > e.limits.Sites:
		refusal = invalid(at, "loops and components expand to more than the limit of %d statements", e.limits.Sites)
	default:
		return nil
	}
	e.depend(&e.capacity)
	return refusal.Unknown()
}
