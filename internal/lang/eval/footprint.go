package eval

import (
	"slices"

	"tend/internal/lang/ir"
	"tend/internal/model/value"
)

// footprint counts what statements expand to. Knowing it beforehand is what
// lets a program that is far too large be refused before it is built.
type footprint struct{ resources, sites int64 }

// countless is beyond every limit, and its square still fits.
const countless = 1 << 31

func (f footprint) plus(other footprint) footprint {
	return footprint{min(f.resources+other.resources, countless), min(f.sites+other.sites, countless)}
}

func (f footprint) times(n int) footprint {
	return footprint{}.plus(footprint{f.resources * int64(n), f.sites * int64(n)})
}

// footprintOf gives the least that one instance of a block expands to: with no branch taken, and every loop empty.
func (e *Evaluator) footprintOf(block *ir.Block) footprint {
	least, known := e.footprints[block]
	if known {
		return least
	}
	least.sites = int64(1 + len(block.Stmts))
	for _, stmt := range block.Stmts {
		if stmt, ok := stmt.(*ir.Resource); ok {
			least = least.plus(e.footprintOfOne(stmt.Target))
		}
	}
	e.footprints[block] = least
	return least
}

func (e *Evaluator) footprintOfOne(target *ir.Target) footprint {
	if target.Kind != nil {
		return footprint{resources: 1}
	}
	return e.footprintOf(target.Component.Body)
}

// makeRoom is nil if so much more is allowed.
func (e *Evaluator) makeRoom(at ir.Expr, more footprint) *value.Unknown {
	return e.allow(at, e.used.plus(more))
}

// makeRoomForLoop is nil if the loop at s may have so many rounds, and with it
// its like in the other rounds of the loops around it.
func (e *Evaluator) makeRoomForLoop(s *site, stmt *ir.For, rounds int) *value.Unknown {
	round := e.footprintOf(stmt.Body)
	if u := e.makeRoom(stmt.Over, round.times(max(rounds-len(s.children), 0))); u != nil {
		return u
	}
	whole, lists := round.times(rounds), []ir.Expr{stmt.Over}
	for f := s.frame; f.loop != nil; f = f.parent {
		if slices.ContainsFunc(lists, func(list ir.Expr) bool { return ir.Reads(list, f.block) }) {
			break
		}
		whole, lists = whole.times(int(f.loop.rounds)), append(lists, f.loop.stmt.(*ir.For).Over)
	}
	return e.allow(stmt.Over, whole)
}

// allow is nil if the program may come to total.
func (e *Evaluator) allow(at ir.Expr, total footprint) *value.Unknown {
	var refusal value.Value
	switch u := e.spend(at, 0); {
	case u != nil:
		return u
	case total.resources > e.limits.Resources:
		refusal = invalid(at, "the program declares more than the limit of %d resources", e.limits.Resources)
	case total.sites > e.limits.Sites:
		refusal = invalid(at, "loops and components expand to more than the limit of %d statements", e.limits.Sites)
	default:
		return nil
	}
	e.depend(&e.capacity)
	if !e.isLive() {
		// The program will be rejected, so the rest of it is not worth building.
		e.exhaust(refusal.Unknown())
	}
	return refusal.Unknown()
}
