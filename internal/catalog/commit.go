package catalog

import (
	"cmp"
	"slices"

	"tend/internal/base/graph"
	"tend/internal/model/desired"
	"tend/internal/model/value"
	"tend/resource"
)

// Commit publishes the net effect of the calls of Apply since the last Commit.
// The first gives the difference from the previous catalog, which it leaves as it was.
func (c *Catalog) Commit() desired.Delta {
	for _, v := range c.uninferred {
		c.infer(v)
	}
	c.uninferred = nil
	var delta desired.Delta
	if c.previous != nil {
		c.succeed(&delta)
	} else {
		delta.Put, delta.Linked = slices.Grow(delta.Put, len(c.touched)), slices.Grow(delta.Linked, len(c.relinked))
	}
	c.cutCycles()
	c.reviewReferences()
	c.reviewWaits()
	c.holdComponents()
	c.consultWarden()

	for _, v := range c.touched {
		c.publishNode(v, &delta)
	}
	for _, l := range c.relinked {
		publishLink(l, &delta)
	}
	c.forgetUnmentioned()
	c.commitRetention()
	c.previous = nil
	return delta
}

// succeed marks the links that the engine has from the previous catalog, and notes what this one does not even mention.
func (c *Catalog) succeed(delta *desired.Delta) {
	twins := make([]*vertex, len(c.previous.mentioned.Nodes()))
	for i, old := range c.previous.mentioned.Nodes() {
		if !old.Value.published {
			continue
		}
		if twins[i] = c.mentioned.Node(old.Key); twins[i] == nil {
			delta.Removed = append(delta.Removed, old.Key)
		} else {
			c.touch(twins[i])
		}
	}
	for i, old := range c.previous.mentioned.Nodes() {
		for _, was := range old.Out() {
			from, to := twins[i], twins[was.To.Index()]
			if !was.Value.published || from == nil || to == nil {
				continue
			}
			if l := c.mentioned.Edge(from, to); l != nil {
				l.Value.link, l.Value.published = was.Value.link, true
			} else {
				delta.Unlinked = append(delta.Unlinked, graph.Link[resource.ID, desired.Link]{From: from.Key, To: to.Key, Value: was.Value.link})
			}
		}
	}
}

// Published gives what the engine has been told of a resource, as of the last Commit.
func (c *Catalog) Published(id resource.ID) (node desired.Node, found bool) {
	if v := c.mentioned.Node(id); v != nil {
		return v.Value.node, v.Value.published
	}
	return desired.Node{}, false
}

// Graph makes a copy of the desired graph as of the last Commit.
func (c *Catalog) Graph() *desired.Graph {
	g, vertices := &desired.Graph{}, c.mentioned.Nodes()
	g.Expect(len(vertices))
	copies := make([]*graph.Node[resource.ID, desired.Node, desired.Link], len(vertices))
	for i, v := range vertices {
		if v.Value.published {
			copies[i], _ = g.Add(v.Key)
			copies[i].Value = v.Value.node
		}
	}
	for i, v := range vertices {
		for _, l := range v.Out() {
			if l.Value.published {
				edge, _ := g.Link(copies[i], copies[l.To.Index()])
				edge.Value = l.Value.link
			}
		}
	}
	return g
}

// reviewReferences leaves in dangling just the statements that refer to something undeclared.
func (c *Catalog) reviewReferences() {
	for _, l := range c.relinked {
		loose := !l.From.Value.declared || !l.To.Value.declared
		for _, why := range l.Value.stated() {
			if _, dangled := c.dangling[why.statement]; dangled || loose && !why.statement.retained {
				c.dangling[why.statement] = struct{}{}
				c.touchDeclared(why.statement)
			}
		}
	}
	for s := range c.dangling {
		if !c.refersToUndeclared(s) {
			delete(c.dangling, s)
		} else if c.openChanged {
			c.touchDeclared(s)
		}
	}
}

