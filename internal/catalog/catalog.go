// Package catalog turns declarations into the desired graph. It merges
// duplicates, validates fields, infers edges, finds conflicts and cycles, and
// keeps what held statements last declared.
//
// Apply may be called several times while evaluation settles; Commit then
// publishes the net change. The work of both follows the size of the change.
package catalog

import (
	"slices"

	"tend/internal/base/graph"
	"tend/internal/base/keyed"
	"tend/internal/model/decl"
	"tend/internal/model/desired"
	"tend/internal/model/diag"
	"tend/internal/model/schema"
	"tend/internal/model/value"
	"tend/resource"
)

// Catalog holds the declarations of one evaluation. It is not safe for concurrent use.
type Catalog struct {
	kinds         *schema.Set
	defaultCommon *schema.Common
	// previous is the catalog that this one replaces, until the first Commit.
	previous *Catalog
	// decoded counts the specs that have been made, by this catalog and those before it.
	decoded int

	statements keyed.Set[*decl.Site, *statement]
	specs      desired.Maker
	folder
	retention
	awaiting
	guests
	policing

	// mentioned has a node for all that is declared or referred to, and may have cycles.
	// The desired graph is the part of it that is marked as published.
	mentioned graph.Graph[resource.ID, entry, reasons]
	claims    claimIndex
	// reads has the paths that resources were computed from.
	reads map[*vertex][]string
	// enclosing spares looking up the component instance that the last statement was in.
	enclosing enclosing

	// Work that is owed: by Apply, then by Commit.
	unmerged   []*vertex
	uninferred []*vertex
	touched    []*vertex
	relinked   []*link
	effects    Effects

	// dangling has the statements that refer to something undeclared.
	dangling map[*statement]struct{}
	// tangled lists the vertices on cycles, and cycles has the fault of those that a cycle holds.
	tangled []*vertex
	cycles  map[*vertex]*diag.Diagnostic
	// invalid has the faults of the declarations themselves; faults adds those with other resources.
	invalid, faults map[*vertex]diag.List
	// unfinished has the ends of the components that enclose an open hold.
	unfinished map[*vertex]*value.Unknown
}

type (
	vertex = graph.Node[resource.ID, entry, reasons]
	link   = graph.Edge[resource.ID, entry, reasons]
)

// entry is what is known of one ID. What is true of few is in the catalog's maps instead.
type entry struct {
	declarations []*statement
	// spec is what the declarations ask for, or the last good one if they cannot tell. Its claims are in the index.
	spec *desired.Spec
	// node is what the engine has, if published is set. Until the first Commit, that is from the previous catalog.
	node      desired.Node
	published bool
	// declared follows declarations once they have been merged.
	declared bool
	// collected follows them too, and is set if they are guests.
	collected bool
	// infersIn and infersOut are set if its needs or reads call for links to it, and from it.
	infersIn, infersOut bool

	unmerged, uninferred, touched bool
}

// first gives the first declaration of a declared entry.
func (e *entry) first() *decl.Resource { return e.declarations[0].Resource() }

// New makes an empty catalog. If it is to replace previous, its held resources keep their specs from there.
func New(kinds *schema.Set, previous *Catalog) *Catalog {
	c := &Catalog{
		kinds:         kinds,
		defaultCommon: new(schema.DefaultCommon()),
		previous:      previous,
		folder:        folder{plain: &decl.Statement{}, live: &decl.Statement{Live: true}},
		retention:     newRetention(),
		awaiting:      awaiting{early: map[*link]struct{}{}, waits: map[*vertex]*value.Unknown{}},
		guests:        guests{lodged: map[*statement]struct{}{}, turnedAway: map[*statement]*value.Unknown{}, asks: map[*statement]*desired.Spec{}},
		claims:        claimIndex{},
		reads:         map[*vertex][]string{},
		dangling:      map[*statement]struct{}{},
		cycles:        map[*vertex]*diag.Diagnostic{},
		invalid:       map[*vertex]diag.List{},
		faults:        map[*vertex]diag.List{},
		unfinished:    map[*vertex]*value.Unknown{},
	}
	if previous != nil {
		c.decoded = previous.decoded
	}
	return c
}

// Effects tells which answers of Standing, MayDeclare and Writers an Apply may have changed.
type Effects struct {
	Resources []resource.ID
	Paths     []string
	// Beneath is set if paths beneath those of Paths are affected too.
	Beneath bool
	// Open is set if the holds that may hide resources have changed.
	Open bool
}

