package catalog

import (
	"cmp"
	"slices"

	"tend/internal/model/core"
	"tend/internal/model/decl"
	"tend/internal/model/desired"
	"tend/internal/model/diag"
	"tend/resource"
)

// reasons says why two vertices are linked.
type reasons struct {
	// statements is nil for the many links that the program does not spell out.
	statements *[]reason
	// contained counts the declarations that call for the link to put something inside a component, or to join a component's ends.
	contained int32
	// member is set if they do the former.
	member bool
	// byTo and byFrom are what each end has inferred.
	byTo, byFrom ground
	// cut is set while the link is left out because it is part of a cycle.
	cut    bool
	queued bool
	// link is what the engine has, if published is set.
	link      desired.Link
	published bool
}

// reason is one statement's call for a link.
type reason struct {
	statement *statement
	edge      *decl.Edge
}

func (r *reasons) stated() []reason {
	if r.statements == nil {
		return nil
	}
	return *r.statements
}

func (r *reasons) state(why reason) {
	if r.statements == nil {
		r.statements = new([]reason)
	}
	*r.statements = append(*r.statements, why)
}

func (r *reasons) retract(why reason) { *r.statements = without(*r.statements, why) }

// link gives the link between two vertices, and queues it for Commit.
func (c *Catalog) link(from, to *vertex) *link {
	l, _ := c.mentioned.Link(from, to)
	c.relink(l)
	return l
}

// eachEdge visits the links that a statement spells out.
func (c *Catalog) eachEdge(s *statement, visit func(*reasons, reason)) {
	for i := range s.Edges {
		edge := &s.Edges[i]
		visit(&c.link(c.vertex(c.endOf(edge.From.ID)), c.vertex(edge.To.ID)).Value, reason{s, edge})
	}
}

// enclosing is a component instance with its vertices.
type enclosing struct {
	instance   *decl.Resource
	start, end *vertex
}

// contain counts a declaration in, or with -1 out, of the links that components call for.
func (c *Catalog) contain(s *statement, declared [2]*vertex, change int32) {
	start, end := declared[0], cmp.Or(declared[1], declared[0])
	if s.isComponent() {
		c.link(start, end).Value.contained += change
	}
	within := s.header().Within
	if within == nil {
		return
	}
	if c.enclosing.instance != within {
		c.enclosing = enclosing{within, c.vertex(within.ID), c.vertex(desired.EndOf(within.ID))}
	}
	for _, l := range [...]*link{c.link(c.enclosing.start, start), c.link(end, c.enclosing.end)} {
		l.Value.contained, l.Value.member = l.Value.contained+change, true
	}
}

// endOf gives the vertex that is settled once the resource or component instance is.
func (c *Catalog) endOf(id resource.ID) resource.ID {
	if c.kinds.Kind(id.Kind) == nil {
		return desired.EndOf(id)
	}
	return id
}

// presenceChanged revisits the links of a vertex that was declared or withdrawn.
func (c *Catalog) presenceChanged(v *vertex) {
	for _, links := range [...][]*link{v.In(), v.Out()} {
		for _, l := range links {
			c.relink(l)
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
	c.dropInferences(v)
	e.uninferred = false
	for _, path := range c.reads[v] {
		for _, writer := range c.claims.writers(path) {
			c.link(writer, v).Value.byTo |= reads
			e.infersIn = true
		}
	}
	if e.spec == nil || !e.spec.Common.AutoEdges {
		return
	}
	var room [4]*vertex
	for how, need := range e.spec.Claims() {
		if how.Provides() {
			continue
		}
		why := needs
		if how == desired.Follows {
			if why = follows; need.Class == core.RepoClass {
				why = draws
			}
		}
		for _, supplier := range c.claims.suppliers(room[:0], v, need) {
			switch supplied := supplier.Value.spec; {
			case !supplied.Common.AutoEdges:
			case !supplied.Relations.Absent:
				c.link(supplier, v).Value.byTo |= why
				e.infersIn = true
			case e.spec.Relations.Absent:
				c.link(v, supplier).Value.byFrom |= why
				e.infersOut = true
			}
		}
	}
}

func (c *Catalog) dropInferences(v *vertex) {
	drop := func(l *link, inferred *ground) {
		if *inferred != 0 {
			*inferred = 0
			c.relink(l)
		}
	}
	if v.Value.infersIn {
		for _, l := range v.In() {
			drop(l, &l.Value.byTo)
		}
	}
	if v.Value.infersOut {
		for _, l := range v.Out() {
			drop(l, &l.Value.byFrom)
		}
	}
	v.Value.infersIn, v.Value.infersOut = false, false
}

// ground is a set of grounds for inferring a link.
type ground uint8

const (
	needs ground = 1 << iota
	// follows is a need that gives way to a cycle.
	follows
	// draws is like follows, from a package to a repository.
	draws
	// reads is a read of a managed path.
	reads
)

func (r *reasons) grounds() ground { return r.byTo | r.byFrom }

func (r *reasons) isStated() bool { return r.contained > 0 || len(r.stated()) > 0 }

// isFirm reports whether anything calls for the link that does not give way to a cycle.
func (r *reasons) isFirm() bool { return r.isStated() || r.grounds()&^(follows|draws) != 0 }

func (r *reasons) none() bool { return !r.isStated() && r.grounds() == 0 }

// isWanted reports whether the program calls for the link, cycles aside.
func isWanted(l *link) bool { return l.From.Value.declared && l.To.Value.declared && !l.Value.none() }

// wanted gives the link as the engine should have it.
func (r *reasons) wanted() desired.Link {
	link := desired.Link{Inferred: !r.isStated(), ReadsOnly: r.grounds() == 0 && r.contained == 0, Refresh: r.member && r.contained > 0}
	link.FromRepo = link.Inferred && r.byTo == draws && r.byFrom == 0
	for _, why := range r.stated() {
		link.ReadsOnly = link.ReadsOnly && why.edge.Reads
		link.Refresh = link.Refresh || why.edge.Refresh
	}
	return link
}

// explain says where a link comes from.
func explain(l *link) diag.Note {
	order := describe(l.From.Key) + " comes before " + describe(l.To.Key)
	later := l.To.Value.declarations[0].span()
	switch stated := l.Value.stated(); {
	case len(stated) > 0:
		first := slices.MinFunc(stated, func(a, b reason) int { return a.edge.Span.Compare(b.edge.Span) })
		return diag.Note{Span: first.edge.Span, Message: order}
	case l.Value.contained > 0:
		return diag.Note{Span: containedBy(l).span(), Message: order}
	case l.Value.grounds()&reads != 0:
		return diag.Note{Span: later, Message: order + ", which reads a path that it manages"}
	}
	return diag.Note{Span: later, Message: order + " (inferred)"}
}

// containedBy finds a declaration behind a link that a component calls for.
func containedBy(l *link) *statement {
	for _, s := range l.To.Value.declarations {
		if within := s.header().Within; within != nil && within.ID == l.From.Key {
			return s
		}
	}
	for _, s := range l.From.Value.declarations {
		if within := s.header().Within; within != nil && desired.EndOf(within.ID) == l.To.Key {
			return s
		}
	}
	return l.From.Value.declarations[0]
}

func describe(id resource.ID) string {
	if instance, isEnd := desired.Instance(id); isEnd {
		return "the end of " + instance.String()
	}
	return id.String()
}
