package graph

// Delta turns one graph into another. Apply its parts in the order of its fields.
type Delta[K comparable, N, E any] struct {
	// Unlinked may leave out the edges of removed nodes.
	Unlinked []Link[K, E]
	Removed  []K
	// Put lists the nodes that are new or have a new value.
	Put []Keyed[K, N]
	// Linked lists the edges that are new or have a new value.
	Linked []Link[K, E]
}

// Keyed is a node's key and value.
type Keyed[K comparable, N any] struct {
	Key   K
	Value N
}

// Link is an edge's ends and value.
type Link[K comparable, E any] struct {
	From, To K
	Value    E
}

// IsEmpty reports whether the delta changes nothing.
func (d *Delta[K, N, E]) IsEmpty() bool {
	return len(d.Unlinked)+len(d.Removed)+len(d.Put)+len(d.Linked) == 0
}

// Diff gives the delta that turns before into after.
func Diff[K, N, E comparable](before, after *Graph[K, N, E]) Delta[K, N, E] {
	var delta Delta[K, N, E]
	// Each node's twin in the other graph, so that edges need no lookups by key.
	inBefore := make([]*Node[K, N, E], len(after.nodes))
	inAfter := make([]*Node[K, N, E], len(before.nodes))
	for i, node := range after.nodes {
		twin := before.Node(node.Key)
		if twin != nil {
			inBefore[i], inAfter[twin.index] = twin, node
		}
		if twin == nil || twin.Value != node.Value {
			delta.Put = append(delta.Put, Keyed[K, N]{node.Key, node.Value})
		}
	}
	for i, node := range after.nodes {
		for _, edge := range node.Out() {
			if twin := before.Edge(inBefore[i], inBefore[edge.To.index]); twin == nil || twin.Value != edge.Value {
				delta.Linked = append(delta.Linked, edge.link())
			}
		}
	}
	for i, node := range before.nodes {
		if inAfter[i] == nil {
			delta.Removed = append(delta.Removed, node.Key)
			continue
		}
		for _, edge := range node.Out() {
			if to := inAfter[edge.To.index]; to != nil && after.Edge(inAfter[i], to) == nil {
				delta.Unlinked = append(delta.Unlinked, edge.link())
			}
		}
	}
	return delta
}

// Apply changes the graph as the delta says.
func (g *Graph[K, N, E]) Apply(delta Delta[K, N, E]) {
	for _, link := range delta.Unlinked {
		if edge := g.Edge(g.Node(link.From), g.Node(link.To)); edge != nil {
			g.Unlink(edge)
		}
	}
	for _, key := range delta.Removed {
		g.Remove(g.Node(key))
	}
	g.Expect(len(delta.Put))
	for _, put := range delta.Put {
		node, _ := g.Add(put.Key)
		node.Value = put.Value
	}
	for _, link := range delta.Linked {
		edge, _ := g.Link(g.Node(link.From), g.Node(link.To))
		edge.Value = link.Value
	}
}

func (e *Edge[K, N, E]) link() Link[K, E] { return Link[K, E]{e.From.Key, e.To.Key, e.Value} }
