package catalog

import (
	"slices"

	"tend/internal/model/core"
	"tend/internal/model/core/inner"
	"tend/internal/model/desired"
	"tend/resource"
)

type provider struct {
	vertex *vertex
	how    desired.Verb
	// content is set for a claim on a path's content.
	content bool
}

func providerOf(v *vertex, how desired.Verb, claim resource.Claim) provider {
	return provider{v, how, claim.Class == inner.ContentClass}
}

// isOfClass takes a claim on the provider's slot.
func (p provider) isOfClass(claim resource.Claim) bool {
	return p.content == (claim.Class == inner.ContentClass)
}

func (p provider) relations() *desired.Relations { return &p.vertex.Value.spec.Relations }

// reachesBeneath reports whether a resource decides what is found beneath its paths. spec may be nil.
func reachesBeneath(spec *desired.Spec) bool {
	return spec != nil && (spec.Relations.Tree || spec.Relations.Link)
}

func claimTheSame(a, b *desired.Spec) bool {
	return a == b || a != nil && b != nil && a.Common.AutoEdges == b.Common.AutoEdges && a.SameRelations(b)
}

// reclaim gives a vertex its spec, and brings the index up to date. It reports whether that has changed.
func (c *Catalog) reclaim(v *vertex, spec *desired.Spec) bool {
	e := &v.Value
	var reads []string
	if spec != nil {
		for _, s := range e.effective() {
			reads = append(reads, s.reads()...)
		}
	}
	old := e.spec
	if e.spec = spec; claimTheSame(old, spec) && slices.Equal(c.reads[v], reads) {
		return false
	}
	c.effects.Beneath = c.effects.Beneath || reachesBeneath(old) || reachesBeneath(spec)
	c.needInference(v)
	c.disclaim(v, old)
	c.claim(v, reads)
	return true
}

func (c *Catalog) disclaim(v *vertex, spec *desired.Spec) {
	for _, read := range c.reads[v] {
		c.claims.dropNeed(v, resource.Path(read))
	}
	delete(c.reads, v)
	for how, claim := range spec.Claims() {
		if !how.Provides() {
			c.claims.dropNeed(v, claim)
		}
	}
	for how, claim := range spec.Claims() {
		if how.Provides() {
			s := c.claims.find(claim)
			s.providers = without(s.providers, providerOf(v, how, claim))
			c.providersChanged(s)
			c.claims.prune(classOf(claim), s)
		}
	}
}

func (c *Catalog) claim(v *vertex, reads []string) {
	var s *slot
	var last resource.Claim
	for how, claim := range v.Value.spec.Claims() {
		if !how.Provides() {
			c.claims.addNeed(v, claim)
			continue
		}
		// A path and its content mostly come together.
		if slotKey(claim) != last {
			s, last = c.claims.slot(claim), slotKey(claim)
			c.providersChanged(s)
		}
		if s.providers == nil {
			s.providers = make([]provider, 0, 2)
		}
		s.providers = append(s.providers, providerOf(v, how, claim))
	}
	for _, read := range reads {
		c.claims.addNeed(v, resource.Path(read))
	}
	if reads != nil {
		c.reads[v] = reads
	}
}

// providersChanged has all who are affected by a slot's providers looked at again.
func (c *Catalog) providersChanged(s *slot) {
	c.disturb(s)
	if s.parent == nil {
		return
	}
	c.effects.Paths = append(c.effects.Paths, s.name)
	if entries := c.claims.find(core.Entries(s.parent.name)); entries != nil {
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
	for child := s.child; child != nil; child = child.next {
		c.disturb(child)
	}
}

// Writers lists the resources that a read of path must wait for. It is
// watched if every change to what the read finds has one of them run again.
func (c *Catalog) Writers(path string) (ids []resource.ID, watched bool) {
	writers := c.claims.writers(path)
	watched = len(writers) > 0
	for _, v := range writers {
		ids, watched = append(ids, v.Key), watched && !v.Value.spec.Relations.Link
	}
	slices.SortFunc(ids, resource.ID.Compare)
	return ids, watched
}
