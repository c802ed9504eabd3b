package collect

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"sync"

	"tend/internal/model/confine"
	"tend/internal/model/decl"
	"tend/internal/model/fleet"
	"tend/internal/model/schema"
	"tend/internal/model/value"
	"tend/resource"
)

// collector is one instance of a collect statement.
type collector struct {
	set  *Set
	kind *schema.Kind
	*decl.Collector
	edges  []decl.Edge
	policy confine.Policy
	// fault is what is wrong with the collector's own fields.
	fault *value.Unknown

	// body encloses all that is collected, and holds while that is unknown.
	body slot
	// current is set while the slots of the names answer to the present declaration.
	current bool

	follower                fleet.Follower
	stopWatch               func()
	topicKnown, rosterKnown bool
	names                   map[string]*name
	nodes                   map[string]*node

	mu sync.Mutex
	// changedNodes has those of which the roster has news.
	changedNodes map[string]bool
}

// name is all that is exported under one name.
type name struct {
	slot
	offers map[string]*offer
}

// node is an exporter.
type node struct {
	offers map[string]*offer
	// trusted is set if it has the labels that the collector asks for.
	trusted bool
}

// slot is a site, with what it last declared.
type slot struct {
	site      *decl.Site
	statement *decl.Statement
}

func (s *slot) put(changes []decl.Change, statement *decl.Statement) []decl.Change {
	if s.statement.Equal(statement) {
		return changes
	}
	s.statement = statement
	return append(changes, decl.Change{Site: s.site, Statement: statement})
}

func (s *Set) newCollector(site *decl.Site, kind string) *collector {
	c := &collector{
		set: s, kind: s.Kinds.Kind(kind), body: slot{site: &decl.Site{Parent: site, Key: "collected"}},
		names: map[string]*name{}, nodes: map[string]*node{}, changedNodes: map[string]bool{},
	}
	if s.Board != nil {
		c.follower = s.Board.Follow(fleet.Topic{Class: fleet.Exports, Subject: kind}, c.wake)
	}
	return c
}

func (c *collector) wake() {
	c.set.mark(c)
	c.set.Wake()
}

func (c *collector) declare(ctx context.Context, statement *decl.Statement) {
	c.Collector, c.edges, c.current = statement.Collector, statement.Edges, false
	c.policy, c.fault = confine.NewPolicy(c.kind, c.Allow), c.checkCommon()
	if c.follower == nil {
		return
	}
	if len(c.Labels) > 0 && c.stopWatch == nil {
		c.stopWatch = c.set.Roster.Watch(c.nodeChanged)
		if c.set.Patient {
			c.set.Roster.Await(ctx)
		}
	}
	if c.set.Patient && !c.topicKnown {
		c.follower.Await(ctx)
	}
}

func (c *collector) nodeChanged(name string) {
	c.mu.Lock()
	c.changedNodes[name] = true
	c.mu.Unlock()
	c.wake()
}

func (c *collector) close() {
	if c.follower != nil {
		c.follower.Close()
	}
	if c.stopWatch != nil {
		c.stopWatch()
	}
}

func (c *collector) step(changes []decl.Change) []decl.Change {
	changed := map[string]bool{}
	if c.follower != nil {
		var notices []fleet.Notice
		notices, c.topicKnown = c.follower.Take()
		for _, notice := range notices {
			changes = c.takeIn(changes, notice, changed)
		}
	}
	if cause := c.holdCause(); cause != nil {
		return c.hold(changes, cause)
	}
	changes = c.body.put(changes, nil)
	c.reviewNodes(changed)
	for _, key := range slices.Sorted(maps.Keys(changed)) {
		changes = c.settle(changes, key)
	}
	c.current = true
	return changes
}

