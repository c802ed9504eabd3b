package catalog

import (
	"cmp"
	"fmt"
	"slices"

	"tend/internal/model/decl"
	"tend/internal/model/desired"
	"tend/internal/model/diag"
	"tend/internal/model/value"
	"tend/resource"
)

// conflicts lists what v claims against other resources.
func (c *Catalog) conflicts(v *vertex) diag.List {
	var faults diag.List
	var rivals []*vertex
	report := func(rival *vertex, format string, args ...any) {
		if !slices.Contains(rivals, rival) {
			rivals = append(rivals, rival)
			faults = append(faults, conflict(v, rival, fmt.Sprintf(format, args...)))
		}
	}
	for how, claim := range v.Value.spec.Claims() {
		if how != desired.Owns && how != desired.Edits {
			continue
		}
		for _, p := range c.claims.find(claim).providers {
			if p.vertex == v || !p.isOfClass(claim) || p.how == desired.Makes {
				continue
			}
			switch {
			case how == desired.Owns && p.how == desired.Owns:
				report(p.vertex, "both manage %s %s", claim.Class, claim.Name)
			case how != p.how:
				report(p.vertex, "one edits %s, and the other manages its whole %s", claim.Name, claim.Class)
			}
		}
	}
	if spec := v.Value.spec; spec.Known() && !spec.Relations.Absent {
		c.claims.above(v, func(owner provider) {
			if above := owner.relations(); above.Absent {
				report(owner.vertex, "one is absent, and the other is beneath it")
			} else if owner.content && !above.Link {
				report(owner.vertex, "one is a file, and the other is beneath it")
			}
		})
	}
	return faults
}

// conflict reads the same from either side, so that it is reported once.
func conflict(a, b *vertex, why string) diag.Diagnostic {
	first, second := a.Value.first(), b.Value.first()
	if order := first.Span.Compare(second.Span); order > 0 || order == 0 && first.ID.Compare(second.ID) > 0 {
		first, second = second, first
	}
	d := diag.Errorf(second.Span, "%s conflicts with %s: %s", second.Title(), first.Title(), why)
	d.Notes = append(second.Chain(), diag.Note{Span: first.Span, Message: first.ID.String() + " is declared here"})
	d.Notes = append(d.Notes, first.Chain()...)
	return d
}

func (c *Catalog) isMissing(ref value.Ref) bool {
	return !ref.Optional && ref.ID != resource.ID{} && !c.Declares(ref.ID)
}

func (c *Catalog) refersToUndeclared(s *statement) bool {
	return slices.ContainsFunc(s.Edges, func(edge decl.Edge) bool { return c.isMissing(edge.From) || c.isMissing(edge.To) })
}

// unresolved lists a statement's references to resources that nothing declares, or may yet.
func (c *Catalog) unresolved(s *statement) []*value.Unknown {
	var found []*value.Unknown
	for _, edge := range s.Edges {
		for _, ref := range [...]value.Ref{edge.From, edge.To} {
			if !c.isMissing(ref) || c.MayDeclare(ref.ID) != nil {
				continue
			}
			missing := value.Unknownf(value.Invalid, "%s is not declared", ref.ID)
			missing.External = s.isGuest()
			if missing.Span, missing.Hint = edge.Span, c.suggest(ref.ID); s.declares() {
				missing.Notes = s.Resource().Chain()
			}
			found = append(found, missing)
		}
	}
	return found
}

func (c *Catalog) suggest(missing resource.ID) string {
	// A search for each of very many faults would take time that grows with the square.
	const mostSearches = 50
	if len(c.dangling) <= mostSearches {
		var names []string
		for _, v := range c.mentioned.Nodes() {
			if _, isEnd := desired.Instance(v.Key); isEnd || !v.Value.declared {
				continue
			}
			if v.Key.Name == missing.Name {
				return fmt.Sprintf("did you mean @%s?", v.Key)
			}
			if v.Key.Kind == missing.Kind {
				names = append(names, v.Key.Name)
			}
		}
		if hint := diag.DidYouMean(missing.Name, names); hint != "" {
			return hint
		}
	}
	return fmt.Sprintf("declare it, or write @%s? if it may be left out", missing)
}

// Trouble is one reason why part of the program is held.
type Trouble = decl.Trouble

// Troubles lists, as of the last Commit, every hold and every fault, in the order of the source.
func (c *Catalog) Troubles() []Trouble {
	troubles := c.policyTroubles()
	for _, s := range c.held {
		trouble := Trouble{Cause: s.Hold.Cause, Certain: !s.Live}
		if _, turnedAway := c.turnedAway[s]; !turnedAway {
			trouble.Resource = s.id()
		}
		troubles = append(troubles, trouble)
	}
	for s := range c.dangling {
		for _, cause := range c.unresolved(s) {
			troubles = append(troubles, Trouble{Cause: cause, Resource: s.id()})
		}
	}
	for _, why := range c.turnedAway {
		if why != nil {
			troubles = append(troubles, Trouble{Cause: why})
		}
	}
	for v, wait := range c.waits {
		troubles = append(troubles, Trouble{Cause: wait, Resource: v.Key})
	}
	for v, faults := range c.faults {
		id, _ := desired.Instance(v.Key)
		for _, fault := range faults {
			troubles = append(troubles, Trouble{Cause: &value.Unknown{Reason: value.Invalid, Diagnostic: fault, External: v.Value.collected}, Resource: id})
		}
	}
	slices.SortFunc(troubles, func(a, b Trouble) int {
		if bySpan := a.Cause.Span.Compare(b.Cause.Span); bySpan != 0 {
			return bySpan
		}
		return cmp.Or(a.Resource.Compare(b.Resource), cmp.Compare(a.Cause.Message, b.Cause.Message))
	})
	return troubles
}

// Troubled reports whether Troubles would list anything.
func (c *Catalog) Troubled() bool {
	for _, why := range c.turnedAway {
		if why != nil {
			return true
		}
	}
	return len(c.held)+len(c.dangling)+len(c.faults)+len(c.vetoes)+len(c.breaches) > 0
}
