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
