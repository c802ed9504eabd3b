package graph

import (
	"slices"

	"gonum.org/v1/gonum/graph/topo"
)

// Tangles finds the groups of nodes that all have paths to one another, among
// those reachable from roots along the edges that follow accepts. A node with
// an edge to itself is such a group.
func (g *Graph[K, N, E]) Tangles(roots []*Node[K, N, E], follow func(*Edge[K, N, E]) bool) [][]*Node[K, N, E] {
	suspects, waiting := unsortable(roots, follow)
	if len(suspects) == 0 {
		return nil
	}
	among := func(edge *Edge[K, N, E]) bool { return waiting[edge.To] > 0 && waiting[edge.From] > 0 && follow(edge) }
	var tangles [][]*Node[K, N, E]
	for _, component := range topo.TarjanSCC(view[K, N, E]{g, suspects, among}) {
		members := make([]*Node[K, N, E], len(component))
		for i, member := range component {
			members[i] = g.nodes[member.ID()]
		}
		if loop := g.Edge(members[0], members[0]); len(members) > 1 || loop != nil && follow(loop) {
			tangles = append(tangles, members)
		}
	}
	return tangles
}

// unsortable runs a Kahn pass over what roots reach, and gives what is left: the
// nodes in or after a cycle. Most graphs have none, and so never pay for gonum.
func unsortable[K comparable, N, E any](roots []*Node[K, N, E], follow func(*Edge[K, N, E]) bool) ([]*Node[K, N, E], map[*Node[K, N, E]]int) {
	waiting := map[*Node[K, N, E]]int{}
	var reached []*Node[K, N, E]
	reach := func(node *Node[K, N, E], edges int) {
		// A node that leads nowhere is in no cycle, and most nodes are such leaves.
		if len(node.Out()) == 0 {
			return
		}
		count, seen := waiting[node]
		if waiting[node] = count + edges; !seen {
			reached = append(reached, node)
		}
	}
	for _, root := range roots {
		reach(root, 0)
	}
	for i := 0; i < len(reached); i++ {
		for _, edge := range reached[i].Out() {
			if follow(edge) {
				reach(edge.To, 1)
			}
		}
	}
	free := slices.DeleteFunc(slices.Clone(reached), func(node *Node[K, N, E]) bool { return waiting[node] > 0 })
	for i := 0; i < len(free); i++ {
		for _, edge := range free[i].Out() {
			if len(edge.To.Out()) == 0 || !follow(edge) {
				continue
			}
			if waiting[edge.To]--; waiting[edge.To] == 0 {
				free = append(free, edge.To)
			}
		}
	}
	return slices.DeleteFunc(reached, func(node *Node[K, N, E]) bool { return waiting[node] == 0 }), waiting
}

// Cycle gives a shortest path from n back to n along the edges that follow accepts, or nil.
func (n *Node[K, N, E]) Cycle(follow func(*Edge[K, N, E]) bool) []*Edge[K, N, E] {
	reachedBy := map[*Node[K, N, E]]*Edge[K, N, E]{}
	for queue := []*Node[K, N, E]{n}; len(queue) > 0 && reachedBy[n] == nil; queue = queue[1:] {
		for _, edge := range queue[0].Out() {
			if reachedBy[edge.To] == nil && follow(edge) {
				reachedBy[edge.To] = edge
				queue = append(queue, edge.To)
			}
		}
	}
	var path []*Edge[K, N, E]
	for edge := reachedBy[n]; edge != nil; edge = reachedBy[edge.From] {
		if path = append(path, edge); edge.From == n {
			break
		}
	}
	slices.Reverse(path)
	return path
}
