package catalog

import (
	"cmp"
	"slices"

	"tend/engine/resource"
	"tend/graph"
	"tend/internal/desired"
	"tend/internal/value"
)

// Commit publishes the net effect of the calls of Apply since the last Commit.
// The first gives the difference from the previous catalog, which it leaves as it was.
func (c *Catalog) Commit() desired.Delta {
	for _, v := range c.uninferred {
		c.infer(v)
	}
	c.uninferred = nil
	c.cutCycles()
	c.reviewReferences()
	c.reviewWaits()
	c.holdComponents()
	c.consultWarden()

	var delta desired.Delta
	delta.Put = slices.Grow(delta.Put, len(c.touched))
	for _, v := range c.touched {
		c.publishNode(v, &delta)
	}
	for _, l := range c.relinked {
		c.publishLink(l, &delta)
	}
	c.published.Apply(delta)
	c.forgetUnmentioned()
	c.commitRetention()

	if c.previous != nil {
		delta = graph.Diff(&c.previous.published, &c.published)
		c.previous = nil
	}
	return delta
}

// reviewReferences leaves in dangling just the statements that refer to something undeclared.
func (c *Catalog) reviewReferences() {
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
			if outer := c.statements[site]; outer != nil && outer.Resource != nil && outer.Resource.Component {
				end := c.vertex(desired.EndOf(outer.Resource.ID))
				c.unfinished[end] = s.Hold.Cause
				c.touch(end)
				break
			}
		}
	}
}

func (c *Catalog) publishNode(v *vertex, delta *desired.Delta) {
	old := c.published.Node(v.Key)
	if !v.Value.declared {
		delete(c.troubled, v)
		if old != nil {
			delta.Removed = append(delta.Removed, v.Key)
		}
		return
	}
	node := c.vetoed(v, c.judge(v))
	if old != nil && old.Value.Hold.Equal(node.Hold) {
		node.Hold = old.Value.Hold
	}
	if old == nil || old.Value != node {
		delta.Put = append(delta.Put, graph.Keyed[resource.ID, desired.Node]{Key: v.Key, Value: node})
	}
}

// judge decides what the engine is told of a declared vertex.
func (c *Catalog) judge(v *vertex) desired.Node {
	e := &v.Value
	e.faults = slices.Concat(e.invalid, c.conflicts(v))
	if e.cycle != nil {
		e.faults = append(e.faults, *e.cycle)
	}
	if len(e.faults) > 0 {
		c.troubled[v] = struct{}{}
	} else {
		delete(c.troubled, v)
	}
	node := desired.Node{Spec: e.spec, Hold: c.holdOn(v), Collected: e.collected}
	if node.Hold != nil && e.spec != nil {
		node.Spec = c.fallback(v.Key, e.spec.Kind, e.collected)
	}
	c.claims.above(v, func(owner provider) { node.Purgeable = node.Purgeable || owner.relations().Purges })
	return node
}

func (c *Catalog) holdOn(v *vertex) *value.Unknown {
	e := &v.Value
	if len(e.faults) > 0 {
		return &value.Unknown{Reason: value.Invalid, Diagnostic: e.faults[0]}
	}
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

func (c *Catalog) publishedLink(l *link) *graph.Edge[resource.ID, desired.Node, desired.Link] {
	return c.published.Edge(c.published.Node(l.From.Key), c.published.Node(l.To.Key))
}

func (c *Catalog) publishLink(l *link, delta *desired.Delta) {
	old := c.publishedLink(l)
	fresh := graph.Link[resource.ID, desired.Link]{From: l.From.Key, To: l.To.Key, Value: l.Value.published()}
	switch kept := isKept(l); {
	case kept && (old == nil || old.Value != fresh.Value):
		delta.Linked = append(delta.Linked, fresh)
	case !kept && old != nil:
		delta.Unlinked = append(delta.Unlinked, fresh)
	}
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
	c.relinked, c.touched = nil, nil
}
