package catalog

import (
	"slices"

	"tend/internal/model/decl"
	"tend/internal/model/desired"
	"tend/internal/model/diag"
	"tend/internal/model/value"
	"tend/resource"
)

// awaiting holds what comes after a resource that a held statement may yet declare.
// What comes before one need not wait: the engine delivers late refreshes.
type awaiting struct {
	// early has the stated links from something undeclared to something declared.
	early map[*link]struct{}
	waits map[*vertex]*value.Unknown
}

func (c *Catalog) reviewWaits() {
	if len(c.relinked) == 0 && !c.openChanged {
		return
	}
	for _, l := range c.relinked {
		if !l.From.Value.declared && l.To.Value.declared && statedEdge(l) != nil {
			c.early[l] = struct{}{}
		} else {
			delete(c.early, l)
		}
	}
	for v := range c.waits {
		c.touch(v)
	}
	if clear(c.waits); len(c.open) == 0 {
		return
	}
	for l := range c.early {
		wait := c.waitOn(l)
		if earlier := c.waits[l.To]; wait != nil && (earlier == nil || wait.Span.Compare(earlier.Span) < 0) {
			c.waits[l.To] = wait
			c.touch(l.To)
		}
	}
}

// statedEdge gives an edge of the running program behind a link, a mandatory one if there is any.
func statedEdge(l *link) *decl.Edge {
	var found *decl.Edge
	for _, why := range l.Value.stated() {
		if !why.statement.retained && (found == nil || found.From.Optional) {
			found = why.edge
		}
	}
	return found
}

// waitOn says why an early link's end must wait, or is nil.
func (c *Catalog) waitOn(l *link) *value.Unknown {
	awaited, _ := desired.Instance(l.From.Key)
	edge := statedEdge(l)
	var circular *statement
	for _, s := range c.openInOrder {
		switch {
		case !s.Hold.MayDeclare(awaited):
		case c.waitsFor(s, l.To, map[*statement]bool{}):
			circular = s
		default:
			wait := value.Unknownf(value.Unavailable, "waiting for the held statement that may declare %s", awaited)
			if wait.Span = edge.Span; s.Hold.Cause.Reason == value.Pending {
				wait.Reason = value.Pending
			}
			return wait
		}
	}
	if circular == nil || edge.From.Optional {
		return nil
	}
	cycle := value.Unknownf(value.Invalid, "dependency cycle: %s comes after %s, which cannot be declared until it has run", describe(l.To.Key), awaited)
	cycle.Span, cycle.Notes = edge.Span, []diag.Note{{Span: circular.Hold.Cause.Span, Message: "the statement that may declare it waits here"}}
	return cycle
}

// waitsFor reports whether a held statement cannot go on until v has run: because
// it reads what v or something after it produces, or waits for a statement that does.
func (c *Catalog) waitsFor(s *statement, v *vertex, seen map[*statement]bool) bool {
	if seen[s] {
		return false
	}
	seen[s] = true
	blocks := func(u *vertex) bool {
		if u.Value.declared {
			return u == v
		}
		awaited, _ := desired.Instance(u.Key)
		return slices.ContainsFunc(c.openInOrder, func(other *statement) bool {
			return other.Hold.MayDeclare(awaited) && c.waitsFor(other, v, seen)
		})
	}
	for _, source := range c.readBy(s) {
		if blocks(source) {
			return true
		}
		for ancestor := range source.Ancestors() {
			if blocks(ancestor) {
				return true
			}
		}
	}
	return false
}

// readBy lists the resources whose outputs or paths a held statement reads.
func (c *Catalog) readBy(s *statement) []*vertex {
	var sources []*vertex
	for _, edge := range s.Edges {
		if source := c.mentioned.Node(edge.From.ID); source != nil && edge.To.ID == (resource.ID{}) {
			sources = append(sources, source)
		}
	}
	for _, path := range s.Hold.Reads {
		sources = append(sources, c.claims.writers(path)...)
	}
	return sources
}
