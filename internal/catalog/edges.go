package catalog

import (
	"tend/engine/resource"
	"tend/internal/decl"
	"tend/internal/desired"
	"tend/internal/diag"
)

// reasons says why two vertices are linked.
type reasons struct {
	stated []reason
	// These count the needs, the reads of managed paths and the needs that give way, which call for the link.
	inferred, read, followed int32
	// cut is set while the link is left out because it is part of a cycle.
	cut    bool
	queued bool
}

// reason is one statement's call for a link.
type reason struct {
	statement *statement
	// edge is nil for the links that put a resource inside a component.
	edge    *decl.Edge
	refresh bool
}

// eachEdge visits the links that a statement calls for, and queues them for Commit.
func (c *Catalog) eachEdge(s *statement, visit func(*link, reason)) {
	join := func(from, to resource.ID, edge *decl.Edge, refresh bool) {
		l, _ := c.mentioned.Link(c.vertex(from), c.vertex(to))
		visit(l, reason{s, edge, refresh})
		c.relink(l)
	}
	for i := range s.Edges {
		edge := &s.Edges[i]
		join(c.endOf(edge.From.ID), edge.To.ID, edge, edge.Refresh)
	}
	r := s.Resource
	if r != nil && r.Component {
		join(r.ID, desired.EndOf(r.ID), nil, false)
	}
	if r != nil && r.Within != nil {
		join(r.Within.ID, r.ID, nil, true)
		join(c.endOf(r.ID), desired.EndOf(r.Within.ID), nil, true)
	}
}

// endOf gives the vertex that is settled once the resource or component instance is.
func (c *Catalog) endOf(id resource.ID) resource.ID {
	if c.kinds.Kind(id.Kind) == nil {
		return desired.EndOf(id)
	}
	return id
}

// presenceChanged revisits the links of a vertex that was declared or withdrawn, and the statements that refer to it.
func (c *Catalog) presenceChanged(v *vertex) {
	for _, links := range [...][]*link{v.In(), v.Out()} {
		for _, l := range links {
			c.relink(l)
			for _, why := range l.Value.stated {
				if why.edge != nil && !why.statement.retained {
					c.dangling[why.statement] = struct{}{}
					c.touchDeclared(why.statement)
				}
			}
		}
	}
}

func (c *Catalog) touchDeclared(s *statement) {
	for _, v := range c.declaredBy(s) {
		if v != nil {
			c.touch(v)
		}
	}
}

// infer replaces the links that a resource's needs and reads call for.
func (c *Catalog) infer(v *vertex) {
	e := &v.Value
	for _, old := range e.inferred {
		*old.count()--
		c.relink(old.link)
	}
	e.uninferred, e.inferred = false, e.inferred[:0]
	add := func(from, to *vertex, why ground) {
		l, _ := c.mentioned.Link(from, to)
		fresh := inference{l, why}
		*fresh.count()++
		e.inferred = append(e.inferred, fresh)
		c.relink(l)
	}
	for _, path := range e.claimed.reads {
		for _, writer := range c.claims.writers(path) {
			add(writer, v, reads)
		}
	}
	if !e.claimed.autoEdges {
		return
	}
	for why, list := range [...][]resource.Claim{needs: e.claimed.relations.Needs, follows: e.claimed.relations.Follows} {
		for _, need := range list {
			for _, supplier := range c.claims.suppliers(v, need) {
				switch supplied := supplier.Value.claimed; {
				case !supplied.autoEdges:
				case !supplied.relations.Absent:
					add(supplier, v, ground(why))
				case e.claimed.relations.Absent:
					add(v, supplier, ground(why))
				}
			}
		}
	}
}

// inference is one need's or read's share in a link.
type inference struct {
	link *link
	why  ground
}

type ground uint8

const (
	needs ground = iota
	follows
	reads
)

func (i inference) count() *int32 {
	switch i.why {
	case reads:
		return &i.link.Value.read
	case follows:
		return &i.link.Value.followed
	}
	return &i.link.Value.inferred
}

// isFirm reports whether anything calls for the link that does not give way to a cycle.
func (r *reasons) isFirm() bool { return len(r.stated) > 0 || r.inferred > 0 || r.read > 0 }

func (r *reasons) none() bool { return !r.isFirm() && r.followed == 0 }

// isWanted reports whether the program calls for the link, cycles aside.
func isWanted(l *link) bool { return l.From.Value.declared && l.To.Value.declared && !l.Value.none() }

func (r *reasons) published() desired.Link {
	link := desired.Link{Inferred: len(r.stated) == 0, ReadsOnly: r.inferred+r.followed+r.read == 0}
	for _, why := range r.stated {
		link.ReadsOnly = link.ReadsOnly && why.edge != nil && why.edge.Reads
		link.Refresh = link.Refresh || why.refresh
	}
	return link
}

// explain says where a link comes from.
func explain(l *link) diag.Note {
	order := describe(l.From.Key) + " comes before " + describe(l.To.Key)
	var stated, contained *diag.Note
	for _, why := range l.Value.stated {
		switch {
		case why.edge == nil:
			contained = &diag.Note{Span: why.statement.Resource.Span, Message: order}
		case stated == nil || why.edge.Span.Compare(stated.Span) < 0:
			stated = &diag.Note{Span: why.edge.Span, Message: order}
		}
	}
	later := l.To.Value.declarations[0].Resource.Span
	switch {
	case stated != nil:
		return *stated
	case contained != nil:
		return *contained
	case l.Value.read > 0:
		return diag.Note{Span: later, Message: order + ", which reads a path that it manages"}
	}
	return diag.Note{Span: later, Message: order + " (inferred)"}
}

func describe(id resource.ID) string {
	if instance, isEnd := desired.Instance(id); isEnd {
		return "the end of " + instance.String()
	}
	return id.String()
}
