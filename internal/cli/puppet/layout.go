package puppet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"tend/internal/model/schema"
)

// The components that stand for anchors, untranslated resources, and files that need only be present.
const anchorKind, gapKind, presentKind = "anchor", "untranslated", "present_file"

// component is the containers that one definition serves. Their bodies differ only in values.
type component struct {
	name      string
	instances []*node
	// parameters are written as in the definition.
	parameters []string
	body       string
}

// layout says which statements go where.
type layout struct {
	*model
	kinds *schema.Set
	top   []*node
	// bodies holds the statements of each container that is written.
	bodies map[*node][]*node
	// homes holds the body in which a node has its fields. Any other only mentions it.
	homes map[*node]*node
	// components come after those that they instantiate.
	components  []*component
	componentOf map[*node]*component
	shapes      map[string]*component
	names       map[string]bool
}

func newLayout(m *model, kinds *schema.Set) *layout {
	l := &layout{
		model: m, kinds: kinds, bodies: map[*node][]*node{}, homes: map[*node]*node{},
		componentOf: map[*node]*component{}, shapes: map[string]*component{}, names: map[string]bool{},
	}
	for _, n := range slices.Concat(m.nodes, m.steps) {
		switch {
		case n.role == anchor && n.isWritten():
			m.claim(n, anchorKind, n.Title)
		case n.role == untranslated && n.isWritten():
			m.claim(n, gapKind, n.String())
		case n.role == translated && n.onlyPresent:
			n.id.Kind = presentKind
		}
	}
	for _, n := range m.nodes {
		if len(n.parents) == 0 {
			l.top = append(l.top, l.statements(n, nil)...)
		}
	}
	slices.SortStableFunc(l.top, func(a, b *node) int { return cmp.Compare(a.index, b.index) })
	for _, c := range l.components {
		l.name(c)
	}
	return l
}

// isWritten reports whether a node other than a container needs a statement.
func (n *node) isWritten() bool { return n.role == translated || n.related || n.relays }

// isImplicit reports whether a container is one that every catalog has, and nothing refers to.
func (n *node) isImplicit() bool {
	return n.role == container && !n.related && (n.is("node") || (n.is("stage") || n.is("class")) && strings.EqualFold(n.Title, "main"))
}

// statements gives what stands for a node in the body of within, which is nil at the top.
func (l *layout) statements(n, within *node) []*node {
	if n.isImplicit() {
		return l.contents(n, within)
	}
	if _, placed := l.homes[n]; !placed {
		l.homes[n] = within
		if n.role == container {
			if l.bodies[n] = l.contents(n, n); len(l.bodies[n]) > 0 || n.related {
				l.classify(n)
			}
		}
	}
	if n.role == container && l.componentOf[n] == nil || n.role == anchor && !n.isWritten() {
		return nil
	}
	return []*node{n}
}

func (l *layout) contents(parent, within *node) (statements []*node) {
	children := slices.SortedFunc(slices.Values(parent.children), func(a, b *node) int { return cmp.Compare(a.index, b.index) })
	for _, child := range children {
		// A class is an edge of its stage even when another class of that stage contains it.
		isContained := func(other *node) bool { return other != parent && other.isWithin(parent) }
		if !parent.is("stage") || !slices.ContainsFunc(child.parents, isContained) {
			statements = append(statements, l.statements(child, within)...)
		}
	}
	return statements
}

func (n *node) isWithin(outer *node) bool {
	return n == outer || slices.ContainsFunc(n.parents, func(parent *node) bool { return parent.isWithin(outer) })
}

// classify gives a container the component of its shape. Only the instances of a defined type can share one.
func (l *layout) classify(n *node) {
	var shape strings.Builder
	shape.WriteString(n.Type)
	if n.isSingular() || len(n.parents) > 1 {
		shape.WriteString(n.String())
	}
	for _, s := range l.bodies[n] {
		fmt.Fprintf(&shape, "\n%s %p %q", s.id.Kind, l.componentOf[s], s.comments())
		if len(s.parents) > 1 {
			shape.WriteString(n.String())
		}
		for _, f := range s.allFields() {
			shape.WriteString(" " + f.name)
		}
	}
	c := l.shapes[shape.String()]
	if c == nil {
		c = &component{}
		l.shapes[shape.String()], l.components = c, append(l.components, c)
	}
	c.instances, l.componentOf[n] = append(c.instances, n), c
}

func (n *node) isSingular() bool { return n.is("class") || n.is("stage") || n.is("node") }

func (l *layout) name(c *component) {
	first := c.instances[0]
	name := slug(first.Type, "_")
	if first.is("class") {
		name = slug(first.Title, "_")
	} else if first.isSingular() || l.names[name] && len(c.instances) == 1 {
		name = slug(first.Type+" "+first.Title, "_")
	}
	if name == "" || name[0] <= '9' || isReserved(name) || l.kinds.Kind(name) != nil {
		name = "puppet_" + name
	}
	c.name = unique(name, "_", func(name string) bool { return l.names[name] })
	l.names[c.name] = true
	for _, n := range c.instances {
		if n.is("class") {
			l.claim(n, c.name, strings.ToLower(n.Title))
		} else {
			l.claim(n, c.name, n.Title)
		}
	}
}

func isReserved(name string) bool {
	const words = "and as assert collect common component else export false fn for if import in let not null or output plugin share std test true type"
	return name == anchorKind || name == gapKind || name == presentKind || slices.Contains(strings.Fields(words), name)
}

// ownFields gives the fields of a statement but its edges.
func (n *node) ownFields() []field {
	fields := slices.Clone(n.fields)
	if n.noInference && n.role == translated {
		fields = append(fields, field{"auto_edges", boolean(false)})
	}
	if n.relays {
		fields = append(fields, field{"relays", boolean(true)})
	}
	return fields
}

// allFields puts long text last, since what follows it is overlooked.
func (n *node) allFields() []field {
	var fields, long []field
	for _, f := range n.ownFields() {
		if f.name == "content" || f.name == "stdin" {
			long = append(long, f)
		} else {
			fields = append(fields, f)
		}
	}
	for _, r := range relations() {
		var others []*node
		for _, l := range n.links {
			if l.relation == r {
				others = append(others, l.other)
			}
		}
		if len(others) > 0 {
			fields = append(fields, field{r.field, refs(others)})
		}
	}
	return append(fields, long...)
}

// comments gives the lines above a statement.
func (n *node) comments() (lines []string) {
	if place := n.place(); place != "" {
		lines = append(lines, place)
	}
	if n.role == untranslated {
		lines = append(lines, "NOT TRANSLATED: "+n.String()+": "+n.notes[0])
		for _, parameter := range slices.Sorted(maps.Keys(n.Parameters)) {
			if !slices.ContainsFunc(relations(), func(r relation) bool { return r.parameter == parameter }) {
				lines = append(lines, "  "+parameter+" => "+n.show(parameter))
			}
		}
		return lines
	}
	if n.repeats != nil {
		lines = append(lines, "Puppet acts on a refresh after the ordinary run.")
	}
	for _, note := range n.notes {
		lines = append(lines, "NOTE: "+note)
	}
	return lines
}
