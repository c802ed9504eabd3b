package catalog

import (
	"slices"

	"tend/engine/resource"
	"tend/internal/decl"
	"tend/internal/desired"
	"tend/internal/diag"
	"tend/internal/value"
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
	for _, why := range l.Value.stated {
		if why.edge != nil && !why.statement.retained && (found == nil || found.From.Optional) {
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
		case c.readsAfter(s, l.To):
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

// readsAfter reports whether a statement reads the outputs of v, or of something that comes after v.
func (c *Catalog) readsAfter(s *statement, v *vertex) bool {
	return slices.ContainsFunc(s.Edges, func(edge decl.Edge) bool {
		source := c.mentioned.Node(edge.From.ID)
		if source == nil || edge.To.ID != (resource.ID{}) {
			return false
		}
		for ancestor := range source.Ancestors() {
			if ancestor == v {
				return true
			}
		}
		return source == v
	})
}
