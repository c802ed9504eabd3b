package graph

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/graph/topo"
)

type (
	testGraph = Graph[int, int, int]
	testEdge  = Edge[int, int, int]
)

func everyEdge(*testEdge) bool { return true }

func randomGraph(random *rand.Rand) *testGraph {
	g := &testGraph{}
	for range 30 {
		from, _ := g.Add(random.IntN(12))
		to, _ := g.Add(random.IntN(12))
		from.Value = random.IntN(2)
		edge, _ := g.Link(from, to)
		edge.Value = random.IntN(2)
		switch random.IntN(6) {
		case 0:
			g.Remove(from)
		case 1, 2:
			g.Unlink(edge)
		}
	}
	return g
}

func contents(t *testing.T, g *testGraph) map[string]int {
	t.Helper()
	all := map[string]int{}
	for _, node := range g.Nodes() {
		all[fmt.Sprint(node.Key)] = node.Value
		for _, edge := range node.Out() {
			all[fmt.Sprint(node.Key, "->", edge.To.Key)] = edge.Value
			if !slices.Contains(edge.To.In(), edge) {
				t.Fatalf("edge %d->%d is missing at its end", node.Key, edge.To.Key)
			}
		}
	}
	return all
}

func TestApplyingADiffGivesTheOtherGraph(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		before, after := randomGraph(random), randomGraph(random)
		before.Apply(diff(before, after))
		if got, want := contents(t, before), contents(t, after); !maps.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
		if again := diff(before, after); !again.IsEmpty() {
			t.Fatalf("equal graphs differ by %+v", again)
		}
	}
}

func TestTanglesAreExactlyTheNodesOnCycles(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 500 {
		g := randomGraph(random)
		tangled := slices.Concat(g.Tangles(g.Nodes(), everyEdge)...)
		for _, node := range g.Nodes() {
			want := slices.ContainsFunc(node.Out(), func(edge *testEdge) bool {
				return topo.PathExistsIn(g.Directed(), edge.To, node)
			})
			if slices.Contains(tangled, node) != want || slices.Contains(slices.Collect(node.Ancestors()), node) != want {
				t.Fatalf("node %d of %v: want on a cycle = %v", node.Key, contents(t, g), want)
			}
			if path := node.Cycle(everyEdge); (path != nil) != want || !isRoundTrip(path, node) {
				t.Fatalf("node %d of %v: wrong cycle %v", node.Key, contents(t, g), path)
			}
		}
		if sortable := len(g.Sorted()) == len(g.Nodes()); sortable != (len(tangled) == 0) {
			t.Fatalf("%v: sortable = %v, with %d nodes on cycles", contents(t, g), sortable, len(tangled))
		}
	}
}

func isRoundTrip(path []*testEdge, start *Node[int, int, int]) bool {
	at := start
	for _, edge := range path {
		if edge.From != at {
			return false
		}
		at = edge.To
	}
	return at == start
}

// diff gives the delta that turns before into after.
func diff[K, N, E comparable](before, after *Graph[K, N, E]) Delta[K, N, E] {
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

func (e *Edge[K, N, E]) link() Link[K, E] { return Link[K, E]{e.From.Key, e.To.Key, e.Value} }
