// Package graph is a directed graph with stable keys, made for small changes to large graphs.
//
// Adding or removing an edge takes constant time however many edges its ends
// have, and the same calls always give the same order of iteration.
package graph

import (
	"iter"

	"tend/internal/base/keyed"
)

// Graph holds a value of type N for each key K, and one of type E for each edge.
// The zero Graph is empty. It is not safe for concurrent use.
type Graph[K comparable, N, E any] struct {
	byKey keyed.Set[K, *Node[K, N, E]]
	nodes []*Node[K, N, E]
}

// Node is a vertex of a Graph.
type Node[K comparable, N, E any] struct {
	Key   K
	Value N

	index int
	in    []*Edge[K, N, E]
	// out is nil until it is needed, since most nodes lead nowhere.
	out *[]*Edge[K, N, E]
}

// IndexKey gives the node's Key.
func (n *Node[K, N, E]) IndexKey() K { return n.Key }

// Edge joins two nodes. There is at most one for each ordered pair.
type Edge[K comparable, N, E any] struct {
	From, To *Node[K, N, E]
	Value    E

	outIndex, inIndex int32
}

// Index gives the place of n among the Nodes. It is valid until the graph changes.
func (n *Node[K, N, E]) Index() int { return n.index }

// In lists the edges that end at n. It is valid until the graph changes.
func (n *Node[K, N, E]) In() []*Edge[K, N, E] { return n.in }

// Out lists the edges that start at n. It is valid until the graph changes.
func (n *Node[K, N, E]) Out() []*Edge[K, N, E] {
	if n.out == nil {
		return nil
	}
	return *n.out
}

// Nodes lists the nodes. It is valid until the graph changes.
func (g *Graph[K, N, E]) Nodes() []*Node[K, N, E] { return g.nodes }

// Node gives the node with that key, or nil.
func (g *Graph[K, N, E]) Node(key K) *Node[K, N, E] { return g.byKey.Get(key) }

// Expect makes room in an empty graph for this many nodes, which is quicker than growing to it.
func (g *Graph[K, N, E]) Expect(nodes int) {
	if len(g.nodes) == 0 {
		g.byKey.Expect(nodes)
		g.nodes = make([]*Node[K, N, E], 0, nodes)
	}
}

// Add gives the node with that key, adding it with a zero value if it is new.
func (g *Graph[K, N, E]) Add(key K) (node *Node[K, N, E], added bool) {
	if node = g.byKey.Get(key); node != nil {
		return node, false
	}
	node = &Node[K, N, E]{Key: key, index: len(g.nodes)}
	g.byKey.Put(node)
	g.nodes = append(g.nodes, node)
	return node, true
}

// Remove takes a node out, with its edges.
func (g *Graph[K, N, E]) Remove(node *Node[K, N, E]) {
	for len(node.Out()) > 0 {
		g.Unlink(node.Out()[len(node.Out())-1])
	}
	for len(node.in) > 0 {
		g.Unlink(node.in[len(node.in)-1])
	}
	g.nodes[len(g.nodes)-1].index = node.index
	g.nodes = swapOut(g.nodes, node.index)
	g.byKey.Delete(node.Key)
}

// Edge gives the edge between two nodes, or nil. Either node may be nil.
func (g *Graph[K, N, E]) Edge(from, to *Node[K, N, E]) *Edge[K, N, E] {
	if from == nil || to == nil {
		return nil
	}
	shorter := from.Out()
	if len(to.in) < len(shorter) {
		shorter = to.in
	}
	for _, edge := range shorter {
		if edge.From == from && edge.To == to {
			return edge
		}
	}
	return nil
}

// Link gives the edge between two nodes, adding it with a zero value if it is new.
func (g *Graph[K, N, E]) Link(from, to *Node[K, N, E]) (edge *Edge[K, N, E], added bool) {
	if edge = g.Edge(from, to); edge != nil {
		return edge, false
	}
	if from.out == nil {
		from.out = new([]*Edge[K, N, E])
	}
	edge = &Edge[K, N, E]{From: from, To: to, outIndex: int32(len(*from.out)), inIndex: int32(len(to.in))}
	*from.out = append(*from.out, edge)
	to.in = append(to.in, edge)
	return edge, true
}

// Unlink takes an edge out.
func (g *Graph[K, N, E]) Unlink(edge *Edge[K, N, E]) {
	from, to := edge.From, edge.To
	from.Out()[len(*from.out)-1].outIndex = edge.outIndex
	*from.out = swapOut(*from.out, int(edge.outIndex))
	to.in[len(to.in)-1].inIndex = edge.inIndex
	to.in = swapOut(to.in, int(edge.inIndex))
}

// Ancestors yields each node that has a path to n, nearest first.
func (n *Node[K, N, E]) Ancestors() iter.Seq[*Node[K, N, E]] {
	return func(yield func(*Node[K, N, E]) bool) {
		seen := map[*Node[K, N, E]]bool{}
		for queue := []*Node[K, N, E]{n}; len(queue) > 0; queue = queue[1:] {
			for _, edge := range queue[0].in {
				if seen[edge.From] {
					continue
				}
				if !yield(edge.From) {
					return
				}
				seen[edge.From] = true
				queue = append(queue, edge.From)
			}
		}
	}
}

// Sorted lists the nodes so that every edge points forward. It leaves out those in or after a cycle.
func (g *Graph[K, N, E]) Sorted() []*Node[K, N, E] {
	waiting := make([]int, len(g.nodes))
	sorted := make([]*Node[K, N, E], 0, len(g.nodes))
	for i, node := range g.nodes {
		if waiting[i] = len(node.in); waiting[i] == 0 {
			sorted = append(sorted, node)
		}
	}
	for i := 0; i < len(sorted); i++ {
		for _, edge := range sorted[i].Out() {
			if waiting[edge.To.index]--; waiting[edge.To.index] == 0 {
				sorted = append(sorted, edge.To)
			}
		}
	}
	return sorted
}

// swapOut removes an item by moving the last one into its place.
func swapOut[T any](items []*T, index int) []*T {
	last := len(items) - 1
	items[index], items[last] = items[last], nil
	return items[:last]
}
