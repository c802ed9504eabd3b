package puppet

import (
	"math"
	"slices"
	"strconv"
)

const (
	// longestSearch bounds the proof that an autorequire is needless. One that is not proved stays.
	longestSearch = 500
	// mostPairs is how many edges may join two groups before an anchor goes between them.
	mostPairs = 64
)

// step says that all of some resources come before all of some others.
type step struct{ from, to []*node }

// arrange drops the links that say nothing new, and gives the steps that keep the rest of Puppet's order.
func (m *model) arrange(inferred []edge, unordered bool) ([]step, error) {
	m.markRelays()
	puppets := m.flow()
	sorted, err := puppets.sort()
	if err != nil {
		return nil, err
	}
	inferred = m.reconcile(inferred, puppets.rank, unordered)
	if unordered {
		// The inferred edges that are left may go against Puppet's order.
		for _, e := range inferred {
			puppets.order(e.from, e.to)
		}
		if sorted, err = puppets.sort(); err != nil {
			return nil, err
		}
	}
	f := m.prune(inferred, sorted, puppets.rank)
	if unordered {
		return nil, nil
	}
	return m.sequence(f, sorted), nil
}

// reconcile turns tend's inference off where it goes against Puppet's order or, with no such order, makes a cycle.
func (m *model) reconcile(inferred []edge, rank []int, unordered bool) []edge {
	matters := func(edge) bool { return true }
	if unordered {
		both := m.flow()
		for _, e := range inferred {
			both.order(e.from, e.to)
		}
		_, _ = both.sort() // Its ranks tell what a cycle holds back.
		matters = func(e edge) bool { return both.rank[e.from.start()] == 0 }
	}
	isOff := func(e edge) bool { return e.from.noInference || e.to.noInference }
	for _, e := range inferred {
		if !isOff(e) && rank[e.from.start()] > rank[e.to.start()] && matters(e) {
			e.to.noInference = true
		}
	}
	return slices.DeleteFunc(inferred, isOff)
}

// prune drops the links that are repeated or inferred, and the autorequires that others imply. It gives the flow that is left.
func (m *model) prune(inferred []edge, sorted []*node, rank []int) *flow {
	f := m.containment()
	f.rank = rank
	ordered, refreshes := map[edge]bool{}, map[edge]bool{}
	for _, e := range inferred {
		ordered[e] = true
		f.order(e.from, e.to)
	}
	// drop goes over the links of one sort, and keeps those that are needed.
	drop := func(isOfSort func(link) bool, isNeedless func(edge, link) bool) {
		for _, n := range sorted {
			n.links = slices.DeleteFunc(n.links, func(l link) bool {
				from, to := l.ends(n)
				e := edge{from, to}
				if !isOfSort(l) || isNeedless(e, l) {
					return isOfSort(l)
				}
				ordered[e], refreshes[e] = true, l.refreshes
				f.order(from, to)
				return false
			})
		}
	}
	drop(func(l link) bool { return l.refreshes }, func(e edge, _ link) bool { return refreshes[e] })
	drop(func(l link) bool { return !l.refreshes && !l.automatic }, func(e edge, _ link) bool { return ordered[e] })
	drop(func(l link) bool { return l.automatic }, func(e edge, _ link) bool {
		return ordered[e] || f.searchBack(e.to, rank[e.from.end()], longestSearch)(e.from)
	})
	return f
}

// sequence joins each group of resources to the next, where nothing else does.
func (m *model) sequence(f *flow, sorted []*node) (steps []step) {
	groups := groupsOf(sorted)
	for i := 1; i < len(groups); i++ {
		s := f.missing(groups[i-1], groups[i])
		switch {
		case len(s.from) == 0:
		case len(s.from) > 1 && len(s.to) > 1 && len(s.from)*len(s.to) > mostPairs:
			between := &node{role: anchor, related: true, index: len(m.nodes)}
			between.Title = "step " + strconv.Itoa(i)
			m.steps = append(m.steps, between)
			steps = append(steps, step{s.from, []*node{between}}, step{[]*node{between}, s.to})
		default:
			steps = append(steps, s)
		}
	}
	return steps
}

// groupsOf splits Puppet's order into runs of resources whose order among themselves does not matter.
func groupsOf(sorted []*node) (groups [][]*node) {
	previous := ""
	for _, n := range sorted {
		if n.role != translated {
			continue
		}
		family := n.family()
		if family == "" || family != previous {
			groups = append(groups, nil)
		}
		groups[len(groups)-1], previous = append(groups[len(groups)-1], n), family
	}
	return groups
}

// family is shared by resources that affect one another only in ways that tend infers. It is empty for one that may affect anything.
func (n *node) family() string {
	switch _, validates := n.field("validate"); n.id.Kind {
	case "file", "dir", "symlink", "download", "cron":
		if !validates {
			return "files"
		}
	case "pkg":
		if state, _ := n.field("state"); state.text == "absent" || state.text == "purged" {
			return "removals"
		}
		return "installations"
	}
	return ""
}

// missing gives the step that it takes for all of one group to come before all of the next.
func (f *flow) missing(earlier, later []*node) (s step) {
	last := slices.DeleteFunc(slices.Clone(earlier), func(n *node) bool { return f.touches(f.out[n.end()], earlier) })
	lacking := make([]bool, len(last))
	for _, n := range later {
		if f.touches(f.in[n.start()], later) {
			continue
		}
		reached, lacks := f.searchBack(n, f.rank[last[0].end()], math.MaxInt), false
		for i, candidate := range last {
			if !reached(candidate) {
				lacking[i], lacks = true, true
			}
		}
		if lacks {
			s.to = append(s.to, n)
		}
	}
	for i, n := range last {
		if lacking[i] {
			s.from = append(s.from, n)
		}
	}
	return s
}

// touches reports whether any of the points is a member's. A group's members are all the translated resources within its ranks.
func (f *flow) touches(neighbours []point, group []*node) bool {
	lowest, highest := f.rank[group[0].start()], f.rank[group[len(group)-1].end()]
	return slices.ContainsFunc(neighbours, func(p point) bool {
		return f.nodes[p/2].role == translated && lowest <= f.rank[p] && f.rank[p] <= highest
	})
}
