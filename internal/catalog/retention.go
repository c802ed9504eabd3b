package catalog

import (
	"hash/maphash"
	"maps"
	"slices"

	"tend/engine/resource"
	"tend/internal/decl"
	"tend/internal/value"
)

// retention keeps what held statements last declared.
type retention struct {
	seed maphash.Seed
	// held has the statements that are held now, by their place.
	held map[place]*statement
	// open has those among them that might declare resources of unknown name.
	open map[*statement]struct{}
	// openInOrder is open as of the last Apply, in the order of the source.
	openInOrder []*statement
	// admitted lists the statements that came since the last Commit.
	admitted []*statement
	// superseded lists the committed statements that evaluation has dropped:
	// since the last Commit, or earlier if they are retained.
	superseded []*statement

	retentionStale, openChanged bool
}

// place identifies a site by its keys and those of its ancestors, so it also does across reloads.
type place uint64

func newRetention() retention {
	return retention{seed: maphash.MakeSeed(), held: map[place]*statement{}, open: map[*statement]struct{}{}}
}

func (r *retention) placeOf(site *decl.Site) place {
	if site == nil {
		return 0
	}
	return r.placeWithin(r.placeOf(site.Parent), site)
}

func (r *retention) placeWithin(parent place, site *decl.Site) place {
	type step struct {
		parent place
		key    string
	}
	return place(maphash.Comparable(r.seed, step{parent, site.Key}))
}

// encloses reports whether the statement's hold covers what its site enclosed.
func (s *statement) encloses() bool { return s.Resource == nil || s.Resource.Component }

func (c *Catalog) admit(s *statement) {
	c.admitted = append(c.admitted, s)
	if s.Hold == nil {
		return
	}
	c.held[c.placeOf(s.site)] = s
	c.retentionStale = true
	if s.Hold.MayDeclare != nil {
		c.open[s] = struct{}{}
		c.openChanged, c.effects.Open = true, true
	}
}

func (c *Catalog) supersede(s *statement) {
	if s.committed {
		c.superseded = append(c.superseded, s)
		c.retentionStale = c.retentionStale || len(c.held) > 0
	}
	if s.Hold == nil {
		return
	}
	if at := c.placeOf(s.site); c.held[at] == s {
		delete(c.held, at)
	}
	c.retentionStale = true
	if _, wasOpen := c.open[s]; wasOpen {
		delete(c.open, s)
		c.openChanged, c.effects.Open = true, true
	}
}

// Inherit has the holds of a reloaded program keep what their statements
// declared in the previous catalog.
func (c *Catalog) Inherit() Effects {
	if c.previous == nil || len(c.open) == 0 {
		return Effects{}
	}
	inherit := func(old *statement) {
		if holder, _ := c.holderOf(old.site); holder != nil && holder.encloses() {
			c.superseded = append(c.superseded, &statement{Statement: old.Statement, site: old.site, committed: true})
		}
	}
	for _, old := range c.previous.statements {
		inherit(old)
	}
	for _, old := range c.previous.superseded {
		inherit(old)
	}
	c.retentionStale = true
	return c.Apply(nil)
}

// holderOf gives the outermost hold that covers a site, or else the site's own, and the site's place.
func (r *retention) holderOf(site *decl.Site) (*statement, place) {
	if site == nil {
		return nil, 0
	}
	outer, parent := r.holderOf(site.Parent)
	at := r.placeWithin(parent, site)
	if outer != nil && outer.encloses() {
		return outer, at
	}
	return r.held[at], at
}

func (c *Catalog) reviewRetention() {
	if !c.retentionStale {
		return
	}
	c.retentionStale = false
	if c.openChanged {
		c.openInOrder = slices.SortedFunc(maps.Keys(c.open), func(a, b *statement) int { return a.Hold.Cause.Span.Compare(b.Hold.Cause.Span) })
	}
	for _, old := range c.superseded {
		switch keep := c.keeps(old); {
		case keep && !old.retained:
			old.retained = true
			c.enter(old)
		case !keep && old.retained:
			c.withdraw(old)
			old.retained = false
		}
	}
}

func (c *Catalog) keeps(old *statement) bool {
	holder, at := c.holderOf(old.site)
	switch {
	case holder == nil:
		return false
	case holder != c.held[at]:
		return true
	case old.Hold != nil:
		// An earlier hold of the same statement declared nothing of its own, unless it knew its name.
		return holder.Resource == nil && old.Resource != nil
	}
	return holder.Resource == nil || old.Resource != nil && old.Resource.ID == holder.Resource.ID
}

func (r *retention) commitRetention() {
	for _, s := range r.admitted {
		s.committed = true
	}
	r.admitted = nil
	r.superseded = slices.Clip(slices.DeleteFunc(r.superseded, func(s *statement) bool { return !s.retained }))
	if len(r.superseded) == 0 {
		r.superseded = nil
	}
}

// Incomplete reports whether a hold may hide resources, so that what is undeclared is not known to be unwanted.
func (c *Catalog) Incomplete() bool { return len(c.open) > 0 }

// MayDeclare gives the cause of a hold that might turn out to declare id, or nil.
func (c *Catalog) MayDeclare(id resource.ID) *value.Unknown {
	for _, s := range c.openInOrder {
		if s.Hold.MayDeclare(id) {
			return s.Hold.Cause
		}
	}
	return nil
}