// Apply takes in a step of evaluation.
func (c *Catalog) Apply(changes []decl.Change) (effects Effects) {
	if len(c.mentioned.Nodes()) == 0 && c.statements.Len() == 0 {
		c.expect(len(changes))
	}
	for _, change := range changes {
		if old := c.statements.Get(change.Site); old != nil {
			c.withdraw(old)
			c.supersede(old)
			c.statements.Delete(change.Site)
		}
		if change.Statement != nil {
			fresh := &statement{Statement: change.Statement, site: change.Site}
			c.statements.Put(fresh)
			c.enter(fresh)
			c.admit(fresh)
		}
	}
	c.reviewRetention()
	c.effects.Resources = make([]resource.ID, 0, len(c.unmerged))
	c.mergeOwn()
	c.reviewGuests()
	for _, v := range c.unmerged {
		if v.Value.unmerged {
			c.merge(v)
		}
		c.effects.Resources = append(c.effects.Resources, v.Key)
	}
	c.unmerged = nil
	effects, c.effects = c.effects, Effects{}
	return effects
}

// expect makes room in an empty catalog, which is quicker than growing.
func (c *Catalog) expect(statements int) {
	c.mentioned.Expect(statements)
	c.statements.Expect(statements)
	c.admitted, c.unmerged = make([]*statement, 0, statements), make([]*vertex, 0, statements)
	c.relinked, c.effects.Paths = slices.Grow(c.relinked, statements), make([]string, 0, statements)
	c.touched, c.uninferred = slices.Grow(c.touched, statements), make([]*vertex, 0, statements)
}

// count gives a statement its part in the graph.
func (c *Catalog) count(s *statement) {
	declared := c.declaredBy(s)
	for _, v := range declared {
		if v != nil {
			v.Value.declarations = append(v.Value.declarations, s)
			c.needMerge(v)
		}
	}
	c.eachEdge(s, (*reasons).state)
	c.contain(s, declared, +1)
}

// discount undoes count.
func (c *Catalog) discount(s *statement) {
	declared := c.declaredBy(s)
	for _, v := range declared {
		if v != nil {
			v.Value.declarations = without(v.Value.declarations, s)
			c.needMerge(v)
		}
	}
	c.eachEdge(s, (*reasons).retract)
	c.contain(s, declared, -1)
	delete(c.dangling, s)
}

// declaredBy gives a resource's vertex, or a component instance's start and end.
func (c *Catalog) declaredBy(s *statement) (vertices [2]*vertex) {
	if s.declares() {
		vertices[0] = c.vertex(s.id())
	}
	if s.isComponent() {
		vertices[1] = c.vertex(desired.EndOf(s.id()))
	}
	return vertices
}

func (c *Catalog) vertex(id resource.ID) *vertex {
	var twin *vertex
	if c.previous != nil {
		if twin = c.previous.mentioned.Node(id); twin != nil {
			// The engine has the earlier copy of the name, so this one can go.
			id = twin.Key
		}
	}
	v, added := c.mentioned.Add(id)
	if added && twin != nil {
		v.Value.node, v.Value.published = twin.Value.node, twin.Value.published
	}
	return v
}

func (c *Catalog) needMerge(v *vertex) { enqueue(&c.unmerged, v, &v.Value.unmerged) }

func (c *Catalog) needInference(v *vertex) {
	enqueue(&c.uninferred, v, &v.Value.uninferred)
	c.touch(v)
}

func (c *Catalog) touch(v *vertex) { enqueue(&c.touched, v, &v.Value.touched) }

func (c *Catalog) relink(l *link) { enqueue(&c.relinked, l, &l.Value.queued) }

func enqueue[T any](queue *[]T, item T, queued *bool) {
	if !*queued {
		*queued = true
		*queue = append(*queue, item)
	}
}

// without removes one item, and does not keep the order.
func without[T comparable](items []T, item T) []T {
	for i := range items {
		if items[i] == item {
			var zero T
			last := len(items) - 1
			items[i], items[last] = items[last], zero
			return items[:last]
		}
	}
	return items
}

// Declares reports whether the program declares id.
func (c *Catalog) Declares(id resource.ID) bool {
	v := c.mentioned.Node(id)
	return v != nil && v.Value.declared
}

// Standing gives what the program asks of a resource as of the last Apply, or why that is unknown.
func (c *Catalog) Standing(id resource.ID) (*desired.Spec, *value.Unknown) {
	if v := c.mentioned.Node(id); v != nil {
		return v.Value.spec, v.Value.hold()
	}
	return nil, nil
}

// Held reports whether any statement is held, so that the graph may lack edges.
func (c *Catalog) Held() bool { return len(c.held) > 0 }

// Origin tells where id is first declared, and for a collected resource by which nodes. The span is zero if it is not.
func (c *Catalog) Origin(id resource.ID) (span diag.Span, exporter string) {
	if v := c.mentioned.Node(id); v != nil && v.Value.declared {
		return v.Value.declarations[0].span(), v.Value.declarations[0].exporter()
	}
	return diag.Span{}, ""
}

// Declaration gives the first declaration of id, without its fields, or nil.
func (c *Catalog) Declaration(id resource.ID) *decl.Resource {
	if v := c.mentioned.Node(id); v != nil && v.Value.declared {
		return v.Value.declarations[0].withoutFields()
	}
	return nil
}