// holdComponents holds the end of each component instance that may have more inside it than is known.
func (c *Catalog) holdComponents() {
	if !c.openChanged {
		return
	}
	c.openChanged = false
	for v := range c.unfinished {
		c.touch(v)
	}
	clear(c.unfinished)
	for s := range c.open {
		for site := s.site.Parent; site != nil; site = site.Parent {
			if outer := c.statements.Get(site); outer != nil && outer.isComponent() {
				end := c.vertex(desired.EndOf(outer.id()))
				c.unfinished[end] = s.Hold.Cause
				c.touch(end)
				break
			}
		}
	}
}

func (c *Catalog) publishNode(v *vertex, delta *desired.Delta) {
	e := &v.Value
	if !e.declared {
		if delete(c.faults, v); e.published {
			delta.Removed = append(delta.Removed, v.Key)
		}
		e.node, e.published = desired.Node{}, false
		return
	}
	node := c.vetoed(v, c.judge(v))
	if e.node.Hold.Equal(node.Hold) {
		node.Hold = e.node.Hold
	}
	if !e.published || e.node != node {
		delta.Put = append(delta.Put, graph.Keyed[resource.ID, desired.Node]{Key: v.Key, Value: node})
	}
	e.node, e.published = node, true
}

// judge decides what the engine is told of a declared vertex.
func (c *Catalog) judge(v *vertex) desired.Node {
	e := &v.Value
	faults := slices.Concat(c.invalid[v], c.conflicts(v))
	if cycle := c.cycles[v]; cycle != nil {
		faults = append(faults, *cycle)
	}
	node := desired.Node{Spec: e.spec, Collected: e.collected}
	if len(faults) > 0 {
		c.faults[v], node.Hold = faults, &value.Unknown{Reason: value.Invalid, Diagnostic: faults[0]}
	} else {
		delete(c.faults, v)
		node.Hold = c.holdOn(v)
	}
	if node.Hold != nil && e.spec != nil {
		node.Spec = c.fallback(v, e.spec.Kind)
	}
	c.claims.above(v, func(owner provider) { node.Purgeable = node.Purgeable || owner.relations().Purges })
	return node
}

// holdOn says why a vertex with no faults is held, or is nil.
func (c *Catalog) holdOn(v *vertex) *value.Unknown {
	e := &v.Value
	// A held component goes on enforcing what it last declared, so its start stays open.
	if _, isEnd := desired.Instance(v.Key); isEnd || e.spec != nil {
		if cause := e.hold(); cause != nil {
			return cause
		}
	}
	for _, s := range e.effective() {
		if _, dangles := c.dangling[s]; !dangles {
			continue
		}
		if missing := c.unresolved(s); missing != nil {
			return missing[0]
		}
	}
	return cmp.Or(c.waits[v], c.unfinished[v])
}

func publishLink(l *link, delta *desired.Delta) {
	r := &l.Value
	fresh, kept := graph.Link[resource.ID, desired.Link]{From: l.From.Key, To: l.To.Key, Value: r.wanted()}, isKept(l)
	switch {
	case kept && (!r.published || r.link != fresh.Value):
		delta.Linked = append(delta.Linked, fresh)
	case !kept && r.published:
		delta.Unlinked = append(delta.Unlinked, fresh)
	}
	r.link, r.published = fresh.Value, kept
}

// forgetUnmentioned empties the work lists, and drops what nothing declares or refers to any more.
func (c *Catalog) forgetUnmentioned() {
	for _, l := range c.relinked {
		if l.Value.queued = false; l.Value.none() {
			c.mentioned.Unlink(l)
			c.touch(l.From)
			c.touch(l.To)
		}
	}
	for _, v := range c.touched {
		if v.Value.touched = false; !v.Value.declared && len(v.In())+len(v.Out()) == 0 {
			c.mentioned.Remove(v)
		}
	}
	c.relinked, c.touched, c.enclosing = nil, nil, enclosing{}
}
