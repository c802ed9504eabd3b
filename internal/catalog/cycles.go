package catalog

import (
	"slices"
	"strings"

	"tend/internal/model/diag"
)

// longestCycleShown caps the steps that a diagnostic spells out.
const longestCycleShown = 12

// cutCycles finds the cycles that the changed links make or end. It leaves
// their links out of the desired graph, and gives their members a fault.
func (c *Catalog) cutCycles() {
	if len(c.relinked) == 0 && !slices.ContainsFunc(c.tangled, func(v *vertex) bool { return v.Value.touched }) {
		return
	}
	// After a start or a reload, one pass over the whole graph is the quickest way to see that there is none.
	if all := len(c.mentioned.Nodes()); len(c.tangled) == 0 && len(c.relinked) > all/2 && len(c.mentioned.Sorted()) == all {
		return
	}
	roots := c.tangled
	for _, v := range c.tangled {
		c.touch(v)
		for _, l := range v.Out() {
			c.setCut(l, false)
		}
	}
	c.tangled = nil
	clear(c.cycles)
	for _, l := range c.relinked {
		if isWanted(l) && !l.Value.published {
			roots = append(roots, l.To)
		}
	}
	for _, tangle := range c.mentioned.Tangles(roots, isWanted) {
		c.tangled = append(c.tangled, tangle...)
		c.eachWithin(tangle, func(l *link) { c.setCut(l, !l.Value.isFirm() || sharesMember(l)) })
	}
	for _, tangle := range c.mentioned.Tangles(c.tangled, isKept) {
		c.cutGuests(tangle)
	}
	for _, tangle := range c.mentioned.Tangles(c.tangled, isKept) {
		fault := describeCycle(tangle)
		for _, v := range tangle {
			c.cycles[v] = &fault
			c.touch(v)
		}
		c.eachWithin(tangle, func(l *link) { c.setCut(l, true) })
	}
}

// cutGuests has the collected resources on a cycle take the fault, so that they hold none of the program's own.
func (c *Catalog) cutGuests(tangle []*vertex) {
	if !slices.ContainsFunc(tangle, func(v *vertex) bool { return v.Value.collected }) {
		return
	}
	fault := describeCycle(tangle)
	for _, v := range tangle {
		if v.Value.collected {
			own := fault
			own.Message = v.Value.first().Title() + " is on a " + fault.Message
			c.cycles[v] = &own
			c.touch(v)
		}
	}
	c.eachWithin(tangle, func(l *link) { c.setCut(l, l.Value.cut || l.From.Value.collected || l.To.Value.collected) })
}

func isKept(l *link) bool { return isWanted(l) && !l.Value.cut }

func (c *Catalog) setCut(l *link, cut bool) {
	if l.Value.cut != cut {
		l.Value.cut = cut
		c.relink(l)
	}
}

func (c *Catalog) eachWithin(tangle []*vertex, visit func(*link)) {
	members := make(map[*vertex]bool, len(tangle))
	for _, v := range tangle {
		members[v] = true
	}
	for _, v := range tangle {
		for _, l := range v.Out() {
			if members[l.To] {
				visit(l)
			}
		}
	}
}

// sharesMember reports whether the link only puts a resource inside one of
// several components that declare it. Such a link yields to a cycle: what two
// ordered components both declare runs with the first.
func sharesMember(l *link) bool {
	if l.Value.grounds()&^(follows|draws) != 0 || len(l.Value.stated()) > 0 {
		return false
	}
	var inside, elsewhere bool
	for _, s := range l.To.Value.declarations {
		if r := s.header(); r.Within != nil && r.Within.ID == l.From.Key && r.ID == l.To.Key {
			inside = true
		} else {
			elsewhere = true
		}
	}
	return inside && elsewhere
}

func describeCycle(tangle []*vertex) diag.Diagnostic {
	start := slices.MinFunc(tangle, func(a, b *vertex) int {
		if bySpan := a.Value.declarations[0].span().Compare(b.Value.declarations[0].span()); bySpan != 0 {
			return bySpan
		}
		return a.Key.Compare(b.Key)
	})
	path := start.Cycle(isKept)
	fault := diag.Diagnostic{Span: start.Value.declarations[0].span()}
	names := []string{describe(start.Key)}
	for i, l := range path {
		if !l.Value.isStated() && l.Value.grounds()&reads == 0 {
			fault.Hint = "auto_edges = false turns off the inferred ordering of a resource"
		}
		switch {
		case i < longestCycleShown || i == len(path)-1:
			names = append(names, describe(l.To.Key))
			fault.Notes = append(fault.Notes, explain(l))
		case i == longestCycleShown:
			names = append(names, "…")
		}
	}
	fault.Message = "dependency cycle: " + strings.Join(names, " -> ")
	return fault
}
