package graph

import (
	gonum "gonum.org/v1/gonum/graph"
	"gonum.org/v1/gonum/graph/iterator"
)

// ID makes a Node a gonum node. It is valid until a node is removed.
func (n *Node[K, N, E]) ID() int64 { return int64(n.index) }

// Directed gives the graph as gonum's algorithms want it. It is valid until the graph changes.
func (g *Graph[K, N, E]) Directed() gonum.Directed {
	return view[K, N, E]{g, g.nodes, func(*Edge[K, N, E]) bool { return true }}
}

// view is some nodes of a graph, and the edges between them that follow accepts.
type view[K comparable, N, E any] struct {
	graph  *Graph[K, N, E]
	nodes  []*Node[K, N, E]
	follow func(*Edge[K, N, E]) bool
}

func (v view[K, N, E]) node(id int64) *Node[K, N, E] {
	if id < 0 || id >= int64(len(v.graph.nodes)) {
		return nil
	}
	return v.graph.nodes[id]
}

func (v view[K, N, E]) Node(id int64) gonum.Node {
	if node := v.node(id); node != nil {
		return node
	}
	return nil
}

func (v view[K, N, E]) Nodes() gonum.Nodes {
	nodes := make([]gonum.Node, len(v.nodes))
	for i, node := range v.nodes {
		nodes[i] = node
	}
	return iterator.NewOrderedNodes(nodes)
}

func (v view[K, N, E]) From(id int64) gonum.Nodes { return v.neighbours(id, (*Node[K, N, E]).Out) }

func (v view[K, N, E]) To(id int64) gonum.Nodes { return v.neighbours(id, (*Node[K, N, E]).In) }

func (v view[K, N, E]) neighbours(id int64, edges func(*Node[K, N, E]) []*Edge[K, N, E]) gonum.Nodes {
	node := v.node(id)
	if node == nil {
		return gonum.Empty
	}
	var nodes []gonum.Node
	for _, edge := range edges(node) {
		switch {
		case !v.follow(edge):
		case edge.From == node:
			nodes = append(nodes, edge.To)
		default:
			nodes = append(nodes, edge.From)
		}
	}
	return iterator.NewOrderedNodes(nodes)
}

func (v view[K, N, E]) Edge(from, to int64) gonum.Edge {
	edge := v.graph.Edge(v.node(from), v.node(to))
	if edge == nil || !v.follow(edge) {
		return nil
	}
	return arc{edge.From, edge.To}
}

// arc is a gonum edge. That of gonum's package simple would link its matrices too, which add 2 MB to the binary.
type arc struct{ from, to gonum.Node }

func (a arc) From() gonum.Node         { return a.from }
func (a arc) To() gonum.Node           { return a.to }
func (a arc) ReversedEdge() gonum.Edge { return arc{a.to, a.from} }

func (v view[K, N, E]) HasEdgeFromTo(from, to int64) bool { return v.Edge(from, to) != nil }

func (v view[K, N, E]) HasEdgeBetween(a, b int64) bool {
	return v.HasEdgeFromTo(a, b) || v.HasEdgeFromTo(b, a)
}
