package catalog

import (
	"path"
	"slices"

	"tend/engine/resource"
)

// claimIndex finds who provides and who needs each thing on the host.
// The slots of paths form a tree, and one slot serves a path and its content.
type claimIndex map[resource.Claim]*slot

type slot struct {
	claim     resource.Claim
	providers []provider
	needers   map[*vertex]struct{}

	parent   *slot
	children []*slot
	index    int
}

type provider struct {
	vertex *vertex
	class  string
	right  right
}

type right uint8

const (
	owns right = iota
	edits
	makes
)

// claims is everything about one resource that bears on the others.
type claims struct {
	relations *resource.Relations
	reads     []string
	autoEdges bool
}

func (a claims) equal(b claims) bool {
	if a.autoEdges != b.autoEdges || !slices.Equal(a.reads, b.reads) {
		return false
	}
	x, y := a.relations, b.relations
	return x == y || x != nil && y != nil && x.Absent == y.Absent && x.Tree == y.Tree && x.Link == y.Link && x.Purges == y.Purges &&
		slices.Equal(x.Owns, y.Owns) && slices.Equal(x.Edits, y.Edits) &&
		slices.Equal(x.Makes, y.Makes) && slices.Equal(x.Needs, y.Needs) && slices.Equal(x.Follows, y.Follows)
}

// reachesBeneath reports whether the resource decides what is found beneath its paths.
func (a claims) reachesBeneath() bool {
	return a.relations != nil && (a.relations.Tree || a.relations.Link)
}

func (a claims) eachProvided(visit func(resource.Claim, right)) {
	if a.relations == nil {
		return
	}
	for how, list := range [...][]resource.Claim{owns: a.relations.Owns, edits: a.relations.Edits, makes: a.relations.Makes} {
		for _, claim := range list {
			visit(claim, right(how))
		}
	}
}

func (a claims) eachNeeded(visit func(resource.Claim)) {
	if a.relations == nil {
		return
	}
	for _, claim := range a.relations.Needs {
		visit(claim)
	}
	for _, claim := range a.relations.Follows {
		visit(claim)
	}
	for _, read := range a.reads {
		visit(resource.Path(read))
	}
}

// reclaim brings the index up to date with a vertex's spec.
func (c *Catalog) reclaim(v *vertex) {
	e := &v.Value
	var fresh claims
	if e.spec != nil {
		fresh = claims{relations: &e.spec.Relations, autoEdges: e.spec.Common.AutoEdges}
		for _, s := range e.effective() {
			fresh.reads = append(fresh.reads, s.Resource.Reads...)
		}
	}
	old := e.claimed
	if e.claimed = fresh; old.equal(fresh) {
		return
	}
	c.effects.Beneath = c.effects.Beneath || old.reachesBeneath() || fresh.reachesBeneath()
	c.needInference(v)
	old.eachNeeded(func(claim resource.Claim) {
		s := c.claims.slot(claim)
		delete(s.needers, v)
		c.claims.prune(s)
	})
	old.eachProvided(func(claim resource.Claim, how right) {
		s := c.claims.slot(claim)
		s.providers = without(s.providers, provider{v, claim.Class, how})
		c.providersChanged(s)
		c.claims.prune(s)
	})
	fresh.eachProvided(func(claim resource.Claim, how right) {
		s := c.claims.slot(claim)
		s.providers = append(s.providers, provider{v, claim.Class, how})
		c.providersChanged(s)
	})
	fresh.eachNeeded(func(claim resource.Claim) {
		s := c.claims.slot(claim)
		if s.needers == nil {
			s.needers = map[*vertex]struct{}{}
		}
		s.needers[v] = struct{}{}
	})
}

// providersChanged has all who are affected by a slot's providers looked at again.
func (c *Catalog) providersChanged(s *slot) {
	c.disturb(s)
	if s.parent == nil {
		return
	}
	c.effects.Paths = append(c.effects.Paths, s.claim.Name)
	if entries := c.claims[resource.Entries(s.parent.claim.Name)]; entries != nil {
		c.disturb(entries)
	}
}

// disturb has all who use a slot, or one beneath it, looked at again.
func (c *Catalog) disturb(s *slot) {
	for _, p := range s.providers {
		c.touch(p.vertex)
	}
	for needer := range s.needers {
		c.needInference(needer)
	}
	for _, child := range s.children {
		c.disturb(child)
	}
}

