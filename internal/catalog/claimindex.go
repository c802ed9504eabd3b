package catalog

import (
	"path"
	"slices"

	"tend/internal/base/keyed"
	"tend/internal/model/core/inner"
	"tend/internal/model/desired"
	"tend/resource"
)

// claimIndex finds who provides and who needs each thing on the host, by its class and then its name.
// The slots of paths form a tree, and one slot serves a path and its content.
type claimIndex map[string]*keyed.Set[string, *slot]

type slot struct {
	name      string
	providers []provider
	needers   map[*vertex]struct{}

	// child is the first of a list that next and previous join.
	parent, child, next, previous *slot
}

// IndexKey has slots found by their names.
func (s *slot) IndexKey() string { return s.name }

func (index claimIndex) addNeed(v *vertex, claim resource.Claim) {
	s := index.slot(claim)
	if s.needers == nil {
		s.needers = map[*vertex]struct{}{}
	}
	s.needers[v] = struct{}{}
}

func (index claimIndex) dropNeed(v *vertex, claim resource.Claim) {
	if s := index.find(claim); s != nil {
		delete(s.needers, v)
		index.prune(classOf(claim), s)
	}
}

func classOf(claim resource.Claim) string {
	if claim.IsPath() {
		return inner.PathClass
	}
	return claim.Class
}

func slotKey(claim resource.Claim) resource.Claim {
	return resource.Claim{Class: classOf(claim), Name: claim.Name}
}

// find gives a claim's slot, or nil.
func (index claimIndex) find(claim resource.Claim) *slot {
	if slots := index[classOf(claim)]; slots != nil {
		return slots.Get(claim.Name)
	}
	return nil
}

// slot gives a claim's slot, and makes it if there is none.
func (index claimIndex) slot(claim resource.Claim) *slot {
	slots := index[classOf(claim)]
	if slots == nil {
		slots = &keyed.Set[string, *slot]{}
		index[classOf(claim)] = slots
	}
	if s := slots.Get(claim.Name); s != nil {
		return s
	}
	s := &slot{name: claim.Name}
	slots.Put(s)
	if !claim.IsPath() {
		return s
	}
	if parent := path.Dir(s.name); parent != s.name {
		s.parent = index.slot(resource.Path(parent))
		if s.next, s.parent.child = s.parent.child, s; s.next != nil {
			s.next.previous = s
		}
	}
	return s
}

// prune drops a slot that nothing uses, and then those above it.
func (index claimIndex) prune(class string, s *slot) {
	slots := index[class]
	for ; s != nil && len(s.providers)+len(s.needers) == 0 && s.child == nil; s = s.parent {
		slots.Delete(s.name)
		if s.next != nil {
			s.next.previous = s.previous
		}
		if s.previous != nil {
			s.previous.next = s.next
		} else if s.parent != nil {
			s.parent.child = s.next
		}
	}
	if slots.Len() == 0 {
		delete(index, class)
	}
}

// writers gives the resources that decide what a read of target finds.
func (index claimIndex) writers(target string) []*vertex {
	var found []*vertex
	for at := target; ; at = path.Dir(at) {
		if s := index.find(resource.Path(at)); s != nil {
			for _, p := range s.providers {
				if (at == target || reachesBeneath(p.vertex.Value.spec)) && !slices.Contains(found, p.vertex) {
					found = append(found, p.vertex)
				}
			}
		}
		if at == path.Dir(at) {
			return found
		}
	}
}

// suppliers appends to an empty list the resources that meet v's need: those that provide the
// claim, or else the nearest folder above it. Fellow editors and fellow sharers do not count.
func (index claimIndex) suppliers(found []*vertex, v *vertex, need resource.Claim) []*vertex {
	if need.Class == inner.EntriesClass {
		return index.inside(v, need.Name)
	}
	for s := index.find(need); s != nil && len(found) == 0; s = s.parent {
		key := resource.Claim{Class: classOf(need), Name: s.name}
		isEditor, isSharer := claims(v, desired.Edits, key), s.isSharedBy(v, key)
		for _, p := range s.providers {
			if p.vertex != v && (!isEditor || p.how != desired.Edits) && (!isSharer || !s.isSharedBy(p.vertex, key)) {
				found = append(found, p.vertex)
			}
		}
	}
	return found
}

// claims reports whether v has such a claim on the slot with this key.
func claims(v *vertex, how desired.Verb, key resource.Claim) bool {
	for verb, claim := range v.Value.spec.Claims() {
		if verb == how && slotKey(claim) == key {
			return true
		}
	}
	return false
}

// inside gives the resources other than v that provide an entry of a folder.
func (index claimIndex) inside(v *vertex, folder string) []*vertex {
	s := index.find(resource.Path(folder))
	if s == nil {
		return nil
	}
	var found []*vertex
	for child := s.child; child != nil; child = child.next {
		for _, p := range child.providers {
			if p.vertex != v {
				found = append(found, p.vertex)
			}
		}
	}
	return found
}

// isSharedBy reports whether v makes the slot's claim only if no other has, as archives do their folder.
func (s *slot) isSharedBy(v *vertex, key resource.Claim) bool {
	if !claims(v, desired.Makes, key) {
		return false
	}
	_, needs := s.needers[v]
	return needs
}

// above calls visit for each owner of a folder above a path that v provides.
func (index claimIndex) above(v *vertex, visit func(owner provider)) {
	previous := ""
	for how, claim := range v.Value.spec.Claims() {
		if !how.Provides() || claim.Name == previous || !claim.IsPath() {
			continue
		}
		previous = claim.Name
		for s := index.find(claim).parent; s != nil; s = s.parent {
			for _, p := range s.providers {
				if p.how == desired.Owns && p.vertex != v {
					visit(p)
				}
			}
		}
	}
}
