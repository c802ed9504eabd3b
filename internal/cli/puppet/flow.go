package puppet

import (
	"container/heap"
	"errors"
	"slices"
	"strings"
)

// point is the start or the end of a node.
type point int

func (n *node) start() point { return point(2 * n.index) }
func (n *node) end() point   { return n.start() + 1 }

// flow is the graph that Puppet walks, in which a container is a start and an end around its contents.
type flow struct {
	nodes   []*node
	in, out [][]point
	// rank is each point's place in the last sort, or 0 if a cycle kept it out.
	rank []int
	// seen holds the number of the last search that reached each point.
	seen     []int
	searches int
}

// containment gives the flow without any relationship.
func (m *model) containment() *flow {
	size := 2 * len(m.nodes)
	f := &flow{nodes: m.nodes, in: make([][]point, size), out: make([][]point, size), seen: make([]int, size)}
	for _, n := range m.nodes {
		f.join(n.start(), n.end())
		for _, parent := range n.parents {
			f.join(parent.start(), n.start())
			f.join(n.end(), parent.end())
		}
	}
	return f
}

func (m *model) flow() *flow {
	f := m.containment()
	for _, n := range m.nodes {
		for _, l := range n.links {
			f.order(l.ends(n))
		}
	}
	return f
}

func (f *flow) join(from, to point) {
	f.out[from], f.in[to] = append(f.out[from], to), append(f.in[to], from)
}

func (f *flow) order(from, to *node) { f.join(from.end(), to.start()) }

// sort gives the nodes as Puppet starts them: of those that are ready, the first in the catalog.
func (f *flow) sort() ([]*node, error) {
	f.rank = make([]int, len(f.in))
	waits, ready := make([]int, len(f.in)), &points{}
	for p, in := range f.in {
		if waits[p] = len(in); len(in) == 0 {
			heap.Push(ready, point(p))
		}
	}
	var sorted []*node
	for rank := 1; ready.Len() > 0; rank++ {
		p := (*ready)[0]
		heap.Pop(ready)
		if f.rank[p] = rank; p%2 == 0 {
			sorted = append(sorted, f.nodes[p/2])
		}
		for _, next := range f.out[p] {
			if waits[next]--; waits[next] == 0 {
				heap.Push(ready, next)
			}
		}
	}
	if stuck := slices.Index(f.rank, 0); stuck >= 0 {
		return nil, f.cycle(point(stuck))
	}
	return sorted, nil
}

// cycle walks back from a point that never became ready, until it meets its own trail.
func (f *flow) cycle(p point) error {
	const longest = 12
	var trail []*node
	visited := map[point]int{}
	for visited[p] == 0 {
		trail = append(trail, f.nodes[p/2])
		visited[p] = len(trail)
		p = f.in[p][slices.IndexFunc(f.in[p], func(earlier point) bool { return f.rank[earlier] == 0 })]
	}
	var names []string
	for _, n := range slices.Backward(trail[visited[p]-1:]) {
		names = append(names, printable(n.String()))
	}
	if names = slices.Compact(names); len(names) == 1 || names[0] != names[len(names)-1] {
		names = append(names, names[0])
	}
	if len(names) > longest {
		names = append(names[:longest], "…")
	}
	return errors.New("the catalog has a dependency cycle, so Puppet cannot apply it either: " + strings.Join(names, " -> "))
}

// searchBack marks what comes before a node, as far back as a rank, and in about so many steps at the most.
func (f *flow) searchBack(from *node, lowest, steps int) (reached func(*node) bool) {
	f.searches++
	for queue := []point{from.start()}; len(queue) > 0 && steps > 0; queue = queue[1:] {
		in := f.in[queue[0]]
		for _, p := range in[:min(len(in), steps)] {
			if f.rank[p] >= lowest && f.seen[p] != f.searches {
				f.seen[p], queue = f.searches, append(queue, p)
			}
		}
		steps -= len(in)
	}
	return func(n *node) bool { return f.seen[n.end()] == f.searches }
}

// points is a heap with the lowest on top.
type points []point

func (h *points) Len() int           { return len(*h) }
func (h *points) Less(i, j int) bool { return (*h)[i] < (*h)[j] }
func (h *points) Swap(i, j int)      { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }

func (h *points) Push(p any) {
	if p, ok := p.(point); ok {
		*h = append(*h, p)
	}
}

func (h *points) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}