func slotKey(claim resource.Claim) resource.Claim {
	if claim.IsPath() {
		claim.Class = resource.PathClass
	}
	return claim
}

// slot gives a claim's slot, and makes it if there is none.
func (index claimIndex) slot(claim resource.Claim) *slot {
	key := slotKey(claim)
	if s := index[key]; s != nil {
		return s
	}
	s := &slot{claim: key}
	index[key] = s
	if parent := path.Dir(key.Name); key.IsPath() && parent != key.Name {
		s.parent = index.slot(resource.Path(parent))
		s.index = len(s.parent.children)
		s.parent.children = append(s.parent.children, s)
	}
	return s
}

func (index claimIndex) prune(s *slot) {
	for ; s != nil && len(s.providers)+len(s.needers)+len(s.children) == 0; s = s.parent {
		delete(index, s.claim)
		if s.parent != nil {
			siblings := s.parent.children
			last := len(siblings) - 1
			siblings[last].index = s.index
			siblings[s.index], siblings[last] = siblings[last], nil
			s.parent.children = siblings[:last]
		}
	}
}

func (p provider) relations() *resource.Relations { return p.vertex.Value.claimed.relations }

// writers gives the resources that decide what a read of target finds.
func (index claimIndex) writers(target string) []*vertex {
	var found []*vertex
	for at := target; ; at = path.Dir(at) {
		if s := index[resource.Path(at)]; s != nil {
			for _, p := range s.providers {
				if (at == target || p.vertex.Value.claimed.reachesBeneath()) && !slices.Contains(found, p.vertex) {
					found = append(found, p.vertex)
				}
			}
		}
		if at == path.Dir(at) {
			return found
		}
	}
}

// Writers lists the resources that a read of path must wait for. It is
// watched if every change to what the read finds has one of them run again.
func (c *Catalog) Writers(path string) (ids []resource.ID, watched bool) {
	writers := c.claims.writers(path)
	watched = len(writers) > 0
	for _, v := range writers {
		ids, watched = append(ids, v.Key), watched && !v.Value.claimed.relations.Link
	}
	slices.SortFunc(ids, resource.ID.Compare)
	return ids, watched
}

// suppliers gives the resources that meet v's need: those that provide the
// claim, or else the nearest folder above it. Fellow editors and fellow sharers do not count.
func (index claimIndex) suppliers(v *vertex, need resource.Claim) []*vertex {
	if need.Class == resource.EntriesClass {
		return index.inside(v, need.Name)
	}
	var found []*vertex
	for s := index[slotKey(need)]; s != nil && found == nil; s = s.parent {
		isEditor := slices.ContainsFunc(v.Value.claimed.relations.Edits, func(edited resource.Claim) bool { return slotKey(edited) == s.claim })
		for _, p := range s.providers {
			if p.vertex != v && (!isEditor || p.right != edits) && (!s.isSharedBy(v) || !s.isSharedBy(p.vertex)) {
				found = append(found, p.vertex)
			}
		}
	}
	return found
}

// inside gives the resources other than v that provide an entry of a folder.
func (index claimIndex) inside(v *vertex, folder string) []*vertex {
	s := index[resource.Path(folder)]
	if s == nil {
		return nil
	}
	var found []*vertex
	for _, child := range s.children {
		for _, p := range child.providers {
			if p.vertex != v {
				found = append(found, p.vertex)
			}
		}
	}
	return found
}

// isSharedBy reports whether v makes the slot's claim only if no other has, as archives do their folder.
func (s *slot) isSharedBy(v *vertex) bool {
	_, needs := s.needers[v]
	return needs && slices.ContainsFunc(v.Value.claimed.relations.Makes, func(made resource.Claim) bool { return slotKey(made) == s.claim })
}

// above calls visit for each owner of a folder above a path that v provides.
func (index claimIndex) above(v *vertex, visit func(owner provider)) {
	previous := resource.Claim{}
	v.Value.claimed.eachProvided(func(claim resource.Claim, _ right) {
		if claim = slotKey(claim); claim == previous || !claim.IsPath() {
			return
		}
		previous = claim
		for s := index[claim].parent; s != nil; s = s.parent {
			for _, p := range s.providers {
				if p.right == owns && p.vertex != v {
					visit(p)
				}
			}
		}
	})
}