// takeIn notes a notice, and in changed its name.
func (c *collector) takeIn(changes []decl.Change, notice fleet.Notice, changed map[string]bool) []decl.Change {
	named, exporter := c.names[notice.Name], c.nodes[notice.Node]
	if named == nil {
		named = &name{slot: slot{site: &decl.Site{Parent: c.body.site, Key: notice.Name}}, offers: map[string]*offer{}}
		c.names[notice.Name] = named
	}
	changed[notice.Name] = true
	o := named.offers[notice.Node]
	switch {
	case notice.Body == nil && o != nil:
		delete(named.offers, notice.Node)
		if delete(exporter.offers, notice.Name); len(exporter.offers) == 0 {
			delete(c.nodes, notice.Node)
		}
		return o.refusal.put(changes, nil)
	case notice.Body == nil:
	case o == nil:
		if exporter == nil {
			exporter = &node{offers: map[string]*offer{}, trusted: c.trusts(notice.Node)}
			c.nodes[notice.Node] = exporter
		}
		o = &offer{Notice: notice, refusal: slot{site: &decl.Site{Parent: named.site, Key: notice.Node}}}
		named.offers[notice.Node], exporter.offers[notice.Name] = o, o
	case !bytes.Equal(o.Body, notice.Body):
		o.Body, o.verdict = notice.Body, nil
	}
	return changes
}

// holdCause is nil once the collector knows all that it needs.
func (c *collector) holdCause() *value.Unknown {
	if c.stopWatch != nil && !c.rosterKnown {
		_, c.rosterKnown = c.set.Roster.Members()
	}
	var awaited string
	switch {
	case c.fault != nil:
		return c.fault
	case !c.topicKnown:
		awaited = "exports"
	case len(c.Labels) > 0 && !c.rosterKnown:
		awaited = "members"
	default:
		return nil
	}
	wanted := resource.ID{Kind: c.Kind, Name: c.Pattern}
	cause := value.Unknownf(value.Pending, "waiting for the cluster's %s, to collect %s", awaited, wanted)
	if c.set.Patient {
		cause = value.Unknownf(value.Unavailable, "cannot collect %s: the cluster cannot be reached, and this node has never read its %s", wanted, awaited)
	}
	cause.Span, cause.External = c.Span, true
	return cause
}

// hold leaves it to the catalog to keep what was collected, as it does for an if.
func (c *collector) hold(changes []decl.Change, cause *value.Unknown) []decl.Change {
	if c.current = false; c.body.statement == nil {
		changes = c.withdrawAll(changes)
	}
	kind, pattern := c.Kind, c.Pattern
	return c.body.put(changes, &decl.Statement{Live: true, Hold: &decl.Hold{
		Cause: cause, MayDeclare: func(id resource.ID) bool { return id.Kind == kind && confine.Matches(pattern, id.Name) },
	}})
}

func (c *collector) withdrawAll(changes []decl.Change) []decl.Change {
	for _, named := range c.names {
		changes = named.put(changes, nil)
		for _, o := range named.offers {
			changes = o.refusal.put(changes, nil)
		}
	}
	return c.body.put(changes, nil)
}

// reviewNodes adds to changed the names that the roster's news, or a new declaration, bear on.
func (c *collector) reviewNodes(changed map[string]bool) {
	c.mu.Lock()
	review := c.changedNodes
	c.changedNodes = map[string]bool{}
	c.mu.Unlock()
	if !c.current {
		for key := range c.names {
			changed[key] = true
		}
		for key := range c.nodes {
			review[key] = true
		}
	}
	for key := range review {
		exporter := c.nodes[key]
		if exporter == nil {
			continue
		}
		if trusted := c.trusts(key); trusted != exporter.trusted || !c.current {
			exporter.trusted = trusted
			for _, o := range exporter.offers {
				changed[o.Name], o.verdict = true, nil
			}
		}
	}
}

func (c *collector) trusts(name string) bool {
	if len(c.Labels) == 0 {
		return true
	}
	member, _ := c.set.Roster.Member(name)
	for key, want := range c.Labels {
		if got, has := member.Labels[key]; !has || got != want {
			return false
		}
	}
	return true
}
